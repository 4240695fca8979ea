#include "symbolize/worker/scopes.h"

#include <dwarf.h>

#include "common/pool/worker.h"

enum { MAX_NESTING = 1000 };

struct function {
	Dwarf_Die entry;
	// The function first, and each parent before its children. Read on first use.
	ARRAY(struct inline_scope) scopes;
	struct range_map ranges; // To scopes.
	bool is_damaged;
};

struct function_index {
	bool looks_everywhere; // Also inside types and other functions.
	bool is_read, is_damaged;
	ARRAY(struct function) functions;
	struct range_map ranges; // To functions.
};

struct scopes {
	Dwarf_Die unit;
	const struct code_layout *layout;
	// Lambdas, nested functions and OpenMP bodies hide in other entries, where looking means reading them
	// all.
	struct function_index top, nested;
};

struct scopes *scopes_create(Dwarf_Die *unit, const struct code_layout *layout)
{
	return NEW(struct scopes, .unit = *unit, .layout = layout, .nested.looks_everywhere = true);
}

bool add_entry_ranges(struct range_map *map, Dwarf_Die *entry, const struct code_layout *layout,
		      struct range model)
{
	// These two look only at the abbreviation, and most functions in a unit are mere declarations.
	if (!dwarf_hasattr(entry, DW_AT_low_pc) && !dwarf_hasattr(entry, DW_AT_ranges))
		return false;
	size_t count_before = map->ranges.count;
	Dwarf_Addr base;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &model.start, &model.end)) > 0;)
		if (layout_is_code(layout, model.start))
			range_map_add(map, model);
	return map->ranges.count > count_before;
}

// This and read_body return false if some entry could not be read.
static bool read_functions(struct function_index *index, Dwarf_Die *parent, const struct code_layout *layout,
			   int nesting)
{
	Dwarf_Die entry;
	int status = nesting < MAX_NESTING ? dwarf_child(parent, &entry) : -1;
	for (; status == 0; status = dwarf_siblingof(&entry, &entry)) {
		int tag = dwarf_tag(&entry);
		struct range model = { .value = (uint32_t)index->functions.count };
		if (tag == DW_TAG_subprogram && add_entry_ranges(&index->ranges, &entry, layout, model)) {
			ARRAY_PUSH(&index->functions, { .entry = entry });
			worker_progress();
		}
		if ((index->looks_everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module) &&
		    !read_functions(index, &entry, layout, nesting + 1))
			return false;
	}
	return status > 0;
}

static bool read_body(struct function *function, Dwarf_Die *parent, uint32_t enclosing,
		      const struct code_layout *layout, int nesting)
{
	Dwarf_Die entry;
	int status = nesting < MAX_NESTING ? dwarf_child(parent, &entry) : -1;
	for (; status == 0; status = dwarf_siblingof(&entry, &entry)) {
		int tag = dwarf_tag(&entry);
		uint32_t number = enclosing;
		if (tag == DW_TAG_inlined_subroutine) {
			number = (uint32_t)function->scopes.count;
			ARRAY_PUSH(&function->scopes, { .entry = entry, .parent_at = number - enclosing });
			add_entry_ranges(&function->ranges, &entry, layout,
					 (struct range){ .value = number, .rank = number });
		} else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
			   tag != DW_TAG_catch_block) {
			continue;
		}
		if (!read_body(function, &entry, number, layout, nesting + 1))
			return false;
	}
	return status > 0;
}

static struct function *find_function(struct scopes *scopes, struct function_index *index, uint64_t address)
{
	if (!index->is_read) {
		index->is_read = true;
		index->is_damaged = !read_functions(index, &scopes->unit, scopes->layout, 0);
		range_map_finish(&index->ranges);
	}
	const struct range *range = range_map_find(&index->ranges, address);
	return range ? &index->functions.items[range->value] : NULL;
}

struct inline_scope *scopes_find(struct scopes *scopes, uint64_t address, bool *is_damaged)
{
	struct function *function = find_function(scopes, &scopes->top, address)
					    ?: find_function(scopes, &scopes->nested, address);
	if (!function) {
		*is_damaged |= scopes->nested.is_damaged;
		return NULL;
	}
	if (!function->scopes.count) {
		ARRAY_PUSH(&function->scopes, { .entry = function->entry });
		function->is_damaged = !read_body(function, &function->entry, 0, scopes->layout, 0);
		range_map_finish(&function->ranges);
	}
	*is_damaged |= function->is_damaged;
	const struct range *range = range_map_find(&function->ranges, address);
	return &function->scopes.items[range ? range->value : 0];
}

const char *entry_text(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static const char *inherited_text(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
	return text && *text ? text : NULL;
}

static uint32_t own_number(Dwarf_Die *entry, unsigned name, uint32_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? (uint32_t)number
										  : fallback;
}

void scope_describe(struct inline_scope *scope)
{
	if (scope->is_described)
		return;
	scope->is_described = true;
	scope->name = inherited_text(&scope->entry, DW_AT_name);
	scope->linkage_name = inherited_text(&scope->entry, DW_AT_linkage_name)
				      ?: inherited_text(&scope->entry, DW_AT_MIPS_linkage_name);
	scope->call_file = own_number(&scope->entry, DW_AT_call_file, UINT32_MAX);
	scope->call_line = own_number(&scope->entry, DW_AT_call_line, 0);
}

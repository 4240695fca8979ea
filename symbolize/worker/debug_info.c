#include "symbolize/worker/debug_info.h"

#include <dwarf.h>

#include "common/base/error.h"
#include "common/base/table.h"
#include "common/pool/worker.h"
#include "symbolize/worker/definitions.h"
#include "symbolize/worker/module_parts.h"
#include "symbolize/worker/scopes.h"
#include "symbolize/worker/split_unit.h"
#include "symbolize/worker/unpack.h"

#define DAMAGED "the debug info is damaged: rebuild or reinstall it"

struct compile_unit {
	Dwarf_Off entry_offset;
	bool is_read, is_damaged;
	struct line_table *lines; // Each may be NULL.
	struct scopes *scopes;
	char *split_problem;
	struct table definitions; // Read on first use.
};

struct dwarf_file {
	struct unpacked storage;
	Dwarf *dwarf;
	struct line_sections sections;
};

struct debug_info {
	uint32_t module;
	const struct code_layout *layout;
	struct dwarf_file main, dwz;
	const struct unit_index_header *index;
	ARRAY(struct compile_unit) units;
	struct range_map ranges; // To units.
	bool lacks_units;        // The list of units broke off.
	bool has_read_definitions;
	struct table definitions;
};

static bool dwarf_file_open(struct dwarf_file *out, const struct elf_file *packed, struct error *err)
{
	const struct elf_file *file = unpack_dwarf(packed, &out->storage, err);
	if (!file)
		return false;
	out->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	out->sections =
		(struct line_sections){ elf_section_contents(elf_file_section(file, ".debug_line")),
					elf_section_contents(elf_file_section(file, ".debug_line_str")),
					elf_section_contents(elf_file_section(file, ".debug_str")) };
	// libdw hands out strings without looking for their end.
	const struct cursor *strings[] = { &out->sections.strings, &out->sections.line_strings };
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		if (strings[i]->left && strings[i]->next[strings[i]->left - 1])
			return fail(err, DAMAGED);
	return out->dwarf || fail(err, DAMAGED);
}

// Indexes the units that .debug_aranges lists, and notes their numbers by offset.
static void index_listed_units(struct debug_info *info, struct table *listed)
{
	Dwarf_Aranges *all;
	size_t count;
	if (dwarf_getaranges(info->main.dwarf, &all, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;
		if (dwarf_getarangeinfo(dwarf_onearange(all, i), &start, &size, &offset) != 0)
			continue;
		if (!table_find(listed, offset)) {
			table_put(listed, offset)->number = info->units.count;
			ARRAY_PUSH(&info->units, { .entry_offset = offset });
		}
		uint32_t number = (uint32_t)table_find(listed, offset)->number;
		if (layout_is_code(info->layout, start))
			range_map_add(&info->ranges, (struct range){ start, start + size, number });
	}
}

static void index_units(struct debug_info *info)
{
	SCOPED(table_deinit) struct table listed = { 0 };
	index_listed_units(info, &listed);

	// clang lists none, and a program may mix its objects with gcc's.
	Dwarf_CU *unit = NULL;
	Dwarf_Die entry;
	int status;
	while ((status = dwarf_get_units(info->main.dwarf, unit, &unit, NULL, NULL, &entry, NULL)) == 0) {
		worker_progress();
		Dwarf_Off offset = dwarf_dieoffset(&entry);
		if (table_find(&listed, offset))
			continue;
		if (!entry.addr || dwarf_tag(&entry) == DW_TAG_invalid)
			info->lacks_units = true;
		else if (add_entry_ranges(&info->ranges, &entry, info->layout,
					  (struct range){ .value = (uint32_t)info->units.count }))
			ARRAY_PUSH(&info->units, { .entry_offset = offset });
	}
	info->lacks_units |= status < 0;
	range_map_finish(&info->ranges);
}

// In shared memory this is followed by the ranges, and then by each unit's entry offset.
struct unit_index_header {
	size_t range_count, unit_count;
	bool lacks_units;
};

static struct buffer build_index(struct debug_info *info)
{
	index_units(info);
	const struct unit_index_header header = { info->ranges.ranges.count, info->units.count,
						  info->lacks_units };
	struct buffer out = { 0 };
	buffer_append(&out, &header, sizeof(header));
	range_map_pack(&info->ranges, &out);
	ARRAY_EACH (unit, &info->units)
		buffer_append_u64(&out, unit->entry_offset);
	info->units.count = 0;
	return out;
}

// Takes the index of units from the worker or run that built it, if one has.
static void load_index(struct debug_info *info, struct shared_part part)
{
	if (!shared_part_find(&part))
		shared_part_publish(&part, build_index(info));
	const struct unit_index_header *header = info->index = part.bytes;
	const void *next = header + 1;
	info->lacks_units = header->lacks_units;
	info->ranges = range_map_unpack(&next, header->range_count);
	for (size_t i = 0; i < header->unit_count; i++)
		ARRAY_PUSH(&info->units, { .entry_offset = ((const uint64_t *)next)[i] });
}

struct debug_info *debug_info_open(uint32_t module, const struct elf_file *file, const struct elf_file *dwz,
				   const struct code_layout *layout, struct error *err)
{
	struct debug_info info = { module, layout };
	info.main.storage.memory = module_part(PART_DWARF, module, layout->file, file);
	info.dwz.storage.memory = module_part(PART_DWZ, module, layout->file, dwz);
	if (!dwarf_file_open(&info.main, file, err) || (dwz->elf && !dwarf_file_open(&info.dwz, dwz, err))) {
		dwarf_end(info.main.dwarf);
		dwarf_end(info.dwz.dwarf);
		unpacked_deinit(&info.main.storage);
		unpacked_deinit(&info.dwz.storage);
		return NULL;
	}
	if (dwz->elf)
		dwarf_setalt(info.main.dwarf, info.dwz.dwarf);
	load_index(&info, module_part(PART_UNIT_INDEX, module, layout->file, file));
	return xmemdup(&info, sizeof(info));
}

static void read_unit(struct debug_info *info, struct compile_unit *unit)
{
	unit->is_read = true;
	Dwarf_Die entry;
	uint8_t type;
	if (!dwarf_offdie(info->main.dwarf, unit->entry_offset, &entry) ||
	    dwarf_cu_info(entry.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0) {
		unit->is_damaged = true;
		return;
	}
	const char *directory = entry_text(&entry, DW_AT_comp_dir);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_attr(&entry, DW_AT_stmt_list, &attribute)) {
		if (dwarf_formudata(&attribute, &offset) == 0)
			unit->lines = line_table_read(&info->main.sections, offset, directory, info->layout);
		unit->is_damaged = !unit->lines;
	}
	if (type == DW_UT_skeleton)
		unit->split_problem = split_unit_follow(&entry, directory, info->module);
	unit->scopes = scopes_create(&entry, info->layout);
	worker_progress();
}

const char *debug_info_find(struct debug_info *info, uint64_t address, source_chain *chain)
{
	const struct range *range = range_map_find(&info->ranges, address);
	if (!range)
		return info->lacks_units ? DAMAGED : NULL;
	struct compile_unit *unit = &info->units.items[range->value];
	if (!unit->is_read)
		read_unit(info, unit);

	struct source_position position = { 0 };
	if (unit->lines)
		position = line_table_find(unit->lines, address);
	bool is_damaged = unit->is_damaged;
	struct inline_scope *scope = unit->scopes ? scopes_find(unit->scopes, address, &is_damaged) : NULL;
	if (!scope)
		ARRAY_PUSH(chain, { .position = position });
	for (; scope; scope = scope_parent(scope)) {
		scope_describe(scope);
		ARRAY_PUSH(chain, { scope->name, scope->linkage_name, position });
		position.file = unit->lines ? line_table_file(unit->lines, scope->call_file) : NULL;
		position.line = scope->call_line;
	}
	return is_damaged ? DAMAGED : unit->split_problem;
}

static const struct table *all_definitions(struct debug_info *info)
{
	Dwarf_Die entry;
	for (Dwarf_CU *unit = NULL;
	     !info->has_read_definitions &&
	     dwarf_get_units(info->main.dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
		definitions_add_unit(&info->definitions, &entry);
		worker_progress();
	}
	info->has_read_definitions = true;
	return &info->definitions;
}

const struct table *debug_info_definitions(struct debug_info *info, uint64_t address, bool linker_may_merge)
{
	static const struct table none;
	const struct range *range = range_map_find(&info->ranges, address);
	struct compile_unit *unit = range ? &info->units.items[range->value] : NULL;
	Dwarf_Die entry;
	if (!unit || !dwarf_offdie(info->main.dwarf, unit->entry_offset, &entry))
		return &none;
	if (linker_may_merge || !strcmp(dwarf_diename(&entry) ?: "", "<artificial>"))
		return all_definitions(info);
	if (!unit->definitions.count)
		definitions_add_unit(&unit->definitions, &entry);
	return &unit->definitions;
}

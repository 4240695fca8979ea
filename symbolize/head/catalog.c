#include "symbolize/head/catalog.h"

#include <inttypes.h>

#include "common/base/text.h"

enum { NODE_BYTES = 12, BRANCH_BYTES = 32, LOCATION_BYTES = 96, MAPPING_BYTES = 96, STRING_BYTES = 32 };

// A module's key is this, then its path.
struct module_key {
	uint8_t kind, state;
	struct build_id build_id;
};

void catalog_init(struct catalog *catalog, size_t full_bytes)
{
	*catalog = (struct catalog){ .generation = 1, .full_bytes = full_bytes };
	tables_init(&catalog->tables);
	ARRAY_PUSH(&catalog->locations, { 0 });
	catalog->defined = tables_mark(&catalog->tables);
}

void catalog_deinit(struct catalog *catalog)
{
	tables_deinit(&catalog->tables);
	intern_deinit(&catalog->modules);
	intern_deinit(&catalog->mappings);
	ARRAY_EACH (by_offset, &catalog->locations)
		table_deinit(by_offset);
	ARRAY_DEINIT(&catalog->locations);
	table_deinit(&catalog->branches);
}

void catalog_restart(struct catalog *catalog)
{
	uint64_t generation = catalog->generation;
	catalog_deinit(catalog);
	catalog_init(catalog, catalog->full_bytes);
	catalog->generation = generation + 1;
}

bool catalog_is_full(const struct catalog *catalog, size_t name_bytes)
{
	const struct tables *tables = &catalog->tables;
	size_t row_bytes = tables->nodes.count * NODE_BYTES + catalog->branches.count * BRANCH_BYTES +
			   tables->locations.count * LOCATION_BYTES + tables->mappings.count * MAPPING_BYTES;
	return row_bytes + name_bytes >= catalog->full_bytes;
}

uint32_t catalog_module(struct catalog *catalog, const struct module *module)
{
	SCOPED_BUFFER struct buffer key = { 0 };
	buffer_append(&key, &(struct module_key){ module->kind, module->state, module->build_id },
		      sizeof(struct module_key));
	buffer_append_text(&key, module->path);
	uint32_t row = intern_bytes(&catalog->modules, key.bytes, key.size) + 1;
	if (row == catalog->tables.modules.count) {
		ARRAY_PUSH(&catalog->tables.modules, { 0, module->kind, module->state, module->build_id });
		ARRAY_PUSH(&catalog->locations, { 0 });
	}
	return row;
}

static const char *module_path(const struct catalog *catalog, uint32_t row)
{
	return intern_at(&catalog->modules, row - 1) + sizeof(struct module_key);
}

uint32_t catalog_mapping(struct catalog *catalog, struct mapping_row mapping)
{
	uint32_t row = intern_bytes(&catalog->mappings, &mapping, sizeof(mapping)) + 1;
	if (row == catalog->tables.mappings.count)
		ARRAY_PUSH(&catalog->tables.mappings, mapping);
	return row;
}

uint32_t catalog_location(struct catalog *catalog, uint32_t module_row, uint64_t file_offset, bool *is_new)
{
	struct table_entry *entry = table_put(&catalog->locations.items[module_row], file_offset);
	*is_new = !entry->number;
	if (*is_new) {
		entry->number = catalog->tables.locations.count;
		ARRAY_PUSH(&catalog->tables.locations, { .file_offset = file_offset, .module = module_row });
	}
	return (uint32_t)entry->number;
}

static bool holds_node(const struct catalog *catalog, uint64_t row, struct node_row node)
{
	const struct node_row *held = &catalog->tables.nodes.items[row];
	return held->caller == node.caller && held->location == node.location &&
	       held->mapping == node.mapping && held->is_return_address == node.is_return_address;
}

// Most nodes are added straight after their caller, in the unshared part of a stack. They are found by
// that position, which keeps them out of the hash table.
uint32_t catalog_node(struct catalog *catalog, struct node_row node, uint64_t path_hash)
{
	uint32_t count = (uint32_t)catalog->tables.nodes.count, row = node.caller + 1;
	if (row < count && !holds_node(catalog, row, node)) {
		struct table_entry *branch = table_put(&catalog->branches, path_hash);
		if (!holds_node(catalog, branch->number, node))
			branch->number = count;
		row = (uint32_t)branch->number;
	}
	if (row == count)
		ARRAY_PUSH(&catalog->tables.nodes, node);
	return row;
}

static uint32_t add_string(struct catalog *catalog, const char *text)
{
	if (!text)
		return 0;
	size_t count = catalog->tables.strings.entries.count, length = strlen(text);
	uint32_t number = intern_bytes(&catalog->tables.strings, text, length);
	if (number == count)
		catalog->name_bytes += length + STRING_BYTES;
	return number;
}

static void add_line(struct catalog *catalog, const struct resolved_line *line)
{
	struct line_row row = { .line = line->line };
	row.name = add_string(catalog, line->name);
	row.linkage_name = add_string(catalog, line->linkage_name);
	row.file = add_string(catalog, line->file);
	ARRAY_PUSH(&catalog->tables.lines, row);
	catalog->name_bytes += sizeof(row);
}

static void add_unnamed_line(struct catalog *catalog, const struct location_row *location)
{
	const char *path = module_path(catalog, location->module);
	enum module_kind kind = catalog->tables.modules.items[location->module].kind;
	SCOPED_FREE char *name =
		kind == MODULE_UNKNOWN
			? xstrdup(path)
			: xasprintf("%s+0x%" PRIx64, kind == MODULE_JIT ? "[jit]" : base_name(path),
				    kind == MODULE_JIT ? location->address : location->file_offset);
	add_line(catalog, &(struct resolved_line){ .name = name });
}

static void name_location(struct catalog *catalog, struct location_row *location, struct lookups *lookups)
{
	struct resolved answer;
	if (!lookups_take(lookups, &answer))
		answer = answer_unnamed(location->file_offset, "the run ended before its names were read");
	location->address = answer.address;
	location->symbol_offset = answer.symbol_offset;
	location->first_line = (uint32_t)catalog->tables.lines.count;
	location->line_count = (uint32_t)MAX(answer.line_count, 1);
	for (size_t i = 0; i < answer.line_count; i++)
		add_line(catalog, &answer.lines[i]);
	if (!answer.line_count)
		add_unnamed_line(catalog, location);
	location->problem = add_string(catalog, answer.problem);
	location->problem_kind = answer.problem_kind;
}

void catalog_define(struct catalog *catalog, struct tables_mark until, struct lookups *lookups,
		    struct buffer *out)
{
	struct tables *tables = &catalog->tables;
	for (uint32_t row = catalog->defined.modules; row < until.modules; row++)
		tables->modules.items[row].path = add_string(catalog, module_path(catalog, row));
	for (uint32_t row = catalog->defined.locations; row < until.locations; row++)
		name_location(catalog, &tables->locations.items[row], lookups);
	struct tables_mark now = tables_mark(tables);
	until.strings = now.strings;
	until.lines = now.lines;
	tables_encode(tables, &catalog->defined, &until, out);
	catalog->defined = until;
}

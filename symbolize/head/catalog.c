#include "symbolize/head/catalog.h"

#include <inttypes.h>

#include "common/base/text.h"

enum { NODE_BYTES = 12, BRANCH_BYTES = 32, LOCATION_BYTES = 96, MAPPING_BYTES = 96, STRING_BYTES = 32 };

// A module's key is this, then its path.
struct module_key {
	uint32_t number; // Without a build id, only this tells apart two files that have had one path.
	uint8_t kind, state;
	struct build_id build_id;
	uint8_t padding;
};

void catalog_init(struct catalog *catalog, size_t full_bytes)
{
	*catalog = (struct catalog){ .generation = 1, .location_count = 1, .full_bytes = full_bytes };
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
	ARRAY_DEINIT(&catalog->uncut.locations);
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
			   (size_t)catalog->location_count * LOCATION_BYTES +
			   tables->mappings.count * MAPPING_BYTES;
	return row_bytes + name_bytes >= catalog->full_bytes;
}

uint32_t catalog_module(struct catalog *catalog, const struct module *module)
{
	SCOPED_BUFFER struct buffer key = { 0 };
	bool is_known_by_path = module->build_id.size || module->kind == MODULE_KERNEL;
	buffer_append(&key,
		      &(struct module_key){ is_known_by_path ? 0 : module->number, module->kind,
					    module->state, module->build_id },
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
		entry->number = catalog->location_count++;
		ARRAY_PUSH(&catalog->uncut.locations, { file_offset, module_row });
	}
	return (uint32_t)entry->number;
}

// The key and the upper half of the value together hold the whole node, so the row need not be read to
// confirm it. Two nodes with one key only cost a repeated row.
uint32_t catalog_branch(struct catalog *catalog, struct node_row node)
{
	const uint32_t rest = (uint32_t)node.mapping << 1 | node.is_return_address;
	struct table_entry *branch = table_put(&catalog->branches, catalog_branch_key(node));
	if (!branch->number || branch->number >> 32 != rest) {
		branch->number = key_pair(rest, (uint32_t)catalog->tables.nodes.count);
		ARRAY_PUSH(&catalog->tables.nodes, node);
	}
	return (uint32_t)branch->number;
}

struct new_rows catalog_cut(struct catalog *catalog)
{
	struct new_rows rows = catalog->uncut;
	rows.until = tables_mark(&catalog->tables);
	catalog->uncut = (struct new_rows){ 0 };
	return rows;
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

// A linkage name mostly equals its readable name or was added straight after it, which spares a search.
static uint32_t add_linkage_name(struct catalog *catalog, const char *text, uint32_t name)
{
	const struct tables *tables = &catalog->tables;
	for (uint32_t number = name; text && number < MIN(name + 2, tables->strings.entries.count); number++)
		if (!strcmp(tables_text(tables, number), text))
			return number;
	return add_string(catalog, text);
}

static void add_line(struct catalog *catalog, const struct resolved_line *line)
{
	struct line_row row = { .line = line->line };
	row.name = add_string(catalog, line->name);
	row.linkage_name = add_linkage_name(catalog, line->linkage_name, row.name);
	row.file = add_string(catalog, line->file);
	ARRAY_PUSH(&catalog->tables.lines, row);
	catalog->name_bytes += sizeof(row);
}

static void add_unnamed_line(struct catalog *catalog, const struct location_row *location)
{
	const char *path = module_path(catalog, location->module);
	enum module_kind kind = catalog->tables.modules.items[location->module].kind;
	SCOPED_FREE char *name =
		kind == MODULE_UNKNOWN || !strcmp(path, UPROBES_PATH)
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
	location->line_count = (uint32_t)MAX(answer.line_count, 1);
	for (size_t i = 0; i < answer.line_count; i++)
		add_line(catalog, &answer.lines[i]);
	if (!answer.line_count)
		add_unnamed_line(catalog, location);
	location->problem = add_string(catalog, answer.problem);
	location->problem_kind = answer.problem_kind;
}

void catalog_define(struct catalog *catalog, struct new_rows *rows, struct lookups *lookups,
		    struct buffer *out)
{
	struct tables *tables = &catalog->tables;
	for (uint32_t row = catalog->defined.modules; row < rows->until.modules; row++)
		tables->modules.items[row].path = add_string(catalog, module_path(catalog, row));
	ARRAY_EACH (unnamed, &rows->locations) {
		struct location_row location = { unnamed->file_offset, .module = unnamed->module };
		name_location(catalog, &location, lookups);
		ARRAY_PUSH(&tables->locations, location);
	}
	ARRAY_DEINIT(&rows->locations);
	struct tables_mark until = tables_mark(tables);
	until.modules = rows->until.modules;
	until.mappings = rows->until.mappings;
	until.nodes = rows->until.nodes;
	tables_encode(tables, &catalog->defined, &until, out);
	tables_forget_locations(tables);
	catalog->defined = until;
}

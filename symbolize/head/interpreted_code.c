#include "symbolize/head/interpreted_code.h"

#include "common/model/interpreted.h"

#define FIRST_FRAME interpreted_frame(0, 0)
#define FRAME_COUNT (UINT64_C(1) << INTERPRETED_TAG_SHIFT)

struct interpreted_code {
	char *module, *name, *file, *problem; // The last two may be NULL.
	uint16_t version;                     // How many others have had its number.
	uint64_t generation;                  // The catalog's, when the mapping's row was found.
	uint32_t mapping_row;
};

static void free_code(struct interpreted_code *code)
{
	free(code->module);
	free(code->name);
	free(code->file);
	free(code->problem);
	free(code);
}

void interpreted_codes_deinit(struct interpreted_codes *codes)
{
	TABLE_EACH (entry, &codes->by_number)
		free_code(entry->pointer);
	table_deinit(&codes->by_number);
}

static char *copy_unless_empty(const char *text)
{
	return text && *text ? xstrdup(text) : NULL;
}

static struct interpreted_code *define(struct interpreted_codes *codes, const Unspool__InterpretedCode *told)
{
	struct table_entry *entry = table_put(&codes->by_number, told->number % INTERPRETED_CODE_LIMIT);
	struct interpreted_code *old = entry->pointer;
	const struct interpreted_code code = { copy_unless_empty(told->module) ?: xstrdup("[interpreted]"),
					       copy_unless_empty(told->name) ?: xstrdup("[unknown]"),
					       copy_unless_empty(told->file),
					       copy_unless_empty(told->problem), old ? old->version + 1 : 0 };
	if (old) {
		codes->redefinitions++;
		free_code(old);
	}
	return entry->pointer = xmemdup(&code, sizeof(code));
}

void interpreted_codes_apply_note(struct interpreted_codes *codes, const Note *note)
{
	if (note->body_case == UNSPOOL__NOTE__BODY_INTERPRETED_CODE)
		define(codes, note->interpreted_code);
}

// All frames are one range of addresses. Each version of a number has offsets of its own, so that new code
// under an old number is a new location.
static void find_rows(struct interpreted_code *code, struct catalog *catalog)
{
	const struct module module = { .kind = MODULE_JIT, .path = code->module };
	code->generation = catalog->generation;
	code->mapping_row = catalog_mapping(
		catalog,
		(struct mapping_row){ FIRST_FRAME, FIRST_FRAME + FRAME_COUNT, code->version * FRAME_COUNT,
				      catalog_module(catalog, &module), (int32_t)PERF_CONTEXT_USER });
}

void interpreted_codes_locate(struct interpreted_codes *codes, uint64_t frame, struct catalog *catalog,
			      struct lookups *lookups, struct node_row *node)
{
	struct interpreted_code *code = table_pointer(&codes->by_number, interpreted_code(frame));
	if (!code)
		code = define(codes,
			      &(Unspool__InterpretedCode){
				      .number = interpreted_code(frame),
				      .problem = "the stream lacks the names of this interpreted code" });
	if (code->generation != catalog->generation)
		find_rows(code, catalog);
	const struct mapping_row *mapping = &catalog->tables.mappings.items[code->mapping_row];
	uint64_t offset = mapping->file_offset + (frame - FIRST_FRAME);
	bool is_new;
	node->mapping = code->mapping_row;
	node->location = catalog_location(catalog, mapping->module, offset, &is_new);
	if (!is_new)
		return;
	struct resolved_line line = { .name = code->name,
				      .file = code->file,
				      .line = interpreted_line(frame) };
	lookups_answer(lookups, &(struct resolved){ .address = offset,
						    .lines = &line,
						    .line_count = 1,
						    .problem = code->problem });
}

#include "capture/bpf/code_table.h"

#include "capture/bpf/python/python.h"
#include "common/base/units.h"
#include "common/model/interpreted.h"

#define GENERATION_BYTES (8 * MIB)
enum { ENTRY_BYTES = 96 }; // What an entry costs beside its text and lines, with its place in a table.

// One copy can still add its frames to a generation that is full.
_Static_assert(GENERATION_BYTES / ENTRY_BYTES + MOST_INTERPRETED_FRAMES < INTERPRETED_CODE_LIMIT / 2,
	       "each generation numbers its names within one half");

const struct interpreter *const interpreters[INTERPRETER_COUNT] = { [INTERPRETER_PYTHON] =
									    &python_interpreter };

struct known_code {
	struct code_name *name; // NULL if it is not to be shown.
	uint32_t first_line;
	uint32_t run_count;
	struct line_run runs[];
};

static void clear_generation(struct code_generation *generation)
{
	TABLE_EACH (entry, &generation->by_identity)
		free(entry->pointer);
	table_deinit(&generation->by_identity);
	intern_deinit(&generation->texts);
	ARRAY_EACH (name, &generation->names)
		free(*name);
	ARRAY_DEINIT(&generation->names);
	generation->bytes = 0;
}

void code_table_deinit(struct code_table *codes)
{
	for (size_t i = 0; i < COUNT_OF(codes->generations); i++)
		clear_generation(&codes->generations[i]);
}

static struct code_generation *newer(struct code_table *codes)
{
	return &codes->generations[codes->epoch % 2];
}

void code_table_bound(struct code_table *codes)
{
	if (newer(codes)->bytes < GENERATION_BYTES)
		return;
	codes->epoch++;
	clear_generation(newer(codes));
}

static struct code_name *add_name(struct code_table *codes, const struct interpreter *interpreter,
				  const char *name, const char *file)
{
	struct code_generation *generation = newer(codes);
	SCOPED_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s%s%c%s", interpreter->prefix, name, '\0', file);
	uint32_t index = intern_bytes(&generation->texts, text.bytes, text.size);
	if (index == generation->names.count) {
		const char *kept = intern_at(&generation->texts, index);
		const struct code_name added = { .number = codes->epoch % 2 * INTERPRETED_CODE_LIMIT / 2 +
							   index,
						 .module = interpreter->module,
						 .name = kept,
						 .file = kept + strlen(kept) + 1 };
		ARRAY_PUSH(&generation->names, xmemdup(&added, sizeof(added)));
		generation->bytes += ENTRY_BYTES + text.size;
	}
	return generation->names.items[index];
}

void code_table_add(struct code_table *codes, enum interpreter_kind kind, uint64_t identity,
		    const struct raw_code *raw)
{
	if (table_find(&newer(codes)->by_identity, identity))
		return; // Another ring had it described.
	struct decoded_code decoded = { 0 };
	bool is_shown = interpreters[kind]->decode(raw, &decoded);
	size_t run_bytes = decoded.runs.count * sizeof(struct line_run);
	struct known_code *code = xcalloc(1, sizeof(*code) + run_bytes);
	if (is_shown)
		code->name = add_name(codes, interpreters[kind], buffer_text(&decoded.name),
				      buffer_text(&decoded.file));
	code->first_line = raw->first_line;
	ARRAY_EACH (run, &decoded.runs)
		code->runs[code->run_count++] = *run;
	table_put(&newer(codes)->by_identity, identity)->pointer = code;
	newer(codes)->bytes += ENTRY_BYTES + run_bytes;
	buffer_deinit(&decoded.name);
	buffer_deinit(&decoded.file);
	ARRAY_DEINIT(&decoded.runs);
}

static uint32_t line_at(const struct known_code *code, int32_t place)
{
	if (place < 0)
		return code->first_line;
	size_t low = 0;
	for (size_t high = code->run_count; low < high;) {
		size_t middle = (low + high) / 2;
		if (code->runs[middle].end <= (uint32_t)place)
			low = middle + 1;
		else
			high = middle;
	}
	return low < code->run_count ? code->runs[low].line : 0;
}

struct code_name *code_table_find(struct code_table *codes, enum interpreter_kind kind, uint64_t identity,
				  int32_t place, uint32_t *line)
{
	const struct known_code *code =
		table_pointer(&newer(codes)->by_identity, identity)
			?: table_pointer(&codes->generations[(codes->epoch + 1) % 2].by_identity, identity);
	*line = code ? line_at(code, place) : 0;
	return code ? code->name : code_table_marker(codes, kind, FRAMES_UNREADABLE);
}

struct code_name *code_table_marker(struct code_table *codes, enum interpreter_kind kind, enum frames_end end)
{
	bool is_unreadable = end == FRAMES_UNREADABLE;
	struct code_name *marker =
		add_name(codes, interpreters[kind], is_unreadable ? "[unreadable]" : "[truncated]", "");
	marker->problem =
		is_unreadable ? "the interpreter's memory was swapped out, or it was changing these frames"
			      : "there were more than 4,000 interpreted frames, or no room for them";
	return marker;
}

#include "symbolize/head/code_map.h"

#include <search.h>
#include <string.h>

#include "common/base/units.h"

#define USUAL_MAX_BYTES (64 * MIB)
#define MAX_CODE_BYTES (4 * GIB)
enum { SPAN_BYTES = 64 }; // With its node in the tree.

// One allocation: this, the lines, then the strings.
struct stored_code {
	struct code code;
	size_t span_count, bytes;
};

// A part of some code that nothing newer covers.
struct code_span {
	uint64_t start, end;
	struct stored_code *stored;
};

// Spans in the tree are disjoint, so a search finds one that overlaps the key.
static int compare_spans(const void *left, const void *right)
{
	const struct code_span *a = left, *b = right;
	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct code_span *find_overlap(const struct code_map *map, uint64_t start, uint64_t end)
{
	struct code_span **node = tfind(&(struct code_span){ start, end }, &map->root, compare_spans);
	return node ? *node : NULL;
}

static void free_span(void *pointer)
{
	struct code_span *span = pointer;
	if (!--span->stored->span_count)
		free(span->stored);
	free(span);
}

static void add_span(struct code_map *map, struct code_span span)
{
	struct code_span *copy = xmemdup(&span, sizeof(span));
	span.stored->span_count++;
	map->bytes += SPAN_BYTES;
	if (!tsearch(copy, &map->root, compare_spans))
		free_span(copy);
}

static void remove_span(struct code_map *map, struct code_span *span)
{
	tdelete(span, &map->root, compare_spans);
	map->bytes -= SPAN_BYTES + (span->stored->span_count == 1 ? span->stored->bytes : 0);
	free_span(span);
}

void code_map_deinit(struct code_map *map)
{
	tdestroy(map->root, free_span);
	*map = (struct code_map){ 0 };
}

void code_map_remove(struct code_map *map, uint64_t start, uint64_t size)
{
	uint64_t end = start + size;
	for (struct code_span *span; start < end && (span = find_overlap(map, start, end));) {
		struct code_span old = *span;
		map->was_overwritten = true;
		if (old.start < start) {
			span->end = start;
			if (old.end > end)
				add_span(map, (struct code_span){ end, old.end, old.stored });
		} else if (old.end > end) {
			span->start = end;
		} else {
			remove_span(map, span);
		}
	}
}

static bool repeats_file(const struct code *code, size_t index)
{
	return index && !strcmp(code->lines[index].file, code->lines[index - 1].file);
}

static const char *store_text(char **next, const char *text)
{
	const char *copy = *next;
	*next = stpcpy(*next, text) + 1;
	return copy;
}

static struct stored_code *store(const struct code *code)
{
	size_t bytes =
		sizeof(struct stored_code) + code->line_count * sizeof(*code->lines) + strlen(code->name) + 1;
	for (size_t i = 0; i < code->line_count; i++)
		bytes += repeats_file(code, i) ? 0 : strlen(code->lines[i].file) + 1;
	struct stored_code *stored = xcalloc(1, bytes);
	struct code_line *lines = (void *)(stored + 1);
	char *next = (char *)(lines + code->line_count);
	for (size_t i = 0; i < code->line_count; i++) {
		lines[i] = code->lines[i];
		lines[i].file =
			repeats_file(code, i) ? lines[i - 1].file : store_text(&next, code->lines[i].file);
	}
	stored->code = (struct code){ code->start, code->size, store_text(&next, code->name), lines,
				      code->line_count };
	stored->bytes = bytes;
	return stored;
}

bool code_map_add(struct code_map *map, const struct code *code)
{
	if (map->bytes >= (map->max_bytes ?: USUAL_MAX_BYTES))
		return false;
	if (code->start + code->size <= code->start || code->size > MAX_CODE_BYTES || !*code->name)
		return true;
	struct stored_code *stored =
		store(code); // First, since `code` may be in the map, about to be covered.
	struct code_span span = { code->start, code->start + code->size, stored };
	code_map_remove(map, span.start, span.end - span.start);
	map->bytes += stored->bytes;
	add_span(map, span);
	return true;
}

struct code *code_map_find(const struct code_map *map, uint64_t address)
{
	struct code_span *span =
		map->root && address < UINT64_MAX ? find_overlap(map, address, address + 1) : NULL;
	return span ? &span->stored->code : NULL;
}

struct resolved_line code_line_at(const struct code *code, uint64_t offset)
{
	size_t low = 0, high = code->line_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (code->lines[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	struct resolved_line line = { .name = code->name, .linkage_name = code->name };
	if (low) {
		line.file = code->lines[low - 1].file;
		line.line = code->lines[low - 1].line;
	}
	return line;
}

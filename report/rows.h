// What the rows of a table stand for: each frame of a tree belongs to one function, line, module or label.
#pragma once

#include "common/cli/report_options.h"
#include "common/profile/call_tree.h"
#include "report/printer.h"

// Numbers in the tree's strings, and 0 for what does not tell these rows apart. A module goes by the name of
// its file, so that builds in two folders can be compared.
struct row_key {
	uint32_t name, module, file, line;
};

struct rows {
	const struct call_tree *tree;
	enum report_rows by;
	const char *field;  // Its name, for BY_FIELD. The caller sets it.
	struct intern keys; // A row's number is that of its key.
	uint32_t *row_of_frame;
};

// The tree gains strings here, and must gain no frames afterwards. `modules`, unless it is NULL, gives the
// module under which each frame's function is listed.
void rows_init(struct rows *rows, struct call_tree *tree, enum report_rows by, const uint32_t *modules);
void rows_deinit(struct rows *rows);

static inline size_t rows_count(const struct rows *rows)
{
	return rows->keys.entries.count;
}

static inline const struct row_key *rows_key(const struct rows *rows, uint32_t row)
{
	return (const struct row_key *)intern_at(&rows->keys, row);
}

static inline uint32_t rows_of_node(const struct rows *rows, uint32_t node)
{
	return rows->row_of_frame[rows->tree->nodes.items[node].frame];
}

// The columns that name a row, and its cells in them.
void rows_print_columns(const struct rows *rows, struct printer *printer);
void rows_print_cells(const struct rows *rows, uint32_t row, struct printer *printer);
void rows_print_indented_cells(const struct rows *rows, uint32_t row, uint32_t depth,
			       struct printer *printer);

// Something to be listed, and the figures that decide its place.
struct standing {
	uint32_t number;
	uint64_t first, second;
};

typedef ARRAY(struct standing) standings;

// Puts the largest first; among equals, the lowest number.
void standings_sort(standings *list);

// The weight that passes through each row.
struct row_weights {
	uint64_t *weights;    // By row.
	uint32_t *last_stack; // By row: the stack that added to it last, plus one.
};

struct row_weights row_weights_create(const struct rows *rows);
void row_weights_deinit(struct row_weights *weights);
#define SCOPED_WEIGHTS SCOPED(row_weights_deinit)

// Adds nothing if this stack was the last to add to the row, so that recursion counts once.
static inline void row_weights_add(struct row_weights *weights, uint32_t row, uint32_t stack, uint64_t weight)
{
	if (weights->last_stack[row] != stack + 1)
		weights->weights[row] += weight;
	weights->last_stack[row] = stack + 1;
}

struct event_digest;

// The weight of the event's stacks that each row has as its self, and of those that pass through it.
struct row_weights rows_self(const struct rows *rows, const struct event_digest *event);
struct row_weights rows_total(const struct rows *rows, const struct event_digest *event);

// Either of those, for any column of the event's amounts.
struct row_weights rows_add_up(const struct rows *rows, const struct event_digest *event, bool with_callers,
			       size_t column);

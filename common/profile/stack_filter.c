#include "common/profile/stack_filter.h"

#include "common/base/text.h"
#include "common/model/interpreted.h"

// What is known of a text, a frame or a stack. A stack has the marks of all its frames.
enum frame_mark {
	MARK_JUDGED = 1,
	MARK_FOCUSED = 2,
	MARK_IGNORED = 4,
	MARK_HIDDEN = 8,
	MARK_VISIBLE = 16, // A frame that is not hidden.
};

static uint8_t judge_text(struct stack_filter *filter, const char *text)
{
	const struct stack_criteria *criteria = filter->criteria;
	bool is_focused = false, is_ignored = false, is_hidden = false;
	if (!filter->fault.kind && patterns_match(&criteria->focus, text, &is_focused, &filter->fault) &&
	    patterns_match(&criteria->ignore, text, &is_ignored, &filter->fault))
		patterns_match(&criteria->hide, text, &is_hidden, &filter->fault);
	return MARK_JUDGED | (is_focused ? MARK_FOCUSED : 0) | (is_ignored ? MARK_IGNORED : 0) |
	       (is_hidden ? MARK_HIDDEN : 0);
}

static uint8_t as_frame(uint8_t marks)
{
	return marks & MARK_HIDDEN ? marks : marks | MARK_VISIBLE;
}

void stack_filter_init(struct stack_filter *filter, const struct stack_criteria *criteria,
		       const struct tables *source)
{
	*filter = (struct stack_filter){ criteria, source };
	tables_init(&filter->shown);
	ARRAY_PUSH(&filter->node_marks, 0);
	ARRAY_PUSH(&filter->node_copies, 1);
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		SCOPED_FREE char *name = xasprintf("[incomplete:%s]", stack_end_name(end));
		if (stack_end_is_incomplete(end))
			filter->end_marks[end] = as_frame(judge_text(filter, name));
	}
}

void stack_filter_deinit(struct stack_filter *filter)
{
	tables_deinit(&filter->shown);
	ARRAY_DEINIT(&filter->string_marks);
	ARRAY_DEINIT(&filter->node_marks);
	ARRAY_DEINIT(&filter->location_copies);
	ARRAY_DEINIT(&filter->node_copies);
	ARRAY_DEINIT(&filter->pending);
}

static uint8_t marks_of_string(struct stack_filter *filter, uint32_t string)
{
	ARRAY_COVER(&filter->string_marks, (size_t)string + 1);
	uint8_t *marks = &filter->string_marks.items[string];
	if (!*marks)
		*marks = judge_text(filter, tables_text(filter->source, string));
	return *marks;
}

static uint8_t marks_of_frame(struct stack_filter *filter, const struct location_row *location,
			      uint32_t level)
{
	const struct line_row *line = &filter->source->lines.items[location->first_line + level];
	return as_frame(marks_of_string(filter, line->name) | marks_of_string(filter, line->file) |
			marks_of_string(filter, filter->source->modules.items[location->module].path));
}

// A caller has a lower number than its callees, so nodes are judged in order.
static uint8_t marks_of_stack(struct stack_filter *filter, uint32_t node)
{
	while (filter->node_marks.count <= node) {
		const struct node_row *row = &filter->source->nodes.items[filter->node_marks.count];
		const struct location_row *location = &filter->source->locations.items[row->location];
		uint8_t marks = filter->node_marks.items[row->caller];
		for (uint32_t level = 0; level < location->line_count; level++)
			marks |= marks_of_frame(filter, location, level);
		ARRAY_PUSH(&filter->node_marks, marks);
	}
	return filter->node_marks.items[node];
}

bool stack_filter_keeps(struct stack_filter *filter, const struct stack *stack)
{
	uint8_t marks = marks_of_stack(filter, stack->node) | filter->end_marks[stack->end];
	return (marks & MARK_FOCUSED || !filter->criteria->focus.list.count) && !(marks & MARK_IGNORED) &&
	       (marks & MARK_VISIBLE || !(marks & MARK_HIDDEN));
}

static uint32_t copy_string(struct stack_filter *filter, uint32_t string)
{
	return intern_text(&filter->shown.strings, tables_text(filter->source, string));
}

// Modules and mappings keep their numbers.
static void copy_new_mappings(struct stack_filter *filter)
{
	struct tables *shown = &filter->shown;
	while (shown->modules.count < filter->source->modules.count) {
		struct module_row module = filter->source->modules.items[shown->modules.count];
		module.path = copy_string(filter, module.path);
		ARRAY_PUSH(&shown->modules, module);
	}
	while (shown->mappings.count < filter->source->mappings.count)
		ARRAY_PUSH(&shown->mappings, filter->source->mappings.items[shown->mappings.count]);
}

static bool is_of_shown_kind(const struct stack_filter *filter, const struct line_row *line)
{
	enum shown_frames frames = filter->criteria->frames;
	bool is_python = starts_with(tables_text(filter->source, line->name), PYTHON_PREFIX);
	return frames == FRAMES_ALL || is_python == (frames == FRAMES_PYTHON);
}

// Returns 0 if none of its inline chain is left.
static uint32_t copy_location(struct stack_filter *filter, const struct location_row *location)
{
	struct tables *shown = &filter->shown;
	struct location_row copy = *location;
	copy.first_line = (uint32_t)shown->lines.count;
	for (uint32_t level = 0; level < location->line_count; level++) {
		struct line_row line = filter->source->lines.items[location->first_line + level];
		if (marks_of_frame(filter, location, level) & MARK_HIDDEN || !is_of_shown_kind(filter, &line))
			continue;
		line.name = copy_string(filter, line.name);
		line.linkage_name = copy_string(filter, line.linkage_name);
		line.file = copy_string(filter, line.file);
		ARRAY_PUSH(&shown->lines, line);
	}
	copy.line_count = (uint32_t)shown->lines.count - copy.first_line;
	if (!copy.line_count)
		return 0;
	copy.problem = copy_string(filter, copy.problem);
	ARRAY_PUSH(&shown->locations, copy);
	return (uint32_t)shown->locations.count - 1;
}

// Returns the caller if the node is dropped.
static uint32_t copy_node(struct stack_filter *filter, struct node_row row, uint32_t caller)
{
	uint32_t *location = &filter->location_copies.items[row.location];
	if (!*location)
		*location = copy_location(filter, &filter->source->locations.items[row.location]) + 1;
	row.location = *location - 1;
	row.caller = caller;
	if (!row.location)
		return caller;
	ARRAY_PUSH(&filter->shown.nodes, row);
	return (uint32_t)filter->shown.nodes.count - 1;
}

uint32_t stack_filter_show(struct stack_filter *filter, uint32_t node)
{
	const struct node_row *nodes = filter->source->nodes.items;
	copy_new_mappings(filter);
	ARRAY_COVER(&filter->location_copies, filter->source->locations.count);
	ARRAY_COVER(&filter->node_copies, filter->source->nodes.count);
	for (; !filter->node_copies.items[node]; node = nodes[node].caller)
		ARRAY_PUSH(&filter->pending, node);
	uint32_t copy = filter->node_copies.items[node] - 1;
	while (filter->pending.count) {
		node = filter->pending.items[--filter->pending.count];
		copy = copy_node(filter, nodes[node], copy);
		filter->node_copies.items[node] = copy + 1;
	}
	return copy;
}

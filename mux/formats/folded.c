// Folded stacks: one line of "[event;]comm;outermost;...;leaf COUNT" for each distinct stack, in the
// bytewise order of the stacks. The text is far larger than the tree, so it is never held: the order comes
// from a walk of the tree, and each line is put together as it is written.
#include <inttypes.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/profile/call_tree.h"
#include "mux/formats/totals.h"

struct line {
	const char *prefix; // Interned: what precedes the frames, with its semicolon if there are any.
	uint64_t weight;
	uint32_t node;
	uint32_t rank;   // Of the node's frames in bytewise order.
	uint32_t event;  // Its index.
	bool is_span_ns; // The weight is written in microseconds.
};

struct folded {
	const struct writer_context *context;
	bool names_events;
	struct call_tree tree;
	struct intern prefixes;
	struct table line_numbers; // From prefix and node, to the place in `lines` plus one.
	ARRAY(struct line) lines;
	struct buffer text;
	struct {
		const struct event *event; // NULL before the first sample.
		char *thread_name;
		bool has_frames;
		uint32_t prefix;
	} last; // Samples tend to come in runs from one thread.
};

static void *folded_open(const struct writer_context *context)
{
	struct folded *folded = xcalloc(1, sizeof(*folded));
	folded->context = context;
	size_t shown_events = 0;
	ARRAY_EACH (event, &context->profile->recording->events)
		shown_events += writer_shows_event(context, event);
	folded->names_events = shown_events > 1;
	call_tree_init(&folded->tree, DETAIL_NAME);
	return folded;
}

static uint32_t make_prefix(struct folded *folded, const struct sample *sample, bool has_frames)
{
	struct buffer *text = &folded->text;
	text->size = 0;
	if (folded->names_events) {
		append_printable(text, sample->event->name, ";");
		buffer_append_u8(text, ';');
	}
	append_printable(text, *sample->thread_name ? sample->thread_name : "[unnamed]", ";");
	if (has_frames)
		buffer_append_u8(text, ';');
	return intern_bytes(&folded->prefixes, text->bytes, text->size);
}

static uint32_t prefix_of(struct folded *folded, const struct sample *sample, bool has_frames)
{
	if (folded->last.event == sample->event && folded->last.has_frames == has_frames &&
	    !strcmp(folded->last.thread_name, sample->thread_name))
		return folded->last.prefix;
	free(folded->last.thread_name);
	folded->last.thread_name = xstrdup(sample->thread_name);
	folded->last.event = sample->event;
	folded->last.has_frames = has_frames;
	return folded->last.prefix = make_prefix(folded, sample, has_frames);
}

static void add_sample(struct folded *folded, const struct sample *sample)
{
	enum weight weight = folded->context->weight;
	// Unless told otherwise, this format counts samples even where their periods differ.
	bool counts_samples =
		!event_measures_waits(sample->event) &&
		(weight == WEIGHT_DEFAULT || (weight == WEIGHT_FIELD && !event_has_fields(sample->event)));
	bool is_span_ns = event_measures_waits(sample->event) && weight != WEIGHT_SAMPLES;
	uint32_t node =
		call_tree_add(&folded->tree, TREE_ROOT, &folded->context->profile->tables, &sample->stack);
	uint32_t prefix = prefix_of(folded, sample, node != TREE_ROOT);
	struct table_entry *entry = table_put(&folded->line_numbers, key_pair(prefix, node));
	if (!entry->number) {
		ARRAY_PUSH(&folded->lines, { intern_at(&folded->prefixes, prefix), .node = node,
					     .event = sample->event->index, .is_span_ns = is_span_ns });
		entry->number = folded->lines.count;
	}
	folded->lines.items[entry->number - 1].weight += counts_samples ? 1 : sample_weight(sample, weight);
}

static void folded_write(void *writer, const struct item *item)
{
	struct folded *folded = writer;
	if (item->kind == ITEM_RESTART)
		call_tree_restart(&folded->tree);
	else if (item->kind == ITEM_SAMPLE && writer_shows_event(folded->context, item->sample.event))
		add_sample(folded, &item->sample);
}

static const struct interned *name_of(const struct call_tree *tree, uint32_t node)
{
	return &tree->strings.entries.items[call_tree_frame_of(tree, node)->name];
}

// A node is visited twice, for the stack that ends there and for those that go on, because a sibling can
// sort between the two: "f" < "f2" < "f;g".
struct folded_visit {
	const struct interned *name;
	uint32_t node;
	uint8_t terminator; // What follows the name: NUL or a semicolon.
};

static int compare_visits_descending(const void *left, const void *right)
{
	const struct folded_visit *a = left, *b = right;
	size_t common = MIN(a->name->size, b->name->size);
	int order = memcmp(b->name->bytes, a->name->bytes, common);
	if (order)
		return order;
	uint8_t after_a = a->name->size > common ? (uint8_t)a->name->bytes[common] : a->terminator;
	uint8_t after_b = b->name->size > common ? (uint8_t)b->name->bytes[common] : b->terminator;
	return COMPARE(after_b, after_a);
}

static void rank_lines(struct folded *folded)
{
	const struct call_tree *tree = &folded->tree;
	const struct tree_node *nodes = tree->nodes.items;
	// Nonzero for the nodes at which a line ends.
	SCOPED_FREE uint32_t *ranks = xcalloc(tree->nodes.count, sizeof(*ranks));
	ARRAY_EACH (line, &folded->lines)
		ranks[line->node] = 1;

	ARRAY(struct folded_visit) due = { 0 };
	ARRAY_PUSH(&due, { .node = TREE_ROOT, .terminator = ';' });
	for (uint32_t next_rank = 1; due.count;) {
		struct folded_visit visit = due.items[--due.count];
		if (!visit.terminator) {
			ranks[visit.node] = next_rank++;
			continue;
		}
		size_t first = due.count;
		for (uint32_t child = nodes[visit.node].first_child; child;
		     child = nodes[child].next_sibling) {
			if (nodes[child].first_child)
				ARRAY_PUSH(&due, { name_of(tree, child), child, ';' });
			if (ranks[child])
				ARRAY_PUSH(&due, { name_of(tree, child), child, '\0' });
		}
		if (due.count - first > 1)
			qsort(due.items + first, due.count - first, sizeof(visit), compare_visits_descending);
	}
	ARRAY_DEINIT(&due);
	ARRAY_EACH (line, &folded->lines)
		line->rank = ranks[line->node];
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return a->prefix == b->prefix ? COMPARE(a->rank, b->rank) : strcmp(a->prefix, b->prefix);
}

// The frames of the line last written. The next one shares most of them.
struct folded_path {
	struct buffer text; // Each name is followed by a semicolon.
	uint32_t node;
	ARRAY(uint32_t) descent;
};

static void path_move(struct folded_path *path, const struct call_tree *tree, uint32_t target)
{
	// Of two nodes, the one with the higher number cannot be an ancestor of the other.
	for (uint32_t node = target; node != path->node;) {
		if (node > path->node) {
			ARRAY_PUSH(&path->descent, node);
			node = tree->nodes.items[node].parent;
		} else {
			path->text.size -= name_of(tree, path->node)->size + 1;
			path->node = tree->nodes.items[path->node].parent;
		}
	}
	while (path->descent.count) {
		const struct interned *name = name_of(tree, path->descent.items[--path->descent.count]);
		buffer_append(&path->text, name->bytes, name->size);
		buffer_append_u8(&path->text, ';');
	}
	path->node = target;
}

static void write_lines(struct folded *folded)
{
	struct output_file *file = folded->context->file;
	struct folded_path path = { 0 };
	ARRAY_EACH (line, &folded->lines) {
		output_file_write(file, line->prefix, strlen(line->prefix));
		path_move(&path, &folded->tree, line->node);
		if (path.text.size)
			output_file_write(file, path.text.bytes, path.text.size - 1);
		uint64_t count = line->is_span_ns ? (line->weight + NS_PER_US / 2) / NS_PER_US : line->weight;
		if (folded->context->weight == WEIGHT_PERIOD)
			count = profile_scale(folded->context->profile, line->event, count);
		folded->text.size = 0;
		buffer_printf(&folded->text, " %" PRIu64 "\n", count);
		output_file_write(file, folded->text.bytes, folded->text.size);
	}
	buffer_deinit(&path.text);
	ARRAY_DEINIT(&path.descent);
}

static void folded_close(void *writer, const struct ending *ending)
{
	(void)ending;
	struct folded *folded = writer;
	table_deinit(&folded->line_numbers);
	call_tree_restart(&folded->tree);
	rank_lines(folded);
	ARRAY_SORT(&folded->lines, compare_lines);
	write_lines(folded);
	call_tree_deinit(&folded->tree);
	intern_deinit(&folded->prefixes);
	ARRAY_DEINIT(&folded->lines);
	buffer_deinit(&folded->text);
	free(folded->last.thread_name);
	free(folded);
}

// Closing takes a rank for each node, and then a copy of the lines to sort them.
static size_t folded_headroom(const void *writer)
{
	const struct folded *folded = writer;
	return call_tree_growth_bytes(&folded->tree) + table_growth_bytes(&folded->line_numbers) +
	       MAX(folded->tree.nodes.count * sizeof(uint32_t), folded->lines.count * sizeof(struct line));
}

const struct format folded_format = { "folded",     ".folded",    false,          folded_open,
				      folded_write, folded_close, folded_headroom };

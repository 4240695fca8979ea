// Folded stacks: one line of "[event;]comm;outermost;...;leaf COUNT" for each distinct stack, in the
// bytewise order of the stacks. The text is far larger than the tree, so it is never held: the order comes
// from a walk of the tree, and each line is put together as it is written.
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/profile/call_tree.h"
#include "mux/formats/totals.h"

// Lines are numbered from 1, so that 0 can end a list.
struct line {
	uint64_t weight;
	uint32_t prefix; // What precedes the frames, with its semicolon if there are any.
	uint32_t node;
	uint32_t next;       // Among the lines of its node.
	uint32_t event : 31; // Its index.
	bool is_span_ns : 1; // The weight is written in microseconds.
};

struct folded {
	const struct writer_context *context;
	bool names_events;
	struct call_tree tree;
	struct intern prefixes;
	ARRAY(struct line) lines;
	ARRAY(uint32_t) first_lines; // By node.
	struct table later_lines;    // By prefix and node, for all but a node's first.
	struct interned *names;      // By frame, once all samples are in.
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
	ARRAY_PUSH(&folded->lines, { 0 });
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

// Finds the line with this prefix and node, or adds it. Most stacks occur under one prefix, so only the
// others cost a place in the hash table.
static struct line *line_like(struct folded *folded, struct line wanted)
{
	ARRAY_COVER(&folded->first_lines, folded->tree.nodes.count);
	uint32_t first = folded->first_lines.items[wanted.node], added = (uint32_t)folded->lines.count;
	if (!first) {
		folded->first_lines.items[wanted.node] = added;
		ARRAY_PUSH(&folded->lines, wanted);
		return &folded->lines.items[added];
	}
	if (folded->lines.items[first].prefix == wanted.prefix)
		return &folded->lines.items[first];
	struct table_entry *entry = table_put(&folded->later_lines, key_pair(wanted.prefix, wanted.node));
	if (!entry->number) {
		wanted.next = folded->lines.items[first].next;
		entry->number = folded->lines.items[first].next = added;
		ARRAY_PUSH(&folded->lines, wanted);
	}
	return &folded->lines.items[entry->number];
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
	const struct line line = { .prefix = prefix_of(folded, sample, node != TREE_ROOT),
				   .node = node,
				   .event = sample->event->index,
				   .is_span_ns = is_span_ns };
	line_like(folded, line)->weight += counts_samples ? 1 : sample_weight(sample, weight);
}

static void folded_write(void *writer, const struct item *item)
{
	struct folded *folded = writer;
	if (item->kind == ITEM_RESTART)
		call_tree_restart(&folded->tree);
	else if (item->kind == ITEM_SAMPLE && writer_shows_event(folded->context, item->sample.event))
		add_sample(folded, &item->sample);
}

static void list_names(struct folded *folded)
{
	const struct call_tree *tree = &folded->tree;
	folded->names = xcalloc(tree->frames.entries.count, sizeof(*folded->names));
	for (uint32_t frame = 0; frame < tree->frames.entries.count; frame++)
		folded->names[frame] = tree->strings.entries.items[call_tree_frame(tree, frame)->name];
}

static const struct interned *name_of(const struct folded *folded, uint32_t node)
{
	return &folded->names[folded->tree.nodes.items[node].frame];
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

typedef ARRAY(uint32_t) line_numbers;

// Returns the first line of each node that has any, in the order of the stacks' text.
static line_numbers order_stacks(const struct folded *folded)
{
	const struct tree_node *nodes = folded->tree.nodes.items;
	const uint32_t *first_lines = folded->first_lines.items;
	line_numbers order = { 0 };
	SCOPED_ARRAY ARRAY(struct folded_visit) due = { 0 };
	ARRAY_PUSH(&due, { .node = TREE_ROOT, .terminator = ';' });
	ARRAY_PUSH(&due, { .node = TREE_ROOT });
	while (due.count) {
		struct folded_visit visit = due.items[--due.count];
		if (!visit.terminator) {
			ARRAY_PUSH(&order, first_lines[visit.node]);
			continue;
		}
		uint32_t child = nodes[visit.node].first_child;
		for (; child && !nodes[child].next_sibling;
		     child = nodes[child].first_child) // Nothing to sort.
			if (first_lines[child])
				ARRAY_PUSH(&order, first_lines[child]);
		size_t first = due.count;
		for (; child; child = nodes[child].next_sibling) {
			prefetch(&nodes[nodes[child].first_child]);
			if (nodes[child].first_child)
				ARRAY_PUSH(&due, { name_of(folded, child), child, ';' });
			if (first_lines[child])
				ARRAY_PUSH(&due, { name_of(folded, child), child, '\0' });
		}
		qsort(due.items + first, due.count - first, sizeof(visit), compare_visits_descending);
	}
	return order;
}

// The lines that have one prefix, in order.
struct paragraph {
	const char *prefix;
	line_numbers lines;
};

static int compare_paragraphs(const void *left, const void *right)
{
	const struct paragraph *a = left, *b = right;
	return strcmp(a->prefix, b->prefix);
}

// The frames of the line last written. The next one shares most of them.
struct folded_path {
	struct buffer text; // Each name is followed by a semicolon.
	uint32_t node;
	ARRAY(uint32_t) descent;
};

static void path_move(struct folded_path *path, const struct folded *folded, uint32_t target)
{
	const struct call_tree *tree = &folded->tree;
	// Of two nodes, the one with the higher number cannot be an ancestor of the other.
	for (uint32_t node = target; node != path->node;) {
		if (node > path->node) {
			ARRAY_PUSH(&path->descent, node);
			node = tree->nodes.items[node].parent;
		} else {
			path->text.size -= name_of(folded, path->node)->size + 1;
			path->node = tree->nodes.items[path->node].parent;
		}
	}
	while (path->descent.count) {
		const struct interned *name = name_of(folded, path->descent.items[--path->descent.count]);
		buffer_append(&path->text, name->bytes, name->size);
		buffer_append_u8(&path->text, ';');
	}
	path->node = target;
}

// Ends a line. It takes a fraction of the time that printf would.
static void write_count(struct output_file *file, uint64_t count)
{
	char text[sizeof(" 18446744073709551615")], *start = text + sizeof(text);
	*--start = '\n';
	do
		*--start = (char)('0' + count % 10);
	while (count /= 10);
	*--start = ' ';
	output_file_write(file, start, (size_t)(text + sizeof(text) - start));
}

static void write_line(struct folded *folded, struct folded_path *path, const struct line *line)
{
	struct output_file *file = folded->context->file;
	const struct interned *prefix = &folded->prefixes.entries.items[line->prefix];
	output_file_write(file, prefix->bytes, prefix->size);
	path_move(path, folded, line->node);
	if (path->text.size)
		output_file_write(file, path->text.bytes, path->text.size - 1);
	uint64_t count = line->is_span_ns ? (line->weight + NS_PER_US / 2) / NS_PER_US : line->weight;
	if (folded->context->weight == WEIGHT_PERIOD)
		count = profile_scale(folded->context->profile, line->event, count);
	write_count(file, count);
}

// Neighbours in the text lie far apart in memory, so a line is fetched well ahead, and then its nodes. Those
// that a stack was the first to need come just before its leaf.
static void write_paragraph(struct folded *folded, struct folded_path *path, const line_numbers *numbers)
{
	enum { LINES_AHEAD = 16, NODES_PER_CACHE_LINE = 4, NODES_FETCHED = 16 };
	const struct line *lines = folded->lines.items;
	for (size_t i = 0; i < numbers->count && !folded->context->file->write_errno; i++) {
		prefetch(&lines[numbers->items[MIN(i + LINES_AHEAD, numbers->count - 1)]]);
		uint32_t leaf = lines[numbers->items[MIN(i + LINES_AHEAD / 2, numbers->count - 1)]].node;
		for (uint32_t back = 0; back < NODES_FETCHED; back += NODES_PER_CACHE_LINE)
			prefetch(&folded->tree.nodes.items[leaf - MIN(leaf, back)]);
		write_line(folded, path, &lines[numbers->items[i]]);
	}
}

static void folded_finish(void *writer, const struct ending *ending)
{
	(void)ending;
	struct folded *folded = writer;
	SCOPED_ARRAY ARRAY(struct paragraph) paragraphs = { 0 };
	ARRAY_EACH (prefix, &folded->prefixes.entries)
		ARRAY_PUSH(&paragraphs, { prefix->bytes });
	if (!paragraphs.count)
		return;
	table_deinit(&folded->later_lines);
	call_tree_restart(&folded->tree);
	list_names(folded);
	SCOPED_ARRAY line_numbers order = order_stacks(folded);
	const struct line *lines = folded->lines.items;
	ARRAY_EACH (first, &order)
		for (uint32_t number = *first; number; number = lines[number].next)
			ARRAY_PUSH(&paragraphs.items[lines[number].prefix].lines, number);
	ARRAY_SORT(&paragraphs, compare_paragraphs);

	struct folded_path path = { 0 };
	ARRAY_EACH (paragraph, &paragraphs) {
		write_paragraph(folded, &path, &paragraph->lines);
		ARRAY_DEINIT(&paragraph->lines);
	}
	buffer_deinit(&path.text);
	ARRAY_DEINIT(&path.descent);
}

static void folded_destroy(void *writer)
{
	struct folded *folded = writer;
	table_deinit(&folded->later_lines);
	ARRAY_DEINIT(&folded->first_lines);
	call_tree_deinit(&folded->tree);
	intern_deinit(&folded->prefixes);
	ARRAY_DEINIT(&folded->lines);
	buffer_deinit(&folded->text);
	free(folded->last.thread_name);
	free(folded->names);
	free(folded);
}

// Finishing takes two numbers for each line and a name for each frame. A number for each node allows for the
// next stacks, whose definitions come many thousands at a time.
static size_t folded_headroom(const void *writer)
{
	const struct folded *folded = writer;
	return call_tree_growth_bytes(&folded->tree) + table_growth_bytes(&folded->later_lines) +
	       (2 * folded->lines.count + folded->tree.nodes.count) * sizeof(uint32_t) +
	       folded->tree.frames.entries.count * sizeof(*folded->names);
}

const struct format folded_format = {
	.name = "folded",
	.extension = ".folded",
	.open = folded_open,
	.write = folded_write,
	.finish = folded_finish,
	.destroy = folded_destroy,
	.headroom = folded_headroom,
};

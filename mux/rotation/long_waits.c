#include "mux/rotation/long_waits.h"

#include <errno.h>
#include <stdio.h>

#include "common/stream/interrupt.h"

void long_waits_deinit(struct long_waits *waits)
{
	ARRAY_DEINIT(&waits->cuts);
	ARRAY_DEINIT(&waits->waits);
	ARRAY_DEINIT(&waits->open);
	tables_deinit(&waits->tables);
	arena_deinit(&waits->arena);
}

static uint32_t copy_text(struct tables *to, const struct tables *from, uint32_t text)
{
	return intern_text(&to->strings, tables_text(from, text));
}

static struct node_row copy_frame(struct tables *to, const struct tables *from, struct node_row node)
{
	struct location_row location = from->locations.items[node.location];
	struct mapping_row mapping = from->mappings.items[node.mapping];
	struct module_row module = from->modules.items[location.module];
	module.path = copy_text(to, from, module.path);
	location.problem = copy_text(to, from, location.problem);
	for (uint32_t i = 0; i < location.line_count; i++) {
		struct line_row line = from->lines.items[location.first_line + i];
		ARRAY_PUSH(&to->lines,
			   { copy_text(to, from, line.name), copy_text(to, from, line.linkage_name),
			     copy_text(to, from, line.file), line.line });
	}
	location.first_line = (uint32_t)to->lines.count - location.line_count;
	location.module = mapping.module = (uint32_t)to->modules.count;
	node.location = (uint32_t)to->locations.count;
	node.mapping = (uint32_t)to->mappings.count;
	ARRAY_PUSH(&to->modules, module);
	ARRAY_PUSH(&to->mappings, mapping);
	ARRAY_PUSH(&to->locations, location);
	return node;
}

// Returns the copy of the node. `copied` maps the nodes of `from` to their copies, so that none is made
// twice.
static uint32_t copy_stack(struct tables *to, const struct tables *from, uint32_t node, struct table *copied)
{
	SCOPED_ARRAY ARRAY(uint32_t) path = { 0 };
	for (; node && !table_find(copied, node); node = from->nodes.items[node].caller)
		ARRAY_PUSH(&path, node);
	uint32_t copy = node ? (uint32_t)table_find(copied, node)->number : 0;
	while (path.count) {
		node = path.items[--path.count];
		struct node_row row = copy_frame(to, from, from->nodes.items[node]);
		row.caller = copy;
		table_put(copied, node)->number = copy = (uint32_t)to->nodes.count;
		ARRAY_PUSH(&to->nodes, row);
	}
	return copy;
}

// The part of a wait that ends at a cut is dated a nanosecond early, to stay in its file; hence the 1.
static bool began_before(const struct item *item, uint64_t cut)
{
	return item->kind == ITEM_SAMPLE && item->sample.wait && sample_start(&item->sample) + 1 < cut &&
	       cut <= item->time;
}

static void keep_if_long(struct long_waits *waits, const struct profile *profile, const struct item *item,
			 struct table *copied_nodes)
{
	size_t first = waits->cuts.count;
	while (first && began_before(item, waits->cuts.items[first - 1]))
		first--;
	if (first == waits->cuts.count)
		return;
	struct long_wait kept = { *item, item->sample.event->index, first, waits->cuts.count - 1 };
	kept.item.sample.counter_count = 0; // What they counted stays with the last part.
	item_keep(profile->recording, &kept.item, &waits->arena);
	uint32_t *nodes[] = { &kept.item.sample.stack.node, &kept.item.sample.wait->waker_stack.node };
	for (size_t i = 0; i < COUNT_OF(nodes); i++)
		*nodes[i] = copy_stack(&waits->tables, &profile->tables, *nodes[i], copied_nodes);
	ARRAY_PUSH(&waits->waits, kept);
}

static int compare_waits(const void *left, const void *right)
{
	const struct long_wait *a = left, *b = right;
	if (a->first_cut != b->first_cut)
		return COMPARE(a->first_cut, b->first_cut);
	return COMPARE(a->item.time, b->item.time) ?: COMPARE(a->item.sample.tid, b->item.sample.tid);
}

static void read_ahead(struct long_waits *waits, struct profile *profile, struct rotation *rotation,
		       FILE *copy)
{
	SCOPED(table_deinit) struct table copied_nodes = { 0 };
	SCOPED_BUFFER struct buffer bytes = { 0 };
	recording_encode(profile->recording, &bytes);
	for (struct item item, boundary; profile_await(profile, &item);) {
		bool is_boundary = item_is_note(&item, UNSPOOL__NOTE__BODY_BOUNDARY);
		if (is_boundary ? !rotation->period_ns : rotation_cuts_before(rotation, item.time, &boundary))
			ARRAY_PUSH(&waits->cuts, is_boundary ? item.time : boundary.time);
		if (item.kind == ITEM_RESTART)
			table_deinit(&copied_nodes);
		keep_if_long(waits, profile, &item, &copied_nodes);
		item_encode(profile->recording, &item, &bytes);
		fwrite(bytes.bytes, 1, bytes.size, copy);
		bytes.size = 0;
	}
	static const struct ending interrupted = { UNSPOOL__END__OUTCOME__STAGE_FAILED,
						   "interrupted before the end of the input" };
	stream_reader_encode_end(profile->reader,
				 stage_interrupted ? &interrupted : stream_reader_ending(profile->reader),
				 &bytes);
	fwrite(bytes.bytes, 1, bytes.size, copy);
	ARRAY_SORT(&waits->waits, compare_waits);
}

bool long_waits_collect(struct long_waits *waits, struct profile *profile, struct rotation rotation,
			struct error *err)
{
	bool has_waits = false;
	ARRAY_EACH (event, &profile->recording->events)
		has_waits |= event_spans_time(event);
	if (!has_waits || profile->recording->is_live)
		return true;
	FILE *copy = tmpfile();
	if (copy) {
		tables_init(&waits->tables);
		read_ahead(waits, profile, &rotation, copy);
	}
	bool is_copied = copy && !fflush(copy) && !ferror(copy);
	if (is_copied) {
		SCOPED_FREE char *path = xasprintf("/proc/self/fd/%d", fileno(copy));
		profile_deinit(profile);
		is_copied = profile_open(profile, &(struct endpoint){ path, -1 }, err);
	} else {
		fail(err, "cannot keep a copy of the profile in " P_tmpdir " to cut its waits: %s",
		     strerror(errno));
	}
	if (copy)
		fclose(copy);
	return is_copied;
}

static void swap_tables(struct long_waits *waits, struct profile *profile,
			void (*write)(void *, const struct item *), void *context)
{
	write(context, &(struct item){ ITEM_RESTART });
	const struct tables tables = profile->tables;
	profile->tables = waits->tables;
	waits->tables = tables;
}

void long_waits_cut(struct long_waits *waits, struct profile *profile,
		    void (*write)(void *, const struct item *), void *context)
{
	size_t cut = waits->cuts_passed++, still_open = 0;
	while (waits->waits_begun < waits->waits.count &&
	       waits->waits.items[waits->waits_begun].first_cut <= cut)
		ARRAY_PUSH(&waits->open, &waits->waits.items[waits->waits_begun++]);
	if (!waits->open.count)
		return;
	swap_tables(waits, profile, write, context);
	ARRAY_EACH (open, &waits->open) {
		struct item part = (*open)->item;
		part.sample.event = &profile->recording->events.items[(*open)->event];
		struct wait wait = *part.sample.wait;
		uint64_t until = waits->cuts.items[cut];
		uint64_t from =
			cut > (*open)->first_cut ? waits->cuts.items[cut - 1] : sample_start(&part.sample);
		if (sample_woken(&part.sample) >= until)
			wait = (struct wait){ wait.blocked_ns, wait.runnable_ns, UINT32_MAX, UINT32_MAX,
					      .began_earlier = wait.began_earlier };
		part.sample.wait = &wait;
		sample_cut_wait(&part.sample, from, until);
		wait.goes_on = true;
		part.time = part.sample.time = until - 1;
		write(context, &part);
		if ((*open)->last_cut > cut)
			waits->open.items[still_open++] = *open;
	}
	waits->open.count = still_open;
	swap_tables(waits, profile, write, context);
}

void long_waits_shorten(const struct long_waits *waits, struct item *item)
{
	uint64_t cut =
		waits->cuts.count && waits->cuts_passed ? waits->cuts.items[waits->cuts_passed - 1] : 0;
	if (began_before(item, cut))
		sample_cut_wait(item_change_sample(item), cut, item->time);
}

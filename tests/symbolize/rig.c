#include "tests/symbolize/rig.h"

#include <inttypes.h>

#include "common/profile/profile.h"

struct synth unwound_stream(void)
{
	struct synth synth = synth_start(STREAM_UNWOUND);
	synth_event(&synth, "cpu-clock", PERF_SAMPLE_CALLCHAIN);
	return synth;
}

struct listing {
	struct buffer stacks, leaves, addresses, problems;
};

static void list_stack(const struct tables *tables, uint32_t leaf, struct listing *out)
{
	const struct node_row *node = &tables->nodes.items[leaf];
	const struct location_row *location = &tables->locations.items[node->location];
	if (node->caller)
		list_stack(tables, node->caller, out);
	for (uint32_t i = location->line_count; i--;)
		buffer_printf(&out->stacks, "%s%s", node->caller || i + 1 < location->line_count ? ";" : "",
			      tables_text(tables, tables->lines.items[location->first_line + i].name));
	buffer_printf(&out->addresses, "%s%" PRIx64, node->caller ? " " : "",
		      tables_chain_address(tables, node));
}

static void list_leaf(const struct tables *tables, uint32_t leaf, struct listing *out)
{
	const struct location_row *location = &tables->locations.items[tables->nodes.items[leaf].location];
	const struct line_row *line = &tables->lines.items[location->first_line];
	buffer_printf(&out->leaves, "%s:%u\n", tables_text(tables, line->file), line->line);
	if (!location->problem)
		return;
	SCOPED_FREE char *problem =
		xasprintf("%s: %s\n", tables_text(tables, tables->modules.items[location->module].path),
			  tables_text(tables, location->problem));
	if (!strstr(buffer_text(&out->problems), problem))
		buffer_append_text(&out->problems, problem);
}

static void list_sample(const struct tables *tables, const struct sample *sample, struct listing *out)
{
	if (sample->stack.node)
		list_stack(tables, sample->stack.node, out);
	if (sample->wait && sample->wait->waker_stack.node) {
		buffer_append_text(&out->stacks, " <- ");
		list_stack(tables, sample->wait->waker_stack.node, out);
	}
	buffer_append_u8(&out->stacks, '\n');
	buffer_append_u8(&out->addresses, '\n');
	list_leaf(tables, sample->stack.node, out);
}

static const char *keep(struct buffer *buffer)
{
	const char *text = text_of("%s", buffer_text(buffer));
	buffer_deinit(buffer);
	return text;
}

struct symbolized read_symbolized(const char *name)
{
	struct profile profile;
	struct error err;
	cr_assert(profile_open(&profile, &(struct endpoint){ scratch_path(name), -1 }, &err), "%s",
		  err.message);
	struct listing listing = { 0 };
	size_t restarts = 0;
	for (struct item item; profile_next(&profile, &item) == READ_RECORD;) {
		restarts += item.kind == ITEM_RESTART;
		if (item.kind == ITEM_SAMPLE)
			list_sample(&profile.tables, &item.sample, &listing);
	}
	profile_deinit(&profile);
	return (struct symbolized){ keep(&listing.stacks), keep(&listing.leaves), keep(&listing.addresses),
				    keep(&listing.problems), restarts };
}

struct symbolized symbolize(const struct synth *synth, const char *options)
{
	synth_save_pipe(synth, "in");
	run_ok("unspool-symbolize -i in -o out %s", options);
	return read_symbolized("out");
}

uint64_t build_library(const char *name)
{
	return (uint64_t)run_number(
		"name=%s; for part in first second; do f=${name}_$part;"
		"  printf '.globl %%s\\n.type %%s,%%%%function\\n%%s: .fill 16\\n.size %%s,16\\n' $f $f $f $f;"
		"done | (cat; echo nop) | gcc -g -shared -nostdlib -Wl,--build-id -x assembler - -o $name.so 2>/dev/null &&"
		"echo $((0x$(nm $name.so | awk '/_first$/ { print $1 }')))",
		name);
}

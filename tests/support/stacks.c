#include "tests/support/stacks.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "tests/support/shell.h"

enum { MODULE_BYTES = 1 << 24, FUNCTION_BYTES = 0x100, SYMBOL_OFFSET = 0x10 };

// Each is a module and its mapping, numbered from 1 in this order.
static const struct place {
	const char *prefix, *path;
	uint64_t start;
	enum module_kind kind;
	enum module_state state;
	const char *problem;
} places[] = {
	{ "", "/bin/app", 0x10000000, MODULE_FILE },
	{ "lib:", "/lib/libdemo.so", 0x20000000, MODULE_FILE },
	{ "missing:", "/lib/libgone.so", 0x30000000, MODULE_FILE, MODULE_MISSING },
	{ "stripped:", "/lib/libbare.so", 0x40000000, MODULE_FILE,
	  .problem = "stripped; install its symbols" },
	{ "jit:", "//anon", 0x50000000, MODULE_JIT },
	{ "kernel:", "[kernel.kallsyms]", 0, MODULE_KERNEL },
};

static const uint64_t kernel_start = 0xffffffff81000000;

static struct build_id build_id_of(const struct place *place)
{
	struct build_id id = { .size = place->kind == MODULE_FILE ? BUILD_ID_MAX_BYTES : 0 };
	memset(id.bytes, 0x11 * (int)(place - places + 1), id.size);
	return id;
}

static void start_tables(struct stacks *stacks)
{
	struct tables *tables = &stacks->tables;
	tables_init(tables);
	stacks->sent = tables_mark(tables);
	for (const struct place *place = places; place < places + COUNT_OF(places); place++) {
		bool is_kernel = place->kind == MODULE_KERNEL;
		ARRAY_PUSH(&tables->mappings,
			   { place->start, is_kernel ? UINT64_MAX : place->start + MODULE_BYTES, 0,
			     tables->modules.count,
			     (int32_t)(is_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER) });
		ARRAY_PUSH(&tables->modules, { intern_text(&tables->strings, place->path), place->kind,
					       place->state, build_id_of(place) });
	}
}

static void drop_tables(struct stacks *stacks)
{
	tables_deinit(&stacks->tables);
	intern_deinit(&stacks->location_keys);
	intern_deinit(&stacks->node_keys);
}

struct event *stacks_add_event(struct stacks *stacks, const char *name, uint64_t config)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct event *event = recording_add_event(&stacks->recording, &attr, name);
	recording_add_id(&stacks->recording, event->index, event->index + 1);
	return event;
}

struct stacks *stacks_create(void)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));
	stacks->recording.kind = STREAM_SYMBOLIZED;
	stacks->time = NS_PER_SECOND - NS_PER_MS;
	stacks->source_file = "app.c";
	stacks->source_line = 10;
	stacks_add_event(stacks, "cpu-clock", PERF_COUNT_SW_CPU_CLOCK)->attr.sample_period = NS_PER_MS;
	start_tables(stacks);
	return stacks;
}

void stacks_group_events(struct stacks *stacks)
{
	ARRAY_EACH (event, &stacks->recording.events) {
		event->leader = event->source = 0;
		event->attr.sample_type |= PERF_SAMPLE_READ;
		event->attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	}
}

static const struct place *place_of(const char *frame)
{
	const struct place *place = places + COUNT_OF(places) - 1;
	while (!starts_with(frame, place->prefix))
		place--;
	return place;
}

static void add_line(struct tables *tables, const char *name, const char *file, uint32_t line)
{
	uint32_t string = intern_text(&tables->strings, name);
	ARRAY_PUSH(&tables->lines, { string, string, intern_text(&tables->strings, file), line });
}

// Takes a function and the `count` - 1 that are inlined into it.
static uint32_t intern_location(struct stacks *stacks, const char *const *frames, uint32_t count)
{
	struct tables *tables = &stacks->tables;
	SCOPED_BUFFER struct buffer key = { 0 };
	for (uint32_t i = 0; i < count; i++)
		buffer_append(&key, frames[i], strlen(frames[i]) + 1);
	uint32_t number = intern_bytes(&stacks->location_keys, key.bytes, key.size) + 1;
	if (number < tables->locations.count)
		return number;
	const struct place *place = place_of(frames[0]);
	uint64_t offset = (place->start ? 0 : kernel_start) + number * FUNCTION_BYTES + SYMBOL_OFFSET;
	const char *problem = stacks->problem ? stacks->problem : place->problem;
	ARRAY_PUSH(&tables->locations,
		   { offset, offset, SYMBOL_OFFSET, place - places + 1, tables->lines.count, count,
		     intern_text(&tables->strings, problem ? problem : ""), stacks->problem_kind });
	for (uint32_t i = count - 1; i > 0; i--)
		add_line(tables, frames[i] + strlen("inline:"), "app.h", 20);
	add_line(tables, frames[0] + strlen(place->prefix), stacks->source_file, stacks->source_line);
	return number;
}

static uint32_t intern_stack(struct stacks *stacks, const char *const *frames)
{
	uint32_t node = 0;
	for (uint32_t count; frames && *frames; frames += count) {
		for (count = 1; frames[count] && starts_with(frames[count], "inline:");)
			count++;
		uint32_t location = intern_location(stacks, frames, count);
		struct node_row row = { node, location, stacks->tables.locations.items[location].module };
		node = intern_bytes(&stacks->node_keys, &row, sizeof(row)) + 1;
		if (node == stacks->tables.nodes.count)
			ARRAY_PUSH(&stacks->tables.nodes, row);
	}
	struct tables_mark now = tables_mark(&stacks->tables);
	tables_encode(&stacks->tables, &stacks->sent, &now, &stacks->records);
	stacks->sent = now;
	return node;
}

static void append_variable_fields(struct stacks *stacks, const struct stack_sample *sample,
				   struct buffer *out)
{
	uint64_t sample_type = stacks->recording.events.items[sample->event].attr.sample_type;
	if (sample_type & PERF_SAMPLE_READ) {
		buffer_append_u64(out, stacks->recording.events.count);
		for (size_t i = 0; i < stacks->recording.events.count; i++) {
			buffer_append_u64(out, sample->counters[i]);
			buffer_append_u64(out, i + 1);
		}
	}
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		buffer_append_u64(out, 0);
	if (sample_type & PERF_SAMPLE_RAW) {
		buffer_append_u32(out, ALIGN_UP(sample->raw_size + 4, 8) - 4);
		buffer_append(out, sample->raw, sample->raw_size);
		buffer_pad(out, 8);
	}
}

static void add_one(struct stacks *stacks, const struct stack_sample *sample)
{
	struct sample_tail tail = { intern_stack(stacks, sample->frames), sample->end,
				    (sample->is_guessed ? TAIL_GUESSED : 0) |
					    (sample->off_cpu ? TAIL_WAIT : 0) };
	const struct node_row *leaf = &stacks->tables.nodes.items[tail.node];
	uint64_t ip = tables_chain_address(&stacks->tables, leaf);
	uint64_t own_period = stacks->recording.events.items[sample->event].attr.sample_period;
	const uint64_t fields[] = {
		0, // The header.
		sample->event + 1,
		ip,
		key_pair(sample->tid ? sample->tid : sample->pid, sample->pid ? sample->pid : sample->tid),
		stacks->time,
		sample->cpu,
		sample->period ? sample->period : own_period,
	};
	SCOPED_BUFFER struct buffer record = { 0 };
	buffer_append(&record, fields, sizeof(fields));
	append_variable_fields(stacks, sample, &record);
	if (sample->off_cpu) {
		struct wait_tail off_cpu = *sample->off_cpu;
		off_cpu.waker_node = intern_stack(stacks, sample->waker_frames);
		buffer_append(&record, &off_cpu, sizeof(off_cpu));
	}
	buffer_append(&record, &tail, sizeof(tail));
	struct perf_event_header header = { PERF_RECORD_SAMPLE,
					    ip >= kernel_start ? PERF_RECORD_MISC_KERNEL
							       : PERF_RECORD_MISC_USER,
					    record.size };
	memcpy(record.bytes, &header, sizeof(header));
	buffer_append(&stacks->records, record.bytes, record.size);
}

void stacks_add(struct stacks *stacks, struct stack_sample sample)
{
	for (unsigned i = 0; i < MAX(sample.repeat, 1); i++) {
		stacks->time = sample.time && !i ? sample.time : stacks->time + NS_PER_MS;
		add_one(stacks, &sample);
	}
}

void stacks_sideband(struct stacks *stacks, struct sideband sideband)
{
	sideband.event = &stacks->recording.events.items[0];
	sideband.time = stacks->time;
	sideband_encode(&sideband, &stacks->records);
}

void stacks_thread(struct stacks *stacks, uint32_t pid, uint32_t tid, const char *name)
{
	stacks_sideband(stacks,
			(struct sideband){ PERF_RECORD_COMM, .pid = pid, .tid = tid, .comm.name = name });
	for (const struct place *place = places; pid == tid && place->start; place++)
		stacks_sideband(stacks,
				(struct sideband){
					PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, .pid = pid, .tid = tid,
					.mmap = { place->start, MODULE_BYTES, .build_id = build_id_of(place),
						  .is_executable = true, .path = place->path } });
}

void stacks_note(struct stacks *stacks, const Note *note)
{
	cr_assert(note_encode(&stacks->recording, note, &stacks->records));
}

void stacks_restart(struct stacks *stacks)
{
	marker_encode(RECORD_RESTART, &stacks->records);
	drop_tables(stacks);
	start_tables(stacks);
}

void stacks_save_ending(struct stacks *stacks, const char *name, Unspool__End__Outcome outcome,
			const char *reason)
{
	SCOPED_BUFFER struct buffer stream = { 0 };
	recording_encode(&stacks->recording, &stream);
	buffer_append(&stream, stacks->records.bytes, stacks->records.size);
	note_encode_end(&stacks->recording, outcome, reason, &stream);
	scratch_write(name, stream.bytes, stream.size);
	drop_tables(stacks);
	buffer_deinit(&stacks->records);
	recording_deinit(&stacks->recording);
	free(stacks);
}

void stacks_save(struct stacks *stacks, const char *name)
{
	stacks_save_ending(stacks, name, UNSPOOL__END__OUTCOME__COMPLETE, NULL);
}

#include "tests/support/synth.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/output_file.h"
#include "common/base/units.h"
#include "common/perf/tracing_data.h"
#include "common/stream/perf_file.h"
#include "tests/support/shell.h"

enum { FIRST_ID = 100, DUMP_BYTES = 8192 };

struct synth synth_start(enum stream_kind kind)
{
	struct synth synth = { .recording.kind = kind, .time = SYNTH_START_NS, .step_ns = NS_PER_US };
	recording_set_text(&synth.recording, FEATURE_ARCH, "x86_64");
	return synth;
}

void synth_deinit(struct synth *synth)
{
	recording_deinit(&synth->recording);
	buffer_deinit(&synth->records);
}

struct event *synth_event(struct synth *synth, const char *name, uint64_t more_fields)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SYNTH_PERIOD,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | more_fields,
		.read_format = more_fields & PERF_SAMPLE_READ ? PERF_FORMAT_GROUP | PERF_FORMAT_ID : 0,
		.sample_id_all = true,
		.exclude_callchain_user = !!(more_fields & PERF_SAMPLE_STACK_USER),
		.sample_regs_user = more_fields & PERF_SAMPLE_REGS_USER ? SYNTH_X86_64_REGISTERS : 0,
		.sample_stack_user = more_fields & PERF_SAMPLE_STACK_USER ? DUMP_BYTES : 0,
	};
	struct event *event = recording_add_event(&synth->recording, &attr, name);
	recording_add_id(&synth->recording, event->index, FIRST_ID + event->index);
	return event;
}

void describe_tracepoint(struct recording *recording, struct event *event, uint16_t id, const char *fields,
			 const char *print_format)
{
	const char *name = event->name;
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = id;
	event->attr.sample_period = 1;
	event->attr.sample_type |= PERF_SAMPLE_RAW;
	int system_length = (int)strcspn(name, ":");
	const char *text =
		text_of("name: %s\nID: %u\nformat:\n"
			"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n%s\nprint fmt: %s\n",
			name + system_length + 1, id, fields, print_format);
	SCOPED_TRACING_DATA struct tracing_data data;
	tracing_data_init(&data, recording);
	ARRAY_PUSH(&data.formats, { text_of("%.*s", system_length, name), { text, strlen(text) } });
	SCOPED_BUFFER struct buffer container = { 0 };
	tracing_data_encode(&data, &container);
	recording_set_feature(recording, FEATURE_TRACING_DATA, container.bytes, container.size);
}

struct event *synth_tracepoint(struct synth *synth, const char *name, uint16_t id, const char *fields,
			       const char *print_format)
{
	struct event *event = synth_event(synth, name, PERF_SAMPLE_RAW);
	describe_tracepoint(&synth->recording, event, id, fields, print_format);
	return event;
}

static uint64_t take_time(struct synth *synth)
{
	synth->time += synth->step_ns;
	return synth->time - synth->step_ns;
}

void synth_sideband(struct synth *synth, struct sideband sideband)
{
	if (!sideband.event)
		sideband.event = synth->recording.events.items;
	if (!sideband.time)
		sideband.time = take_time(synth);
	sideband.cpu = synth->cpu;
	sideband_encode(&sideband, &synth->records);
}

void synth_comm(struct synth *synth, uint32_t pid, uint32_t tid, const char *name)
{
	synth_sideband(synth,
		       (struct sideband){ PERF_RECORD_COMM, .pid = pid, .tid = tid, .comm = { name } });
}

void synth_exec(struct synth *synth, uint32_t pid, const char *name)
{
	synth_sideband(synth,
		       (struct sideband){ PERF_RECORD_COMM, .pid = pid, .tid = pid, .comm = { name, true } });
}

void synth_fork(struct synth *synth, uint32_t parent_pid, uint32_t pid, uint32_t tid)
{
	synth_sideband(synth, (struct sideband){ PERF_RECORD_FORK, .pid = pid, .tid = tid,
						 .task = { parent_pid, parent_pid } });
}

void synth_exit(struct synth *synth, uint32_t pid, uint32_t tid)
{
	synth_sideband(synth,
		       (struct sideband){ PERF_RECORD_EXIT, .pid = pid, .tid = tid, .task = { pid, pid } });
}

void synth_lost(struct synth *synth, uint64_t count)
{
	synth_sideband(synth, (struct sideband){ PERF_RECORD_LOST, .lost = { count } });
}

void synth_deferred(struct synth *synth, uint32_t pid, uint32_t tid, uint64_t cookie, struct chain user_chain)
{
	synth_sideband(synth,
		       (struct sideband){ RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER, .pid = pid,
					  .tid = tid,
					  .deferred = { cookie, user_chain.entries, user_chain.depth } });
}

static struct sideband mapping_of(uint32_t pid, const char *path, uint64_t start)
{
	struct sideband sideband = { PERF_RECORD_MMAP, .pid = pid, .tid = pid,
				     .mmap = { start, MIB, .is_executable = true, .path = path } };
	struct stat status;
	if (stat(path, &status) == 0) {
		sideband.mmap.size = ALIGN_UP((uint64_t)MAX(status.st_size, 1), 4 * KIB);
		sideband.mmap.device_major = major(status.st_dev);
		sideband.mmap.device_minor = minor(status.st_dev);
		sideband.mmap.inode = status.st_ino;
	}
	return sideband;
}

void synth_mmap(struct synth *synth, uint32_t pid, const char *path, uint64_t start)
{
	synth_sideband(synth, mapping_of(pid, path, start));
}

void synth_mmap_by_build_id(struct synth *synth, uint32_t pid, const char *path, uint64_t start)
{
	struct sideband sideband = mapping_of(pid, path, start);
	SCOPED_FD int fd = open_regular(path);
	cr_assert(fd < 0 || build_id_read(fd, &sideband.mmap.build_id), "%s has no build id", path);
	synth_sideband(synth, sideband);
}

void synth_round(struct synth *synth)
{
	marker_encode(RECORD_FINISHED_ROUND, &synth->records);
}

void synth_note(struct synth *synth, const Note *note)
{
	cr_assert(note_encode(&synth->recording, note, &synth->records));
}

static void append_times(uint64_t read_format, uint64_t time, struct buffer *out)
{
	if (read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		buffer_append_u64(out, time);
	if (read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		buffer_append_u64(out, time);
}

static void append_read_block(const struct recording *recording, const struct sample *sample,
			      const uint64_t *counters, struct buffer *out)
{
	uint64_t format = sample->event->attr.read_format, count = 0;
	bool is_group = format & PERF_FORMAT_GROUP;
	if (is_group) {
		buffer_append_u64(out, 0);
		append_times(format, sample->time, out);
	}
	ARRAY_EACH (member, &recording->events) {
		if (is_group ? member->leader != sample->event->leader : member != sample->event)
			continue;
		buffer_append_u64(out, counters ? counters[count] : 0);
		count++;
		if (!is_group)
			append_times(format, sample->time, out);
		if (format & PERF_FORMAT_ID)
			buffer_append_u64(out, event_first_id(member));
		if (format & READ_FORMAT_LOST)
			buffer_append_u64(out, 0);
	}
	if (is_group)
		memcpy(out->bytes, &count, sizeof(count));
}

static uint64_t first_address(struct chain chain)
{
	for (size_t i = 0; i < chain.depth && chain_at(chain, i) != CONTEXT_USER_DEFERRED; i++)
		if (!is_context_marker(chain_at(chain, i)))
			return chain_at(chain, i);
	return 0;
}

void synth_add_sample(struct synth *synth, const struct synth_sample *wanted)
{
	cr_assert(wanted->event < synth->recording.events.count);
	const struct event *event = &synth->recording.events.items[wanted->event];
	struct sample sample = {
		.event = event,
		.opaque.id = event_first_id(event),
		.ip = wanted->ip ?: first_address(wanted->chain),
		.time = wanted->time ?: take_time(synth),
		.address = wanted->address,
		.period = wanted->period ?: event->attr.sample_period,
		.pid = wanted->pid,
		.tid = wanted->tid ?: wanted->pid,
		.cpu = synth->cpu,
		.payload = { wanted->raw, wanted->raw_size },
		.user = { .is_32_bit = wanted->is_32_bit,
			  .range_count = wanted->registers || wanted->dump,
			  .ranges = &(struct stack_range){ 0, wanted->dump, wanted->dump_size } },
		.wait = wanted->wait,
	};
	if (wanted->registers)
		sample.user.registers =
			(struct bytes){ (const uint8_t *)wanted->registers,
					sizeof(uint64_t) *
						(size_t)__builtin_popcountll(event->attr.sample_regs_user) };
	SCOPED_BUFFER struct buffer read_block = { 0 };
	if (event->attr.sample_type & PERF_SAMPLE_READ)
		append_read_block(&synth->recording, &sample, wanted->counters, &read_block);
	sample.opaque.read_block = (struct bytes){ read_block.bytes, read_block.size };
	sample.opaque.misc = sample.ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	SCOPED(arena_deinit) struct arena arena = { 0 };
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		sample.deferred_cookie =
			chain_decode(wanted->chain, frame_kind_of_cpumode(sample.opaque.misc),
				     CHAINS_ALL_REDUCED, &arena, &sample.stack);
	sample.stack.end = wanted->tail ? wanted->tail->end : stack_implied_end(&sample.stack);
	sample.stack.is_unwound = wanted->tail && wanted->tail->flags & TAIL_UNWOUND;
	item_encode(&synth->recording, &(struct item){ ITEM_SAMPLE, .sample = sample }, &synth->records);
}

struct item decoded(const struct recording *recording, struct record record)
{
	static struct arena arena;
	struct item item;
	struct error err;
	cr_assert(item_decode(recording, &record, &arena, &item, &err), "%s", err.message);
	return item;
}

const char *listed_frames(const struct stack *stack)
{
	const char *list = "";
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
		if (frame == stack->frames || frame->kind != frame[-1].kind)
			list = text_of("%s %c", list, frame->kind == FRAME_KERNEL ? 'K' : 'U');
		list = text_of("%s %x", list, (uint16_t)(frame->address + frame->is_return_address));
	}
	return list;
}

static void append_records(const struct synth *synth, struct buffer *out)
{
	buffer_append(out, synth->records.bytes, synth->records.size);
	if (synth->recording.kind != STREAM_FOREIGN && !synth->is_unended)
		note_encode_end(&synth->recording, UNSPOOL__END__OUTCOME__COMPLETE, NULL, out);
}

void synth_encode(const struct synth *synth, struct buffer *out)
{
	recording_encode(&synth->recording, out);
	if (synth->recording.kind == STREAM_FOREIGN)
		marker_encode(RECORD_FINISHED_INIT, out);
	append_records(synth, out);
}

void synth_save_pipe(const struct synth *synth, const char *name)
{
	SCOPED_BUFFER struct buffer stream = { 0 };
	synth_encode(synth, &stream);
	scratch_write(name, stream.bytes, stream.size);
}

void synth_save_file(const struct synth *synth, const char *name)
{
	SCOPED_BUFFER struct buffer records = { 0 };
	append_records(synth, &records);
	struct output_file file;
	struct error err;
	cr_assert(output_file_open(&file, scratch_path(name), true, 0644, &err), "%s", err.message);
	perf_file_begin(&file, &synth->recording);
	output_file_write(&file, records.bytes, records.size);
	perf_file_finish(&file, &synth->recording);
	cr_assert(output_file_commit(&file, &err), "%s", err.message);
	output_file_deinit(&file);
}

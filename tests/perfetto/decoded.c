#include "tests/perfetto/decoded.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/table.h"
#include "protos/perfetto_trace.pb-c.h"

enum { SEQUENCE_LIMIT = 16 };

#define FIELD_EACH(item, message, field)                             \
	for (__typeof__(*(message)->field) *item = (message)->field; \
	     item && item < (message)->field + (message)->n_##field; item++)

enum kind { NAME, SOURCE, PATH, BUILD_ID, MAPPING, FRAME, CALLSTACK };

struct sequence {
	const Perfetto__PerfSampleDefaults *defaults;
	struct table texts; // By kind and iid.
};

struct decoder {
	struct sequence sequences[SEQUENCE_LIMIT];
	struct buffer samples, times, frames, mappings, tasks, clocks, system, switches;
};

static void define(struct sequence *sequence, enum kind kind, uint64_t iid, const char *text)
{
	struct table_entry *entry = table_put(&sequence->texts, key_pair(kind, iid));
	cr_assert(iid && !entry->pointer, "iid %" PRIu64 " of kind %d is 0 or defined twice", iid, kind);
	entry->pointer = (void *)text;
}

static const char *look_up(const struct sequence *sequence, enum kind kind, uint64_t iid)
{
	const char *text = table_pointer(&sequence->texts, key_pair(kind, iid));
	if (!text)
		cr_assert_fail("iid %" PRIu64 " of kind %d is not defined", iid, kind);
	return text;
}

static void define_string(struct sequence *sequence, enum kind kind, const Perfetto__InternedString *string)
{
	define(sequence, kind, string->iid, text_of("%.*s", (int)string->str.len, string->str.data));
}

static void read_mapping(struct decoder *decoder, struct sequence *sequence, const Perfetto__Mapping *mapping)
{
	const char *path = "";
	FIELD_EACH (part, mapping, path_string_ids)
		path = text_of("%s/%s", path, look_up(sequence, PATH, *part));
	define(sequence, MAPPING, mapping->iid, path);
	buffer_printf(&decoder->mappings, "%s 0x%" PRIx64 " %s\n", path, mapping->start,
		      mapping->has_build_id ? look_up(sequence, BUILD_ID, mapping->build_id) : "0");
}

static void read_frame(struct decoder *decoder, struct sequence *sequence, const Perfetto__Frame *frame)
{
	const char *name = look_up(sequence, NAME, frame->function_name_id);
	define(sequence, FRAME, frame->iid, name);
	buffer_printf(&decoder->frames, "%s %s+0x%" PRIx64 " %s:%u\n", name,
		      look_up(sequence, MAPPING, frame->mapping_id), frame->rel_pc,
		      frame->has_source_path_iid ? look_up(sequence, SOURCE, frame->source_path_iid) : "",
		      frame->line_number);
}

static void read_callstack(struct sequence *sequence, const Perfetto__Callstack *stack)
{
	cr_assert(stack->n_frame_ids, "an empty callstack is an error to Perfetto");
	SCOPED_BUFFER struct buffer names = { 0 };
	FIELD_EACH (frame, stack, frame_ids)
		buffer_printf(&names, "%s%s", names.size ? ";" : "", look_up(sequence, FRAME, *frame));
	define(sequence, CALLSTACK, stack->iid, text_of("%s", buffer_text(&names)));
}

static void read_definitions(struct decoder *decoder, struct sequence *sequence,
			     const Perfetto__InternedData *data)
{
	FIELD_EACH (string, data, function_names)
		define_string(sequence, NAME, *string);
	FIELD_EACH (string, data, source_paths)
		define_string(sequence, SOURCE, *string);
	FIELD_EACH (string, data, mapping_paths)
		define_string(sequence, PATH, *string);
	FIELD_EACH (id, data, build_ids)
		define(sequence, BUILD_ID, (*id)->iid, text_of("%zu", (*id)->str.len));
	FIELD_EACH (mapping, data, mappings)
		read_mapping(decoder, sequence, *mapping);
	FIELD_EACH (frame, data, frames)
		read_frame(decoder, sequence, *frame);
	FIELD_EACH (stack, data, callstacks)
		read_callstack(sequence, *stack);
}

static void read_sample(struct buffer *out, const struct sequence *sequence,
			const Perfetto__PerfSample *sample)
{
	buffer_append_text(out, sequence->defaults->timebase->name);
	if (sample->producer_event) {
		buffer_append_text(out,
				   sample->producer_event->source_stop_reason == 1 ? " guardrail\n" : " ?\n");
		return;
	}
	if (sample->has_kernel_records_lost) {
		buffer_printf(out, " lost %" PRIu64 " cpu%u\n", sample->kernel_records_lost, sample->cpu);
		return;
	}
	buffer_printf(out, "=%" PRIu64, sample->timebase_count);
	cr_assert_eq(sample->n_follower_counts, sequence->defaults->n_followers);
	for (size_t i = 0; i < sample->n_follower_counts; i++)
		buffer_printf(out, " %s=%" PRIu64, sequence->defaults->followers[i]->name,
			      sample->follower_counts[i]);
	buffer_printf(out, " cpu%u %u/%u", sample->cpu, sample->pid, sample->tid);
	buffer_printf(out, " %s", look_up(sequence, CALLSTACK, sample->callstack_iid));
	if (sample->has_unwind_error)
		buffer_printf(out, " error%d", sample->unwind_error);
	buffer_append_u8(out, '\n');
}

static void read_tasks(struct buffer *out, const Perfetto__ProcessTree *tree)
{
	FIELD_EACH (process, tree, processes) {
		buffer_printf(out, "process %d of %d: ", (*process)->pid, (*process)->ppid);
		FIELD_EACH (argument, *process, cmdline)
			buffer_printf(out, "%s%s", argument == (*process)->cmdline ? "" : "|", *argument);
		buffer_append_u8(out, '\n');
	}
	FIELD_EACH (thread, tree, threads)
		buffer_printf(out, "thread %d/%d %s\n", (*thread)->tgid, (*thread)->tid,
			      (*thread)->name ? (*thread)->name : "unnamed");
}

static void read_clocks(struct buffer *out, const Perfetto__ClockSnapshot *snapshot)
{
	FIELD_EACH (clock, snapshot, clocks)
		buffer_printf(out, "%s%d=%" PRIu64, clock == snapshot->clocks ? "" : " ", (*clock)->clock_id,
			      (*clock)->timestamp);
	buffer_append_u8(out, '\n');
}

static void read_switches(struct buffer *out, const Perfetto__FtraceEventBundle *bundle)
{
	if (bundle->lost_events)
		buffer_printf(out, "cpu%u lost\n", bundle->cpu);
	FIELD_EACH (event, bundle, event) {
		const Perfetto__SchedSwitch *change = (*event)->sched_switch;
		if (change)
			buffer_printf(out, "cpu%u %d>%d %" PRIu64 " %s\n", bundle->cpu, change->prev_pid,
				      change->next_pid, (*event)->timestamp, change->next_comm);
	}
}

static void read_packet(struct decoder *decoder, const Perfetto__TracePacket *packet)
{
	uint32_t id = packet->trusted_packet_sequence_id;
	cr_assert(id > 0 && id < SEQUENCE_LIMIT);
	struct sequence *sequence = &decoder->sequences[id];
	if (packet->sequence_flags & 1) {
		table_deinit(&sequence->texts);
		sequence->defaults = packet->trace_packet_defaults->perf_sample_defaults;
	}
	if (packet->interned_data)
		read_definitions(decoder, sequence, packet->interned_data);
	if (packet->perf_sample) {
		cr_assert(sequence->defaults && packet->sequence_flags == 2);
		read_sample(&decoder->samples, sequence, packet->perf_sample);
		buffer_printf(&decoder->times, "%s%" PRIu64, decoder->times.size ? " " : "",
			      packet->timestamp);
	}
	if (packet->process_tree)
		read_tasks(&decoder->tasks, packet->process_tree);
	if (packet->clock_snapshot)
		read_clocks(&decoder->clocks, packet->clock_snapshot);
	if (packet->ftrace_events)
		read_switches(&decoder->switches, packet->ftrace_events);
	const Perfetto__Utsname *system = packet->system_info ? packet->system_info->utsname : NULL;
	if (system && system->release && system->machine)
		buffer_printf(&decoder->system, "%s %s %s", system->sysname, system->release,
			      system->machine);
}

static const char *finish(struct buffer *buffer)
{
	const char *text = text_of("%s", buffer_text(buffer));
	buffer_deinit(buffer);
	return text;
}

struct decoded decode_trace(const char *name)
{
	size_t size;
	const char *bytes = scratch_read(name, &size);
	Perfetto__Trace *trace = perfetto__trace__unpack(NULL, size, (const uint8_t *)bytes);
	cr_assert_not_null(trace, "%s is not a trace", name);
	struct decoder decoder = { 0 };
	FIELD_EACH (packet, trace, packet)
		read_packet(&decoder, *packet);
	for (size_t i = 0; i < SEQUENCE_LIMIT; i++)
		table_deinit(&decoder.sequences[i].texts);
	perfetto__trace__free_unpacked(trace, NULL);
	return (struct decoded){ finish(&decoder.samples),  finish(&decoder.times),   finish(&decoder.frames),
				 finish(&decoder.mappings), finish(&decoder.tasks),   finish(&decoder.clocks),
				 finish(&decoder.system),   finish(&decoder.switches) };
}

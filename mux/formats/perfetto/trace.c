#include "mux/formats/perfetto/trace.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

char *trace_text(const char *text)
{
	struct buffer copy = { 0 };
	append_printable(&copy, text, "");
	return buffer_text(&copy);
}

void trace_write(struct trace *trace, uint32_t sequence, Perfetto__TracePacket *packet)
{
	SET(packet, trusted_packet_sequence_id, sequence);
	if (trace->now || packet->perf_sample)
		SET(packet, timestamp, trace->now);
	Perfetto__Trace wrapper = MESSAGE(perfetto__trace, .packet = &packet, .n_packet = 1);
	trace->packed.size = 0;
	perfetto__trace__pack(&wrapper,
			      buffer_extend(&trace->packed, perfetto__trace__get_packed_size(&wrapper)));
	output_file_write(trace->context->file, trace->packed.bytes, trace->packed.size);
}

static void write_system_info(struct trace *trace)
{
	const struct recording *recording = trace->context->profile->recording;
	const char *release = recording_text(recording, FEATURE_OS_RELEASE);
	const char *machine = recording_text(recording, FEATURE_ARCH);
	SCOPED_FREE char *release_text = release ? trace_text(release) : NULL;
	SCOPED_FREE char *machine_text = machine ? trace_text(machine) : NULL;
	Perfetto__Utsname utsname = MESSAGE(perfetto__utsname, .sysname = "Linux", .release = release_text,
					    .machine = machine_text);
	Perfetto__SystemInfo info = MESSAGE(perfetto__system_info, .utsname = &utsname);
	const struct buffer *cpu_counts = &recording->features[FEATURE_CPU_COUNTS];
	if (cpu_counts->size >= sizeof(uint32_t))
		SET(&info, num_cpus, load_u32(cpu_counts->bytes));
	trace_write(trace, SHARED_SEQUENCE, &MESSAGE(perfetto__trace_packet, .system_info = &info));
}

void trace_init(struct trace *trace, const struct writer_context *context)
{
	*trace = (struct trace){ .context = context };
	write_system_info(trace);
}

void trace_deinit(struct trace *trace)
{
	buffer_deinit(&trace->packed);
}

static void write_snapshot(struct trace *trace, uint64_t boottime)
{
	const struct profile *profile = trace->context->profile;
	const struct {
		Perfetto__ClockId id;
		uint64_t time;
	} readings[] = { { PERFETTO__CLOCK_ID__BOOTTIME, boottime },
			 { PERFETTO__CLOCK_ID__REALTIME, profile->clocks.realtime },
			 { PERFETTO__CLOCK_ID__MONOTONIC, profile->clocks.monotonic },
			 { PERFETTO__CLOCK_ID__MONOTONIC_RAW, profile->clocks.monotonic_raw } };
	Perfetto__Clock clocks[COUNT_OF(readings)], *list[COUNT_OF(readings)];
	Perfetto__ClockSnapshot snapshot = MESSAGE(perfetto__clock_snapshot, .clocks = list);
	SET(&snapshot, primary_trace_clock, PERFETTO__CLOCK_ID__BOOTTIME);
	for (size_t i = 0; i < COUNT_OF(readings); i++) {
		clocks[i] = MESSAGE(perfetto__clock, WITH(clock_id, readings[i].id),
				    WITH(timestamp, readings[i].time));
		if (readings[i].time)
			list[snapshot.n_clocks++] = &clocks[i];
	}
	trace_write(trace, SHARED_SEQUENCE, &MESSAGE(perfetto__trace_packet, .clock_snapshot = &snapshot));
}

void trace_advance(struct trace *trace, const struct item *item)
{
	if (!item->time)
		return;
	const struct profile *profile = trace->context->profile;
	bool is_new = !trace->has_snapshot || profile->clocks.time != trace->snapshot_time;
	if (is_new) {
		// Clocks are not read at one instant, so the offset wobbles. That must not reorder events.
		trace->floor = trace->has_snapshot ? trace->now : 0;
		trace->has_snapshot = true;
		trace->snapshot_time = profile->clocks.time;
		// perf never records BOOTTIME beside its own clock, which then has to stand for it.
		trace->offset =
			profile->clocks.boottime ? profile->clocks.boottime - profile->clocks.time : 0;
	}
	trace->now = item->time + trace->offset;
	if (item->time >= trace->snapshot_time)
		trace->now = MAX(trace->now, trace->floor);
	if (is_new)
		write_snapshot(trace,
			       trace->snapshot_time ? trace->snapshot_time + trace->offset : trace->now);
}

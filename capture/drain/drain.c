#include "capture/drain/drain.h"

#include "capture/bpf/put_copy.h"
#include "capture/drain/counter_totals.h"
#include "capture/drain/counters.h"
#include "capture/perf/hotplug.h"
#include "common/base/error.h"
#include "common/ipc/run_stats.h"
#include "common/stream/warnings.h"

enum { SNAPSHOT_TRIES = 8 };

void drain_init(struct drain *drain, const struct session *session, const struct command *command,
		struct nonblocking_writer *writer, bool describe_all_processes)
{
	*drain = (struct drain){ .session = session, .writer = writer };
	tracker_init(&drain->tracker, session, command, writer, describe_all_processes);
	sample_filter_init(&drain->filter, &drain->tracker);
	if (session->copier->watch)
		interpreter_watch_stop_waiting(session->copier->watch);
	describe_clocks(&drain->tracker.describer, session_now(session));
}

void drain_deinit(struct drain *drain)
{
	sleepers_end(&drain->sleepers);
	sample_filter_deinit(&drain->filter);
	tracker_deinit(&drain->tracker);
	counts_deinit(&drain->counts);
	counter_rebase_deinit(&drain->rebase);
	arena_deinit(&drain->arena);
	buffer_deinit(&drain->joined);
	buffer_deinit(&drain->translated);
	buffer_deinit(&drain->encoded);
	buffer_deinit(&drain->batch);
	ARRAY_DEINIT(&drain->batch_order);
}

static bool note_heads(const struct sampler *sampler)
{
	bool has_moved = false;
	for (size_t i = 0; i < sampler_ring_count(sampler); i++)
		has_moved |= ring_note_head(&sampler->rings[i]);
	return has_moved;
}

static Unspool__Counts *counts_of_ring(struct drain *drain, const struct sampler *sampler,
				       const struct ring *ring)
{
	return counts_at(&drain->counts, sampler->first_event, ring->cpu);
}

static bool next_record(struct drain *drain, struct ring *ring, struct record *out)
{
	if (!ring_next(ring, &drain->joined, out))
		return false;
	if (drain->session->context.declared_ids.count)
		*out = hotplug_translate_ids(drain->session, *out, &drain->translated);
	return true;
}

static void collect_sideband(struct drain *drain, const struct sampler *sampler, struct ring *ring)
{
	uint64_t head_when_full = ring->head_when_full;
	struct sideband sideband;
	struct error ignored;
	for (struct record record; next_record(drain, ring, &record);) {
		if (!sideband_parse(&drain->session->recording, &record, &sideband, &ignored))
			continue;
		if (record.type == PERF_RECORD_LOST) {
			ring->reported_losses += sideband.lost.count;
			counts_of_ring(drain, sampler, ring)->lost_sideband += sideband.lost.count;
			continue;
		}
		ARRAY_PUSH(&drain->batch_order, { sideband.time, drain->batch.size });
		buffer_append(&drain->batch, record.bytes, record.size);
	}
	// The LOST record comes only with the next one, and there may be none.
	drain->tracker.needs_rescan |= ring->head_when_full != head_when_full;
}

static int compare_timed_records(const void *left, const void *right)
{
	const struct timed_record *a = left, *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static void forward_sideband(struct drain *drain, const uint8_t *bytes)
{
	struct record record = record_view(bytes, ((const struct perf_event_header *)bytes)->size);
	struct sideband sideband;
	struct error ignored;
	sideband_parse(&drain->session->recording, &record, &sideband, &ignored);
	if (!tracker_apply(&drain->tracker, &sideband))
		return;
	if (sideband.type == PERF_RECORD_MMAP &&
	    !describe_before_mapping(&drain->tracker.describer, &sideband))
		return;
	if (writer_pressure(drain->writer) < PRESSURE_FULL) {
		writer_put(drain->writer, record.bytes, record.size);
		return;
	}
	counts_at(&drain->counts, drain->tracker.describer.event->index, sideband.cpu)->lost_sideband++;
	drain->tracker.needs_rescan = true;
}

static void drain_sideband(struct drain *drain)
{
	const struct sampler *sampler = session_sideband(drain->session);
	// If no head moved between two readings of them all, they are a consistent snapshot. Then no exec is
	// read from one CPU's ring without its fork from another's.
	for (int tries = 0; tries < SNAPSHOT_TRIES && note_heads(sampler); tries++)
		continue;
	drain->batch.size = drain->batch_order.count = 0;
	for (size_t i = 0; i < sampler_ring_count(sampler); i++)
		collect_sideband(drain, sampler, &sampler->rings[i]);
	ARRAY_SORT(&drain->batch_order, compare_timed_records);
	ARRAY_EACH (entry, &drain->batch_order)
		forward_sideband(drain, drain->batch.bytes + entry->offset);
}

static uint8_t *put_without_dump(struct drain *drain, const struct sample_layout *sample)
{
	const uint8_t *bytes = sample->record.bytes;
	const struct sample_tail tail = { .end = END_SHED };
	const uint64_t no_dump = 0;
	size_t before = sample->dump, after = sample->spare - sample->late_fields;
	struct perf_event_header header = { PERF_RECORD_SAMPLE, sample->record.misc,
					    before + sizeof(no_dump) + after + sizeof(tail) };
	uint8_t *copy = writer_extend(drain->writer, header.size);
	uint8_t *out = mempcpy(copy, &header, sizeof(header));
	out = mempcpy(out, bytes + sizeof(header), before - sizeof(header));
	out = mempcpy(out, &no_dump, sizeof(no_dump));
	out = mempcpy(out, bytes + sample->late_fields, after);
	memcpy(out, &tail, sizeof(tail));
	return copy;
}

// Returns the copy in the queue.
static uint8_t *put_sample(struct drain *drain, const struct sample_layout *sample, enum pressure pressure)
{
	if (pressure == PRESSURE_NO_DUMPS && sample->dump_size)
		return put_without_dump(drain, sample);
	uint8_t *copy = writer_extend(drain->writer, sample_trimmed_size(sample));
	sample_copy_trimmed(sample, copy);
	return copy;
}

static void put_without_user_stack(struct drain *drain, struct sample *sample)
{
	sample->user = (struct user_state){ 0 };
	sample->stack.depth = stack_first_user_frame(&sample->stack);
	sample->stack.end = END_NO_USER_STACK;
	drain->encoded.size = 0;
	sample_encode(sample, &drain->encoded);
	writer_put(drain->writer, drain->encoded.bytes, drain->encoded.size);
}

static void warn_of_full_dump(const struct drain *drain, const struct sample_layout *layout,
			      const struct event *event)
{
	struct sampler *sampler = drain->session->samplers.items[event->source];
	if (!sampler->lowered_dump_bytes || layout->dump_size != sampler->lowered_dump_bytes)
		return;
	warning_raise(WARNING_DUMP_LOWERED,
		      "%s can fire so often that its stack dumps are lowered to %s, which some stacks fill; "
		      "--call-graph dwarf,65528 asks for the most",
		      event->name, format_size(layout->dump_size).text);
	sampler->lowered_dump_bytes = 0;
}

static void forward_sample(struct drain *drain, const struct ring *ring, const struct sample_layout *layout,
			   struct sample *sample)
{
	enum filter_result result = sample_filter_apply(&drain->filter, sample);
	if (result == FILTER_IRRELEVANT)
		return;
	enum pressure pressure = writer_pressure(drain->writer);
	struct stack_copy *copy = NULL;
	if (sample->event->bpf_copy_bytes && result == FILTER_KEEP && pressure < PRESSURE_NO_SAMPLES) {
		copy = stack_copier_take(drain->session->copier, ring, sample, layout->record.size);
		if (put_code_names(drain->writer, copy))
			pressure = writer_pressure(drain->writer);
	}
	if (result == FILTER_OUT_OF_SCOPE) {
		counts_at(&drain->counts, sample->event->index, sample->cpu)->filtered++;
		drain->samples_filtered++;
		counter_rebase_skip(&drain->rebase, sample);
	} else if (pressure >= PRESSURE_NO_SAMPLES && sample->event->role == ROLE_WAKING) {
		counts_at(&drain->counts, sample->event->index, sample->cpu)->lost_sideband++;
	} else if (pressure >= PRESSURE_NO_SAMPLES) {
		counts_at(&drain->counts, sample->event->index, sample->cpu)->lost_queue++;
		drain->samples_taken++;
	} else if (result == FILTER_KEEP_WITHOUT_USER_STACK) {
		put_without_user_stack(drain, sample);
	} else {
		counter_rebase_apply(&drain->rebase, sample);
		uint8_t *record = copy ? put_with_copy(drain->writer, layout, sample->tid, copy)
				       : put_sample(drain, layout, pressure);
		sample_put_counters(sample, record + layout->read);
		drain->samples_taken += event_keeps_its_samples(sample->event);
		drain->samples_kept += sample->event->role != ROLE_WAKING;
		warn_of_full_dump(drain, layout, sample->event);
	}
}

// Losses, throttling, switches and deferred call chains come in the samples' rings.
static void forward_other(struct drain *drain, const struct sampler *sampler, struct ring *ring,
			  const struct record *record, const struct sideband *sideband)
{
	bool is_per_thread = record->type == PERF_RECORD_SWITCH ||
			     record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
			     record->type == RECORD_CALLCHAIN_DEFERRED;
	if (record->type == PERF_RECORD_BPF_EVENT ||
	    (is_per_thread && !sample_filter_wants_record(&drain->filter, sideband)))
		return;
	if (record->type == PERF_RECORD_LOST) {
		ring->reported_losses += sideband->lost.count;
		if (!source_takes_samples(sampler->source)) {
			counts_of_ring(drain, sampler, ring)->lost_sideband += sideband->lost.count;
			return;
		}
		drain->samples_taken += sideband->lost.count;
	}
	if (writer_pressure(drain->writer) < PRESSURE_ESSENTIALS_ONLY)
		writer_put(drain->writer, record->bytes, record->size);
	else if (record->type == PERF_RECORD_LOST)
		counts_of_ring(drain, sampler, ring)->lost_ring += sideband->lost.count;
	else if (record->type == PERF_RECORD_LOST_SAMPLES)
		counts_of_ring(drain, sampler, ring)->lost_kernel += sideband->lost.count;
	else
		counts_of_ring(drain, sampler, ring)->lost_sideband++;
}

static void drain_samples(struct drain *drain, const struct sampler *sampler, struct ring *ring)
{
	const struct recording *recording = &drain->session->recording;
	struct sample_layout layout;
	struct sample sample;
	struct sideband sideband;
	struct error ignored;
	for (struct record record; next_record(drain, ring, &record);) {
		if (record.type != PERF_RECORD_SAMPLE) {
			if (sideband_parse(recording, &record, &sideband, &ignored))
				forward_other(drain, sampler, ring, &record, &sideband);
		} else if (sample_scan(recording, &record, &layout, &ignored)) {
			arena_reset(&drain->arena);
			sample_decode(recording, &layout, &drain->arena, &sample);
			forward_sample(drain, ring, &layout, &sample);
		} else {
			counts_of_ring(drain, sampler, ring)->lost_kernel++;
		}
	}
	stack_copier_end_ring(drain->session->copier, ring);
}

// Whatever a sample depends on is read before it: the sideband first, and a switch-out before the wake-up.
// So the heads are noted in the opposite order.
static void empty_rings(struct drain *drain, bool is_last)
{
	struct sampler *const *samplers = drain->session->samplers.items;
	size_t sampling_samplers = drain->session->samplers.count - 1;
	for (size_t i = sampling_samplers; i--;)
		note_heads(samplers[i]);
	drain_sideband(drain);
	tracker_catch_up(&drain->tracker, is_last);
	stack_copier_begin_pass(drain->session->copier);
	for (size_t i = 0; i < sampling_samplers; i++)
		for (size_t j = 0; j < sampler_ring_count(samplers[i]); j++)
			drain_samples(drain, samplers[i], &samplers[i]->rings[j]);
	run_stats()->samples_taken = drain->samples_taken;
}

static void end_round(struct drain *drain)
{
	const struct perf_event_header marker = { .type = RECORD_FINISHED_ROUND, .size = sizeof(marker) };
	writer_put(drain->writer, &marker, sizeof(marker));
	drain->round_end_time = clock_ns(CLOCK_MONOTONIC);
}

void drain_pass(struct drain *drain)
{
	bool may_end_round = clock_ns(CLOCK_MONOTONIC) - drain->round_end_time >= LEAST_ROUND_NS;
	writer_flush(drain->writer);
	empty_rings(drain, false);
	drain->samples_kept += sleepers_go_on(&drain->sleepers, &drain->filter);
	if (may_end_round && writer_pressure(drain->writer) < PRESSURE_FULL)
		end_round(drain);
	writer_flush(drain->writer);
}

static void write_figures(struct drain *drain)
{
	counts_write(&drain->counts, drain->writer, session_now(drain->session));
	counter_totals_write(drain->session, drain->writer);
	describe_clocks(&drain->tracker.describer, session_now(drain->session));
}

void drain_tick(struct drain *drain)
{
	if (writer_pressure(drain->writer) < PRESSURE_FULL)
		write_figures(drain);
	tracker_sweep(&drain->tracker);
	counter_rebase_sweep(&drain->rebase, &drain->tracker.tasks);
	sample_filter_forget_wakers(&drain->filter);
}

void drain_finish(struct drain *drain)
{
	writer_flush(drain->writer);
	empty_rings(drain, true);
	sleepers_give_up(&drain->sleepers);
	counters_add_unreported_losses(drain->session, &drain->counts);
	write_figures(drain);
	counter_totals_warn_of_idle_events(drain->session);
	end_round(drain);
}

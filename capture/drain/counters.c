#include "capture/drain/counters.h"

#include "common/perf/framing.h"

// In the layout of attr_for_member's sample type, with READ and a read format of GROUP and ID.
static void encode_poll(const struct sampler *sampler, const struct open_event *leader,
			const uint64_t *totals, uint64_t time, struct buffer *out)
{
	size_t count = sampler->source->members.count;
	out->size = 0;
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, 0);
	buffer_append_u64(out, leader->id);
	buffer_append_u64(out, 0);          // IP.
	buffer_append_u64(out, UINT64_MAX); // Neither process nor thread.
	buffer_append_u64(out, time);
	buffer_append_u64(out, sampler->source->cpus.items[leader->cpu_index]);
	buffer_append_u64(out, count);
	for (size_t i = 0; i < count; i++) {
		buffer_append_u64(out, totals[i]);
		buffer_append_u64(out, leader[i].id);
	}
	record_finish(out, start);
}

void counters_poll(const struct session *session, const struct sampler *sampler,
		   struct nonblocking_writer *writer, struct counts *counts)
{
	size_t count = sampler->source->members.count;
	SCOPED_FREE struct reading *readings = xcalloc(count, sizeof(*readings));
	SCOPED_FREE uint64_t *totals = xcalloc(count, sizeof(*totals));
	SCOPED_BUFFER struct buffer record = { 0 };
	const struct open_event *end = sampler->events.items + sampler->events.count;
	for (const struct open_event *first = sampler->events.items, *next; first < end; first = next) {
		if (first->fd < 0) { // Its CPU is offline.
			next = first + count;
			continue;
		}
		memset(totals, 0, count * sizeof(*totals));
		bool is_read = true;
		for (next = first; next < end && next->cpu_index == first->cpu_index; next += count) {
			is_read = is_read && sampler_read_group(sampler, next, readings);
			for (size_t i = 0; i < count; i++)
				totals[i] += readings[i].value;
		}
		uint32_t cpu = sampler->source->cpus.items[first->cpu_index];
		encode_poll(sampler, first, totals, session_now(session), &record);
		if (!is_read)
			counts_at(counts, sampler->first_event, cpu)->lost_kernel++;
		else if (writer_pressure(writer) >= PRESSURE_NO_SAMPLES)
			counts_at(counts, sampler->first_event, cpu)->lost_queue++;
		else
			writer_put(writer, record.bytes, record.size);
	}
}

// Adds to the total of each of its CPUs.
static void read_losses(const struct sampler *sampler, uint64_t *totals)
{
	size_t count = sampler->source->members.count;
	SCOPED_FREE struct reading *readings = xcalloc(count, sizeof(*readings));
	SAMPLER_EACH_GROUP (leader, sampler)
		if (sampler_read_group(sampler, leader, readings))
			for (size_t i = 0; i < count; i++)
				totals[leader->cpu_index] += readings[i].lost;
}

static void add_unreported_losses(const struct session *session, const struct sampler *owner,
				  struct counts *counts)
{
	SCOPED_FREE uint64_t *totals = xcalloc(sampler_ring_count(owner), sizeof(*totals));
	ARRAY_EACH (sampler, &session->samplers)
		if ((*sampler)->ring_owner == owner)
			read_losses(*sampler, totals);
	for (size_t i = 0; i < sampler_ring_count(owner); i++) {
		struct ring *ring = &owner->rings[i];
		uint64_t unreported = totals[i] - MIN(totals[i], ring->reported_losses);
		// Reading a group gives no losses while it has inherited copies, so the ring is asked too.
		bool was_full = ring_may_have_pending_losses(ring);
		uint64_t hidden = was_full ? ring_flush_pending_losses(ring) : 0;
		unreported = MAX(unreported, hidden);
		if (!unreported)
			continue;
		Unspool__Counts *figures = counts_at(counts, owner->first_event, ring->cpu);
		if (!source_takes_samples(owner->source))
			figures->lost_sideband += unreported;
		else if (was_full)
			figures->lost_ring += unreported;
		else
			figures->lost_kernel += unreported;
	}
}

void counters_add_unreported_losses(const struct session *session, struct counts *counts)
{
	ARRAY_EACH (sampler, &session->samplers)
		if (sampler_ring_count(*sampler))
			add_unreported_losses(session, *sampler, counts);
}

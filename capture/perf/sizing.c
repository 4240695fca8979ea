#include "capture/perf/sizing.h"

#include <limits.h>

#include "common/base/units.h"

#define SIDEBAND_RING_BYTES (512 * KIB)
#define USUAL_LEAST_RING_BYTES (256 * KIB)
#define USUAL_MOST_RING_BYTES (32 * MIB) // Larger ones are slow to map and cold in the cache.

enum {
	USUAL_RING_MS = 50,
	LEAST_RING_MS = 4,
	SMALLEST_DUMP_BYTES = 8192,
	USUAL_SAMPLE_BYTES = 400,    // Without its dump.
	LARGEST_SAMPLE_BYTES = 2048, // Likewise, with a full call chain.
	// Guesses at how often events without a frequency fire on a busy CPU, per second.
	SWITCH_RATE = 10000,
	BURST_RATE = 32000,
	MOST_RATE = 100000,
};

static uint64_t samples_per_second(const struct member *member)
{
	if (!member->period)
		return member->frequency;
	uint64_t events = BURST_RATE;
	if (member_is_scheduling(member))
		events = SWITCH_RATE;
	else if (member_is_clock(member))
		events = NS_PER_SECOND;
	else if (member->attr.type != PERF_TYPE_SOFTWARE && member->attr.type != PERF_TYPE_TRACEPOINT)
		events = 3 * NS_PER_SECOND;
	return MIN(events / member->period + 1, MOST_RATE);
}

uint64_t sizing_samples_per_second(const struct data_source *source)
{
	uint64_t total = 0;
	ARRAY_EACH (member, &source->members)
		total += samples_per_second(member);
	return total;
}

static uint64_t dump_of(const struct data_source *source, const struct member *member, uint32_t default_dump)
{
	if (!member_triggers(member) || member_user_stacks(source, member) != CALL_GRAPH_DWARF ||
	    source->bpf.most_bytes)
		return 0;
	return member->call_graph.dump_bytes ?: source->dump_bytes ?: default_dump;
}

static uint64_t bytes_in_ms(const struct data_source *source, uint32_t default_dump, uint64_t ms)
{
	uint64_t total = 0;
	ARRAY_EACH (member, &source->members)
		total += samples_per_second(member) *
			 MIN(dump_of(source, member, default_dump) + USUAL_SAMPLE_BYTES, RECORD_MAX_BYTES);
	return total * ms / 1000;
}

static uint64_t largest_record(const struct data_source *source, uint32_t default_dump)
{
	if (source->role == ROLE_SIDEBAND)
		return PATH_MAX + USUAL_SAMPLE_BYTES;
	uint64_t dump = 0;
	ARRAY_EACH (member, &source->members)
		dump = MAX(dump, dump_of(source, member, default_dump));
	return MIN(dump + LARGEST_SAMPLE_BYTES, RECORD_MAX_BYTES);
}

// A record must fit along with the LOST record before it.
static uint64_t least_ring_bytes(const struct data_source *source)
{
	return round_up_to_ring(largest_record(source, SMALLEST_DUMP_BYTES) + USUAL_SAMPLE_BYTES);
}

static uint64_t wanted_ring_bytes(const struct data_source *source)
{
	if (source->role == ROLE_SIDEBAND)
		return SIDEBAND_RING_BYTES;
	if (source->ring_bytes)
		return MAX(source->ring_bytes, least_ring_bytes(source));
	uint64_t bytes = round_up_to_ring(bytes_in_ms(source, RECORD_MAX_BYTES, USUAL_RING_MS));
	// Events that fire at every hit come in bursts far above any average.
	ARRAY_EACH (member, &source->members)
		if (member->period == 1)
			bytes = MAX(bytes, 4 * MIB);
	return MIN(MAX(bytes, USUAL_LEAST_RING_BYTES), USUAL_MOST_RING_BYTES);
}

// The ring with the highest weight is halved first. Sizes that the user chose are lowered last. The sideband
// goes first, since halving it once is often enough to fit the budget, and then keeps to a sixteenth of the
// largest ring, so that it does not cost the samples half of their room.
static uint64_t weight_of(const struct ring_request *request)
{
	if (request->bytes <= least_ring_bytes(request->source))
		return 0;
	if (request->source->role == ROLE_SIDEBAND)
		return request->bytes == SIDEBAND_RING_BYTES ? UINT64_MAX : request->bytes * 16;
	return request->source->ring_bytes ? request->bytes / 64 : request->bytes;
}

static uint64_t total_bytes(const struct ring_request *requests, size_t count)
{
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++)
		total += (requests[i].bytes + (uint64_t)getpagesize()) *
			 source_online_cpus(requests[i].source);
	return total;
}

bool sizing_share_budget(struct ring_request *requests, size_t count, uint64_t budget_bytes)
{
	for (size_t i = 0; i < count; i++)
		requests[i].bytes = wanted_ring_bytes(requests[i].source);
	while (total_bytes(requests, count) > budget_bytes) {
		struct ring_request *heaviest = requests;
		for (struct ring_request *request = requests; request < requests + count; request++)
			if (weight_of(request) > weight_of(heaviest))
				heaviest = request;
		if (!weight_of(heaviest))
			return false;
		heaviest->bytes /= 2;
	}
	// The sideband gave way first, so it takes back what is left over.
	struct ring_request *last = &requests[count - 1];
	while (last->source->role == ROLE_SIDEBAND && last->bytes < SIDEBAND_RING_BYTES &&
	       total_bytes(requests, count) + last->bytes * source_online_cpus(last->source) <= budget_bytes)
		last->bytes *= 2;
	return true;
}

// The largest dump for which a ring holds so many milliseconds of samples.
static uint32_t dump_that_fits(const struct data_source *source, uint64_t ring_bytes, uint64_t ms)
{
	if (source->dump_bytes || source->bpf.most_bytes)
		return source->dump_bytes ?: RECORD_MAX_BYTES;
	uint32_t dump = 64 * KIB;
	while (dump > SMALLEST_DUMP_BYTES &&
	       MAX(bytes_in_ms(source, dump, ms), 3 * largest_record(source, dump)) > ring_bytes)
		dump /= 2;
	return MIN(dump, RECORD_MAX_BYTES);
}

uint32_t sizing_usual_dump_bytes(const struct data_source *source)
{
	return dump_that_fits(source, MAX(source->ring_bytes, USUAL_MOST_RING_BYTES), USUAL_RING_MS);
}

uint32_t sizing_dump_bytes(const struct data_source *source, uint64_t ring_bytes)
{
	return MIN(sizing_usual_dump_bytes(source), dump_that_fits(source, ring_bytes, LEAST_RING_MS));
}

uint64_t sizing_largest_record(const struct data_source *source, uint64_t ring_bytes)
{
	return largest_record(source, sizing_dump_bytes(source, ring_bytes));
}

uint32_t sizing_wake_bytes(const struct data_source *source, uint64_t ring_bytes)
{
	// A new process should be looked at, and its files opened, while it is still there.
	return source->role == ROLE_SIDEBAND ? 1 : (uint32_t)MIN(ring_bytes / 3, 2 * MIB);
}

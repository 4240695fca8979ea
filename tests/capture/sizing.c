// The sizes of rings and dumps.
#include "capture/perf/sizing.h"

#include "common/base/units.h"
#include "tests/support/shell.h"

struct sizes {
	uint64_t ring, sideband_ring;
	uint32_t dump;
};

static struct sizes sizes_on(size_t cpu_count, struct member member, uint64_t ring_bytes, uint64_t budget)
{
	if (getpagesize() != 4096)
		skip_test("the expected sizes are for pages of 4 KB");
	member.attr.type = PERF_TYPE_SOFTWARE;
	struct data_source sampled = { .members = { &member, 1 },
				       .user_stacks = CALL_GRAPH_DWARF,
				       .ring_bytes = ring_bytes,
				       .cpus.count = cpu_count };
	struct data_source sideband = { .role = ROLE_SIDEBAND, .cpus.count = cpu_count };
	struct ring_request requests[] = { { &sampled }, { &sideband } };
	if (!sizing_share_budget(requests, COUNT_OF(requests), budget))
		return (struct sizes){ 0 };
	return (struct sizes){ requests[0].bytes, requests[1].bytes,
			       sizing_dump_bytes(&sampled, requests[0].bytes) };
}

static struct sizes sizes_for(struct member member, uint64_t ring_bytes, uint64_t budget)
{
	return sizes_on(2, member, ring_bytes, budget);
}

static void expect_sizes(struct sizes sizes, uint64_t ring, uint32_t dump)
{
	cr_expect(sizes.ring == ring && sizes.dump == dump, "rings of %s and dumps of %u",
		  format_size(sizes.ring).text, sizes.dump);
}

Test(sizing, dumps_are_lowered_for_frequent_events_and_for_rings_of_under_4_ms)
{
	const struct member usual = { .frequency = 999 };
	expect_sizes(sizes_for(usual, 0, GIB), 4 * MIB, 65528);
	expect_sizes(sizes_for(usual, 0, 8 * MIB + 2 * (516 * KIB)), 4 * MIB,
		     65528); // A user's usual budget.
	expect_sizes(sizes_for(usual, 0, 8 * MIB), 2 * MIB, 65528);
	expect_sizes(sizes_for(usual, 128 * KIB, GIB), 128 * KIB, 16384);
	expect_sizes(sizes_for((struct member){ .frequency = 25000 }, 0, GIB), 32 * MIB, 16384);
	expect_sizes(
		sizes_for((struct member){ .period = 1, .attr.config = PERF_COUNT_SW_PAGE_FAULTS }, 0, GIB),
		32 * MIB, 16384);
}

Test(sizing, rings_fit_the_budget_of_a_user_without_locked_memory)
{
	struct sizes sizes = sizes_for((struct member){ .frequency = 999 }, 0, 2 * (516 * KIB));
	expect_sizes(sizes, 256 * KIB, 65528);
	cr_expect_eq(sizes.sideband_ring, 128 * KIB);
	expect_sizes(sizes_for((struct member){ .frequency = 999 }, 0, 16 * KIB), 0, 0);
}

Test(sizing, a_user_keeps_whole_dumps_on_any_number_of_cpus)
{
	for (size_t cpus = 1; cpus <= 1024; cpus *= 2) {
		struct sizes sizes =
			sizes_on(cpus, (struct member){ .frequency = 999 }, 0, 8 * MIB + cpus * 516 * KIB);
		cr_expect(sizes.dump == 65528 && sizes.sideband_ring >= 32 * KIB,
			  "%zu CPUs: dumps of %u, sideband of %s", cpus, sizes.dump,
			  format_size(sizes.sideband_ring).text);
	}
}

Test(sizing, a_ring_too_small_for_one_sample_is_enlarged)
{
	const struct member with_full_dumps = { .frequency = 1, .call_graph.dump_bytes = 65528 };
	cr_expect_eq(sizes_for(with_full_dumps, 4096, GIB).ring, 128 * KIB);
}

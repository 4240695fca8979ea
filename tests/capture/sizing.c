// The sizes of rings and dumps, on a machine of two CPUs.
#include "capture/perf/sizing.h"

#include "common/base/units.h"
#include "tests/support/shell.h"

struct sizes {
	uint64_t ring, sideband_ring;
	uint32_t dump;
};

static struct sizes sizes_for(struct member member, uint64_t ring_bytes, uint64_t budget)
{
	if (getpagesize() != 4096)
		skip_test("the expected sizes are for pages of 4 KB");
	uint32_t cpus[] = { 0, 1 };
	member.attr.type = PERF_TYPE_SOFTWARE;
	struct data_source sampled = { .members = { &member, 1 },
				       .user_stacks = CALL_GRAPH_DWARF,
				       .ring_bytes = ring_bytes,
				       .cpus = { cpus, 2 } };
	struct data_source sideband = { .role = ROLE_SIDEBAND, .cpus = { cpus, 2 } };
	struct ring_request requests[] = { { &sampled }, { &sideband } };
	if (!sizing_share_budget(requests, COUNT_OF(requests), budget))
		return (struct sizes){ 0 };
	return (struct sizes){ requests[0].bytes, requests[1].bytes,
			       sizing_dump_bytes(&sampled, requests[0].bytes) };
}

static void expect_sizes(struct sizes sizes, uint64_t ring, uint32_t dump)
{
	cr_expect(sizes.ring == ring && sizes.dump == dump, "rings of %s and dumps of %u",
		  format_size(sizes.ring).text, sizes.dump);
}

Test(sizing, dumps_are_the_largest_of_which_a_ring_holds_50_ms)
{
	const struct member usual = { .frequency = 999 };
	expect_sizes(sizes_for(usual, 0, GIB), 4 * MIB, 65528);
	expect_sizes(sizes_for(usual, 0, 8 * MIB + 2 * (516 * KIB)), 4 * MIB,
		     65528); // A user's usual budget.
	expect_sizes(sizes_for(usual, 0, 8 * MIB), 2 * MIB, 32768);
	expect_sizes(sizes_for(usual, MIB, GIB), MIB, 16384);
	expect_sizes(sizes_for((struct member){ .frequency = 25000 }, 0, GIB), 32 * MIB, 16384);
	expect_sizes(
		sizes_for((struct member){ .period = 1, .attr.config = PERF_COUNT_SW_PAGE_FAULTS }, 0, GIB),
		32 * MIB, 16384);
}

Test(sizing, rings_fit_the_budget_of_a_user_without_locked_memory)
{
	struct sizes sizes = sizes_for((struct member){ .frequency = 999 }, 0, 2 * (516 * KIB));
	expect_sizes(sizes, 256 * KIB, 8192);
	cr_expect_eq(sizes.sideband_ring, 128 * KIB);
	expect_sizes(sizes_for((struct member){ .frequency = 999 }, 0, 16 * KIB), 0, 0);
}

Test(sizing, a_ring_too_small_for_one_sample_is_enlarged)
{
	const struct member with_full_dumps = { .frequency = 1, .call_graph.dump_bytes = 65528 };
	cr_expect_eq(sizes_for(with_full_dumps, 4096, GIB).ring, 128 * KIB);
}

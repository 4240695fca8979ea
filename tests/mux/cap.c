// What the formats do when the stacks outgrow --max-memory.
#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

enum { SAMPLES = 50000, DEPTH = 16, CAP_MB = 20 };

// Each sample has a stack of its own. The tables that define them grow to about half of the cap, twice.
static void save_distinct_stacks(const char *name)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
	struct stacks *stacks = stacks_create();
	const char *frames[DEPTH + 1] = { 0 };
	for (uint64_t sample = 0; sample < 2 * SAMPLES; sample++) {
		if (sample == SAMPLES)
			stacks_restart(stacks);
		for (int i = 0; i < DEPTH; i++)
			frames[i] = names[hash_u64(sample) >> 3 * i & 7];
		stacks_add(stacks, (struct stack_sample){ frames, .tid = 1 });
	}
	stacks_save(stacks, name);
}

// Returns the most memory that the kernel saw mux hold at any time, closing its file included.
static double peak_mb(const char *input, const char *format)
{
	return run_number(
		       "cat %s | /usr/bin/time -q -o kb -f %%M unspool-mux -q -i - -f %s -o /dev/null --stats stats "
		       "--max-memory %dM; cat kb",
		       input, format, CAP_MB) /
	       KIB;
}

Test(cap, binds_the_formats_that_hold_stacks_and_leaves_room_for_those_that_stream)
{
	require_own_allocator();
	static const char *const formats[][2] = {
		{ "folded", "memory_cap\n" }, { "pprof", "memory_cap\n" }, { "html", "memory_cap\n" },
		{ "perfetto", "complete\n" }, { "perf", "complete\n" },
	};
	save_distinct_stacks("in");
	stacks_save(stacks_create(), "empty");
	double program_mb = peak_mb("empty", "folded");
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		double mb = peak_mb("in", formats[i][0]) - program_mb;
		cr_expect_leq(mb, CAP_MB, "%s took %.1f MB", formats[i][0], mb);
		cr_expect_str_eq(run_ok("jq -r .outcome stats"), formats[i][1], "%s", formats[i][0]);
	}
}

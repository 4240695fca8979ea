// Whole recordings of a JIT that describes its frames in a jitdump.
#include "tests/support/chains.h"
#include "tests/support/shell.h"

#ifdef __x86_64__
static void build_generator(void)
{
	require_perf_events();
	run_ok("gcc -O2 $SOURCE/tests/fixtures/processes/generator.c -o generator");
}

static void expect_each_code_at_its_time(const char *folded)
{
	expect_chain(folded, "in_first", TO_MAIN "run;first;");
	expect_chain(folded, "in_second", TO_MAIN "run;second;");
}

Test(generated, is_unwound_and_named_through_reuse_and_fork_on_each_clock)
{
	build_generator();
	const char *clocks[] = { "monotonic", "realtime", "cycles" };
	for (size_t i = 0; i < sizeof(clocks) / sizeof(*clocks); i++)
		expect_each_code_at_its_time(record_folded(text_of("./generator %s", clocks[i])));
}

Test(generated, gives_the_same_bytes_with_any_workers_and_either_unwinder)
{
	build_generator();
	run_ok("unspool-capture -q -e cpu-clock:u -F 4000 -o raw -- ./generator monotonic");
	const char *folded = run_ok("unspool convert -q -j 1 -i raw -o -");
	expect_each_code_at_its_time(folded);
	expect_text(run_ok("unspool convert -q -j 8 --clear-state-every 20ms -i raw -o -"), folded);
	expect_each_code_at_its_time(run_ok("unspool convert -q --unwinder libunwind -i raw -o -"));
}
#endif

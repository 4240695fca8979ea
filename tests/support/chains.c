#include "tests/support/chains.h"

#include "tests/support/shell.h"

const char *record_folded(const char *command)
{
	require_perf_events();
	return run_ok("unspool record -q -e cpu-clock:u --call-graph dwarf,65528 --stats stats -o - -- %s",
		      command);
}

void expect_chain(const char *folded, const char *leaf, const char *chain)
{
	double all = folded_count(folded, text_of(";%s$", leaf));
	double exact = folded_count(folded, text_of("^[^;]+;%s%s$", chain, leaf));
	cr_expect(all > 0 && exact == all, "%g of %g stacks are %s%s in:\n%.3000s", exact, all, chain, leaf,
		  folded);
}

const char *record_odd_stacks(const char *compiler, const char *mode)
{
	require_perf_events();
	run_ok("%s -O2 -pthread $SOURCE/tests/fixtures/walk/odd_stacks.c -o odd_stacks", compiler);
	return record_folded(text_of("./odd_stacks %s", mode));
}

void sample_self(const char *compiler, const char *emulator)
{
	run_ok("%s -O2 $SOURCE/examples/self_sample.c -o self_sample && %s ./self_sample raw truth 100",
	       compiler, emulator);
}

void expect_true_stacks(const char *options, const char *start)
{
	const char *found = run_ok(
		"unspool convert -q -i raw --stats stats %s -o - | sed -E 's/^self_sample;%s//' | sort",
		options, start);
	expect_text(found, run_ok("sort truth | uniq -c | awk '{ print $2, $1 }' | sort"));
}

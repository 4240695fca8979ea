#include "tests/support/chains.h"

#include "tests/support/bpf.h"
#include "tests/support/shell.h"

// Generated code lies elsewhere in each run.
static void expect_the_same_from_bpf(const char *command)
{
	struct outcome outcome = run(
		"chains() { sed -E 's/0x[0-9a-f]+//g' | awk '{ n = $NF; sub(/ [0-9]+$/, \"\"); print n, $0 }' | "
		"sort -nr | cut -d ' ' -f 2-; }\n"
		"chains <by_dump | sed -n 1p >heaviest; grep -q incomplete heaviest && exit\n"
		"unspool record -q -e cpu-clock:u --stack-copy bpf -o by_bpf.folded -- %s >/dev/null &&\n"
		"chains <by_bpf.folded | grep -xFf heaviest || { cat heaviest by_bpf.folded; exit 1; }",
		command);
	cr_expect_eq(outcome.status, 0, "BPF does not give the first of these:\n%.3000s%s", outcome.out,
		     outcome.err);
}

const char *record_folded(const char *command)
{
	require_perf_events();
	const char *folded =
		run_ok("unspool record -q -e cpu-clock:u --stack-copy dump --call-graph dwarf,65528 "
		       "--stats stats -o - -- %s | tee by_dump",
		       command);
	if (machine_has_bpf())
		expect_the_same_from_bpf(command);
	return folded;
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

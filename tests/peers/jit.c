// Real JITs: their code is named with no inject step, and walked through to the native frames above it.
#include "common/base/memory.h"
#include "tests/support/chains.h"
#include "tests/support/shell.h"

// The runtime's process takes the shell's pid, by which its perf map is removed afterwards.
static const char *record_runtime(const char *command)
{
	require_perf_events();
	return run_ok(
		"cp $SOURCE/tests/fixtures/processes/hot.js .; trap 'rm -f /tmp/perf-$(cat pid).map' EXIT;"
		"unspool record -q -e cpu-clock:u -F 499 -o out.folded -- sh -c 'echo $$ >pid; exec %s' >/dev/null &&"
		"cat out.folded",
		command);
}

// A sample in a function's prologue or epilogue misses its caller's frame pointer.
static void expect_nearly_all(const char *folded, const char *leaf, const char *whole_stack)
{
	double samples = folded_count(folded, leaf);
	cr_expect_geq(samples, 30);
	cr_expect_geq(folded_count(folded, whole_stack), 0.97 * samples, "%s", folded);
	cr_expect_leq(folded_count(folded, "\\[jit\\]\\+0x"), 0.02 * samples, "%s", folded);
}

static void expect_node_stacks(const char *option)
{
	require_command("node");
	const char *folded = record_runtime(
		text_of("node --no-turbo-inlining --interpreted-frames-native-stack %s hot.js", option));
	expect_nearly_all(folded, "\\*inner [^;]*$",
			  "^[^;]*;_start;.*;node::Start;.*outer [^;]*hot.js[^;]*;[^;]*\\*inner [^;]*$");
}

Test(jit, node_is_named_from_its_perf_map)
{
	expect_node_stacks("--perf-basic-prof");
}

Test(jit, node_is_named_from_its_jitdump)
{
	expect_node_stacks("--perf-prof");
}

Test(jit, java_is_named_from_the_map_that_it_writes_on_exit)
{
	require_command("javac");
	run_ok("javac -d . $SOURCE/tests/fixtures/processes/Hot.java");
	const char *folded = record_runtime(
		"java -XX:+PreserveFramePointer -XX:-Inline -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot");
	expect_nearly_all(
		folded, "Hot.inner\\(int\\)$",
		"^[^;]*;[^[]*start_thread;.*;(Interpreter|[^;]*Hot.main[^;]*);(Interpreter|int Hot.outer\\(int\\));int Hot.inner\\(int\\)$");
}

Test(jit, node_is_walked_by_its_unwinding_records)
{
	expect_node_stacks("--perf-prof --perf-prof-unwinding-info");
}

Test(jit, the_files_that_perf_inject_writes_are_no_roots)
{
	require_command("perf");
	require_command("gcc");
	require_perf_events();
	if (strcmp(run_ok("uname -m"), "x86_64\n") != 0)
		skip_test("the generated code is for x86-64");
	const char *folded = run_ok(
		"gcc -O2 $SOURCE/tests/fixtures/processes/generator.c -o generator; export HOME=$PWD;"
		"perf record -q -k monotonic -e cpu-clock:u --user-callchains --call-graph dwarf -o plain.data ./generator monotonic &&"
		"perf inject --jit -i plain.data -o injected.data && rm jit-*.dump && unspool convert -q -i injected.data -o -");
	expect_chain(folded, "in_second", TO_MAIN "run;second;");
}

Test(jit, node_is_walked_after_perf_inject_too)
{
	require_command("perf");
	require_command("node");
	require_perf_events();
	const char *folded = run_ok(
		"cp $SOURCE/tests/fixtures/processes/hot.js .; export HOME=$PWD;"
		"perf record -q -k monotonic -e cpu-clock:u -F 499 --call-graph dwarf,32768 -o plain.data node --no-turbo-inlining --perf-prof hot.js >out &&"
		"perf inject --jit -i plain.data -o injected.data && unspool convert -q -i injected.data -o -");
	expect_nearly_all(folded, "\\*inner [^;]*$", "^[^;]*;_start;.*;node::Start;.*\\*inner [^;]*$");
}

// 3.12's trampolines keep no frame pointer. PYTHONS lists interpreters besides the one on PATH.
Test(jit, pythons_trampolines_are_walked_and_named_also_after_a_fork)
{
	require_perf_events();
	SCOPED_FREE char *pythons = xasprintf("python3 %s", getenv("PYTHONS") ?: "");
	size_t tried = 0;
	for (char *rest = pythons, *python; (python = strtok_r(rest, " ", &rest));) {
		const char *modes[] = { "perf", "perf_jit" };
		for (size_t i = 0; i < COUNT_OF(modes); i++) {
			if (run("%s -S -c 'import sys; sys.exit(sys.version_info < (3, %zu))'", python,
				12 + i)
				    .status)
				continue;
			const char *folded = run_ok(
				"trap 'for pid in $(cat pid child); do rm -f /tmp/perf-$pid.map /tmp/jit-$pid.dump; done' EXIT;"
				"unspool-capture -q -e cpu-clock:u --call-graph dwarf,16384 -o raw -- sh -c 'echo $$ >pid; exec %s -S -X %s $SOURCE/tests/fixtures/processes/hot.py' &&"
				"unspool convert -q -i raw -o -",
				python, modes[i]);
			double whole =
				folded_count(folded, "^[^;]*;_start;.*py::outer:.*py::middle:.*py::inner:");
			cr_expect(whole > 300 && whole >= 0.99 * folded_count(folded, "py::inner:"),
				  "%s -X %s: %.3000s", python, modes[i], folded);
			tried++;
		}
	}
	if (!tried)
		skip_test("neither python3 nor any in PYTHONS is Python 3.12 or later");
}

// Real JITs: their code is named with no inject step, and walked through to the native frames above it.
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

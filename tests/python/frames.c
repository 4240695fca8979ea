// Python frames, with the system's CPython. tests/peers/python.c tries the other versions.
#include "tests/support/python.h"
#include "tests/support/shell.h"

#define CALLS "-e syscalls:sys_enter_getppid"
#define FIXTURE(name) SYSTEM_PYTHON " $SOURCE/tests/fixtures/python/" name
#define EVAL "_PyEval_EvalFrameDefault;"
#define NATIVE "([^;p][^;]*;|p[^y][^;]*;|py[^:][^;]*;)*"

TestSuite(python, .init = require_python);

Test(python, every_stack_and_line_is_the_one_that_cpython_gives)
{
	expect_known_python_stacks(SYSTEM_PYTHON, "");
}

Test(python, our_offsets_are_those_of_its_headers)
{
	expect_layout_of_headers(SYSTEM_PYTHON);
}

Test(python, a_callback_from_c_stands_in_its_true_place_in_every_form_of_the_stream)
{
	run_ok("unspool-capture " CALLS " -o raw -- " FIXTURE("known.py callback"));
	const char *folded = run_ok("unspool convert -q raw -o p.data -o -");
	cr_expect_eq(folded_count(folded,
				  "^python3;_start;" NATIVE EVAL "py::<module>;py::callback;" NATIVE EVAL
				  "py::key;py::mark;" NATIVE "[_A-Z]*getppid$"),
		     1, "%s", folded);
	expect_text(run_ok("unspool convert -q p.data -o -"), folded);
}

Test(python, timed_samples_have_the_known_chain)
{
	const char *folded = run_ok("unspool record -q -e cpu-clock -F 2000 -o p.folded -- " FIXTURE(
		"busy.py 40") " >out; cat p.folded");
	double all = folded_count(folded, "py::weigh;");
	cr_expect_gt(all, 0);
	cr_expect_geq(folded_count(folded, "^python3;_start;" NATIVE
					   "py::<module>;py::main;py::sort_words;" NATIVE EVAL "py::weigh;"),
		      0.99 * all);
	cr_expect_leq(folded_count(folded, "unreadable"), 0.01 * folded_count(folded, "."));
}

#define START_SERVICE                                                                     \
	"printf 'import os, time\\ndef serve():\\n  time.sleep(0.01)\\n  os.getppid()\\n" \
	"open(\"started\", \"w\")\\nwhile True: serve()\\n' >service.py\n" SYSTEM_PYTHON  \
	" service.py & trap \"kill $!\" EXIT\n"                                           \
	"until test -e started; do sleep 0.01; done\n"

Test(python, a_running_process_shows_its_waits_under_the_line_that_waits)
{
	run_ok(START_SERVICE "unspool record -q -p $! --off-cpu --duration 0.3s -o all.unspool && "
			     "unspool convert -q all.unspool --event off-cpu -o p.unspool");
	expect_contains(python_stacks("p.unspool"), "py::<module>:6;py::serve:3\n");
}

Test(python, a_deadlock_is_found_afterwards_with_its_lines)
{
	expect_hung_python_stacks(SYSTEM_PYTHON);
}

Test(python, a_system_wide_recording_has_them_too)
{
	const char *folded = run_ok(START_SERVICE "unspool record -q -a " CALLS
						  " --filter \"common_pid == $!\" --duration 0.3s -o -");
	cr_expect_gt(folded_count(folded, "."), 0);
	cr_expect_eq(folded_count(folded, ";py::<module>;py::serve;"), folded_count(folded, "."), "%s",
		     folded);
}

Test(python, a_container_has_its_own_ids_and_files)
{
	run_ok("mkdir private");
	expect_known_python_stacks(
		"unshare --pid --mount --fork sh -c 'mount -t tmpfs none private && cp " SYSTEM_PYTHON
		" private && PYTHONHOME=/usr exec private/python3 \"$@\"' -",
		"threads fork");
}

Test(python, rotated_files_each_have_the_names)
{
	run_ok(START_SERVICE "unspool record -q -p $! " CALLS " --duration 2.2s --rotate 1s -o p.data");
	expect_contains(run_ok("unspool convert -q $(ls p*.data | sed -n 2p) -o -"), ";py::serve;");
}

Test(python, endless_recursion_is_marked_as_truncated)
{
	const char *folded = run_ok(
		"unspool record -q " CALLS " -o - -- " SYSTEM_PYTHON " -c 'import os, sys\n"
		"sys.setrecursionlimit(9000)\ndef f(n): return f(n - 1) if n else os.getppid()\nf(5000)'");
	cr_expect_eq(folded_count(folded, "^python3;py::\\[truncated\\];_start;" NATIVE EVAL
					  "(py::f;)+" NATIVE "[_A-Z]*getppid$"),
		     1);
}

Test(python, damaged_frames_are_marked_and_counted_and_a_loop_ends)
{
	struct outcome outcome = run("unspool record " CALLS " -o - -- " FIXTURE("damage.py"));
	cr_expect_eq(folded_count(outcome.out, "py::\\[unreadable\\];py::nameless_callee;"), 1, "%.2000s",
		     outcome.out);
	cr_expect_eq(
		folded_count(outcome.out, "^python3;py::\\[unreadable\\];_start;" NATIVE "[_A-Z]*getppid$"),
		1);
	cr_expect_eq(folded_count(outcome.out, "^python3;py::\\[truncated\\];"), 1);
	expect_contains(outcome.err, "[python]: the interpreter's memory");
}

Test(python, no_python_leaves_the_native_stacks_and_says_nothing)
{
	struct outcome outcome = run("unspool record -q --no-python " CALLS
				     " -o p.folded -- " FIXTURE("known.py callback") " >out; cat p.folded");
	expect_contains(outcome.out, EVAL);
	expect_lacks(outcome.out, "py::");
	expect_text(outcome.err, "");
}

Test(python, without_bpf_one_line_says_why_there_are_no_frames)
{
	struct outcome outcome =
		run("setpriv --bounding-set -sys_admin,-bpf unspool record -q -o p.folded -- sh -c '" FIXTURE(
			"busy.py 5") "; " FIXTURE("busy.py 1") "' 2>&1 >out | grep Python");
	cr_expect_eq(count_lines(outcome.out), 1, "%s", outcome.out);
	expect_contains(outcome.out, "CAP_BPF");
}

Test(python, so_does_one_for_a_version_that_is_not_known)
{
	struct outcome outcome = run(
		"echo 'long _PyRuntime[200] = { 1 }, PyCode_Type, Py_Version = 0x036300f0; int usleep(unsigned); "
		"int main(void) { return usleep(300000); }' | gcc -rdynamic -x c - -o python3.99 && "
		"unspool record -q -o p.folded -- ./python3.99");
	expect_contains(outcome.err, "python3.99: it is version 3.99");
}

// Python frames, with the system's CPython. tests/peers/python.c tries the other versions.
#include "tests/support/python.h"
#include "tests/support/shell.h"

#define CALLS "-e syscalls:sys_enter_getppid"
#define FIXTURE(name) SYSTEM_PYTHON " $SOURCE/tests/fixtures/python/" name

TestSuite(python, .init = require_python);

Test(python, every_stack_and_line_is_the_one_that_cpython_gives)
{
	expect_known_python_stacks(SYSTEM_PYTHON, "", "");
}

Test(python, our_offsets_are_those_of_its_headers)
{
	expect_layout_of_headers(SYSTEM_PYTHON);
}

Test(python, a_callback_from_c_stands_in_its_true_place_in_every_form_of_the_stream)
{
	expect_python_callback_in_place(SYSTEM_PYTHON);
}

Test(python, timed_samples_have_the_known_chains_and_lines)
{
	expect_timed_python_stacks(SYSTEM_PYTHON);
}

// The file is deleted too, so only what was read at the sample can give the names. A crowded machine now and
// then keeps capture from running for all of that time, hence the further tries.
Test(python, every_output_has_the_names_of_a_process_that_lived_50_ms)
{
	run_ok("printf 'import posix, time\\ndef brief():\\n  time.sleep(0.04)\\n  posix.getppid()\\nbrief()\\n' >brief.py\n"
	       "until grep -qs py::brief raw; do unspool-capture " CALLS " -o raw -- " SYSTEM_PYTHON
	       " -IS brief.py || exit; done\n"
	       "rm brief.py && unspool convert -q raw -o p.unspool -o p.pb.gz -o p.pftrace -o p.txt");
	expect_text(python_stacks("p.unspool"), "py::<module>:5;py::brief:4\n");
	expect_contains(run_ok("unspool report p.unspool --frames python --by line"), "brief.py:4");
	expect_contains(run_ok("cat p.txt"), " py::brief");
	expect_text(
		run_ok("for file in p.pb.gz p.pftrace; do zcat -f $file | grep -aoE 'py::brief|/brief[.]py' | sort -u; done"),
		"/brief.py\npy::brief\n/brief.py\npy::brief\n");
	expect_text(run_ok("unspool convert -q p.unspool --frames python"),
		    "python3;py::<module>;py::brief 1\n");
	expect_lacks(run_ok("unspool convert -q p.unspool --frames native"), "py::");
}

Test(python, waits_for_a_socket_and_for_the_gil_show_under_the_lines_that_wait)
{
	run_ok(AWAIT_NOTICE
	       " | unspool record -q --off-cpu --event off-cpu -o all.unspool -- " FIXTURE("waits.py"));
	run_ok("unspool convert -q all.unspool --focus 'sys_recv' -o socket.unspool &&\n"
	       "unspool convert -q all.unspool --focus pthread_cond_timedwait -o gil.unspool");
	expect_contains(python_stacks("socket.unspool"), ";py::listen:12\n");
	expect_contains(python_stacks("gil.unspool"), ";py::take_turns:19\n");
	expect_contains(run_ok("unspool report socket.unspool --waits"), "recv < py::listen < ");
	expect_contains(run_ok("unspool report gil.unspool --waits -n 9999"), " in py::");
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
		"threads fork", "private/python3");
}

Test(python, rotated_files_each_have_the_names)
{
	run_ok(START_SERVICE "unspool record -q -p $! " CALLS " --duration 2.2s --rotate 1s -o p.data");
	expect_contains(run_ok("unspool convert -q $(ls p*.data | sed -n 2p) -o -"), ";py::serve;");
}

Test(python, endless_recursion_is_marked_as_truncated)
{
	const char *folded = run_ok(
		AWAIT_NOTICE
		" | unspool record -q " CALLS " -o - -- " SYSTEM_PYTHON
		" -c 'import os, sys; sys.stdin.read()\n"
		"sys.setrecursionlimit(9000)\ndef f(n): return f(n - 1) if n else os.getppid()\nf(5000)'");
	cr_expect_eq(folded_count(folded, "^python3;py::\\[truncated\\];_start;" NATIVE EVAL
					  "(py::f;)+" NATIVE "[_A-Z]*getppid$"),
		     1);
}

Test(python, damaged_frames_are_marked_and_counted_and_a_loop_ends)
{
	struct outcome outcome =
		run(AWAIT_NOTICE " | unspool record " CALLS " -o - -- " FIXTURE("damage.py"));
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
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
	expect_contains(outcome.out, ";_PyEval_EvalFrameDefault;");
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
	run_ok("echo 'long _PyRuntime[200] = { 1 }, PyCode_Type, Py_Version = 0x036300f0; int getchar(void); "
	       "int main(void) { getchar(); }' | gcc -rdynamic -x c - -o python3.99 && "
	       "until test -s said; do sleep 0.01; done | unspool record -q -o p.folded -- ./python3.99 2>said");
	expect_contains(scratch_read("said", NULL), "python3.99: it is version 3.99");
}

Test(python, and_one_for_frame_pointers)
{
	expect_contains(run("unspool record -q --call-graph fp -o p.folded -- " FIXTURE("busy.py 1")).err,
			"they need --call-graph dwarf");
}

Test(python, a_subinterpreter_stands_inside_the_frames_that_entered_it)
{
	expect_nested_interpreters(SYSTEM_PYTHON);
}

#include "tests/support/python.h"

#include "capture/bpf/python/python.h"
#include "common/base/text.h"
#include "common/profile/profile.h"
#include "tests/support/bpf.h"
#include "tests/support/shell.h"

void require_python(void)
{
	require_bpf();
	if (run(SYSTEM_PYTHON " -c 'import sys; sys.exit(sys.version_info < (3, 11))'").status)
		skip_test("the system's Python is older than 3.11");
}

static void append_python_frames(const struct tables *tables, uint32_t node, struct buffer *out)
{
	if (!node)
		return;
	append_python_frames(tables, tables->nodes.items[node].caller, out);
	const struct line_row *line =
		&tables->lines.items[tables->locations.items[tables->nodes.items[node].location].first_line];
	if (starts_with(tables_text(tables, line->name), "py::"))
		buffer_printf(out, "%s:%u;", tables_text(tables, line->name), line->line);
}

const char *python_stacks(const char *file)
{
	struct profile profile = { 0 };
	struct error err;
	cr_assert(profile_open(&profile, &(struct endpoint){ scratch_path(file), -1 }, &err), "%s",
		  err.message);
	SCOPED_BUFFER struct buffer text = { 0 };
	for (struct item item; profile_await(&profile, &item);) {
		size_t before = text.size;
		if (item.kind == ITEM_SAMPLE)
			append_python_frames(&profile.tables, item.sample.stack.node, &text);
		if (text.size > before)
			text.bytes[text.size - 1] = '\n';
	}
	profile_deinit(&profile);
	return text_of("%s", buffer_text(&text));
}

// Compares p.unspool with what the program printed into the file "truth".
static void expect_true_stacks(const char *python)
{
	const char *found = python_stacks("p.unspool");
	scratch_write("found", found, strlen(found));
	struct outcome difference = run("test -s truth && diff <(sort truth) <(sort found) | cut -c -300");
	cr_expect_eq(difference.status, 0, "%s:\n%.3000s", python, difference.out);
	cr_expect_eq(run_number("jq '.samples - .stack_ends.root' stats"), 0, "%s", python);
}

void expect_known_python_stacks(const char *python, const char *scenes, const char *private_file)
{
	run_ok(AWAIT_NOTICE
	       " %s | unspool record -q -e syscalls:sys_enter_getppid --stats stats -o p.unspool -- "
	       "%s $SOURCE/tests/fixtures/python/known.py %s >truth",
	       private_file, python, scenes);
	expect_true_stacks(python);
}

void expect_python_callback_in_place(const char *python)
{
	run_ok(AWAIT_NOTICE " | unspool-capture -e syscalls:sys_enter_getppid -o raw -- "
			    "%s $SOURCE/tests/fixtures/python/known.py callback",
	       python);
	const char *folded = run_ok("unspool convert -q raw -o p.data -o -");
	cr_expect_eq(folded_count(folded,
				  "^python[^;]*;_start;" NATIVE EVAL "py::<module>;py::callback;" NATIVE EVAL
				  "py::key;py::mark;" NATIVE "[_A-Z]*getppid$"),
		     1, "%s: %s", python, folded);
	expect_text(run_ok("unspool convert -q p.data -o -"), folded);
}

void expect_nested_interpreters(const char *python)
{
	run_ok(AWAIT_NOTICE
	       " | unspool record -q -e syscalls:sys_enter_getppid -o p.unspool -- %s $SOURCE/tests/fixtures/python/nested.py",
	       python);
	const char *found = python_stacks("p.unspool");
	expect_contains(found, ";py::Worker.run:21;py::<module>:6;py::inner:3\npy::<module>:29\n");
	cr_expect_eq(count_lines(found), 2, "%s", found);
}

// A function that has only just been entered is at the line of its def.
#define IN_COUNT "(;py::count:([6-9]|10))?"
#define IN_WEIGH ";py::weigh:(13|14" IN_COUNT ")"
#define IN_SORT "(;py::sort_words:(17|18(;py::sort_words.<locals>.<genexpr>:18|" IN_WEIGH ")?))?"
#define IN_JOIN "(;py::join_words:(21|22(;py::join_words.<locals>.<listcomp>:22)?))?"
#define BUSY_CHAINS "^py::<module>:33;py::main:(26|27" IN_COUNT "|28" IN_SORT "|29" IN_JOIN ")$"

// The recording is timed by the program's CPU time, in ticks of 10 ms.
void expect_timed_python_stacks(const char *python)
{
	run_ok("set -e; %s -IS $SOURCE/tests/fixtures/python/busy.py 100000 & pid=$!; trap 'kill $pid' EXIT\n"
	       "echo 'ticks() { cut -d \" \" -f 14 /proc/'$pid'/stat; }; end=$(($(ticks) + $1))\n"
	       "while (($(ticks) < end)); do sleep 0.05; done' >await_ticks; bash await_ticks 10\n"
	       "unspool record -q -e cpu-clock -F 4000 -p $pid --stats stats -o p.unspool -- bash await_ticks 25",
	       python);
	const char *found = python_stacks("p.unspool");
	scratch_write("found", found, strlen(found));
	double all = run_number("jq .samples stats"),
	       exact = run_number("grep -cE '" BUSY_CHAINS "' found || true");
	cr_expect(all > 100 && exact >= 0.99 * all, "%s: %g of %g, but not:\n%.2000s", python, exact, all,
		  run("grep -vE '" BUSY_CHAINS "' found | sort | uniq -c").out);
	expect_contains(found, ";py::weigh:14;py::count:9\n");
}

// A thread that waits for the GIL wakes every 5 ms, so all are stuck once none has run for longer.
void expect_hung_python_stacks(const char *python)
{
	run_ok("set -e; : >truth; %s $SOURCE/tests/fixtures/python/hung.py >truth & trap \"kill $!\" EXIT\n"
	       "state() { grep -hE 'ctxt|State' /proc/$!/task/*/status; }\n"
	       "until (($(wc -l <truth) == 2)) && [[ $(state) != *running* && $(state) == \"$(sleep 0.05; state)\" ]]; do sleep 0.01; done\n"
	       "unspool record -q --off-cpu -p $! --duration 0.2s --stats stats -o p.unspool",
	       python);
	expect_true_stacks(python);
}

void expect_layout_of_headers(const char *python)
{
	run_ok("gcc -I $SOURCE -I \"$(%s -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')\" "
	       "$SOURCE/tests/fixtures/python/offsets.c -o offsets && ./offsets >layout",
	       python);
	uint32_t minor = (uint32_t)run_number(
		"%s -c 'import ctypes, sys; print(sys.version_info.minor); open(\"runtime\", \"wb\").write("
		"bytes((ctypes.c_char * 1024).in_dll(ctypes.pythonapi, \"_PyRuntime\")))'",
		python);
	size_t size;
	const uint8_t *runtime = (const uint8_t *)scratch_read("runtime", &size);
	struct python_layout ours;
	cr_assert(python_layout_of(minor, runtime, size, &ours), "%s", python);
	cr_expect_arr_eq(&ours, scratch_read("layout", NULL),
			 offsetof(struct python_layout, has_versions) + 1, "%s", python);
}

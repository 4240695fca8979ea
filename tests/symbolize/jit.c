// Names from perf maps and jitdump files.
#include <inttypes.h>

#include "common/base/units.h"
#include "tests/symbolize/rig.h"

#define CODE UINT64_C(0x7f0000000000)
#define SECOND(n) (SYNTH_START_NS + (n)*NS_PER_SECOND)
#define MAP "tmp/perf-5000000.map"

enum { PID = 5000000 }; // No process has it.

static struct synth jit_stream(void)
{
	run_ok("mkdir tmp");
	struct synth s = unwound_stream();
	s.recording.events.items[0].attr.use_clockid = true;
	s.recording.events.items[0].attr.clockid = CLOCK_MONOTONIC;
	synth_mmap(&s, PID, "//anon", CODE);
	return s;
}

Test(perf_map, names_code_and_skips_lines_that_make_no_sense)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	run_ok("printf '%%s\\n' '7f0000000000 30 old' 'rubbish' '7f0000000000 ffffffffffffffff wraps' '7f0000000000 10 '"
	       " '0x7f0000000010 0x10 JS:*new file.js:1' >" MAP "; printf '7f0000000030 10 unfinis' >>" MAP);
	for (uint64_t offset = 0; offset <= 0x30; offset += 0x10)
		synth_sample(&s, .pid = PID, .ip = CODE + offset);
	struct symbolized out = symbolize(&s, "--symfs .");
	expect_text(out.stacks, "old\nJS:*new file.js:1\nold\n[jit]+0x7f0000000030\n");
	expect_text(out.addresses, "7f0000000000\n7f0000000010\n7f0000000020\n7f0000000030\n");
}

Test(perf_map, one_that_does_not_fit_under_the_cap_costs_only_its_later_names)
{
	require_own_allocator();
	SCOPED_SYNTH struct synth s = jit_stream();
	run_ok("seq -f '7f000%%06.0f0 10 name' 0 119999 | sed '1s/name/first/; $s/name/last/' >" MAP);
	synth_mmap(&s, PID, "//anon", CODE + 0x1100000);
	synth_sample(&s, .pid = PID, .ip = CODE);
	synth_sample(&s, .pid = PID, .ip = CODE + 0x1199990);
	expect_text(symbolize(&s, "--symfs .").stacks, "first\nlast\n");
	struct symbolized out = symbolize(&s, "--symfs . --max-memory 100M");
	expect_text(out.stacks, "first\n[jit]+0x7f0001199990\n");
	expect_contains(out.problems, "a quarter of --max-memory");
}

Test(perf_map, code_that_was_overwritten_does_not_count_against_the_cap)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	run_ok("seq -f '7f0000000000 10 name_%%.0f' 120000 >" MAP);
	synth_sample(&s, .pid = PID, .ip = CODE);
	expect_text(symbolize(&s, "--symfs . --max-memory 100M").stacks, "name_120000\n");
}

Test(perf_map, mangled_names_are_made_readable)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	run_ok("printf '%%s\\r\\n' '7f0000000000 10 _ZN5query4scanEv' '7f0000000010 10 Lapp/Grid;area(I)D' >" MAP);
	synth_sample(&s, .pid = PID, .chain = CHAIN(USER, CODE, CODE + 0x11));
	expect_text(symbolize(&s, "--symfs .").stacks, "app.Grid.area(int);query::scan\n");
}

Test(perf_map, a_child_inherits_its_ancestors_names_until_it_execs)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	run_ok("printf '%%s\\n' '7f0000000000 10 inherited' '7f0000000010 10 parents' >" MAP ";"
	       "echo 7f0000000010 10 own >tmp/perf-5000002.map");
	synth_fork(&s, PID, PID + 1, PID + 1);
	synth_fork(&s, PID + 1, PID + 2, PID + 2);
	synth_exit(&s, PID, PID);
	synth_exit(&s, PID + 1, PID + 1);
	s.time = SECOND(5);
	synth_comm(&s, PID + 2, PID + 2, "daemon");
	synth_fork(&s, PID + 2, PID + 3, PID + 3);
	synth_sample(&s, .pid = PID + 2, .chain = CHAIN(USER, CODE + 0x10, CODE + 1));
	synth_exec(&s, PID + 3, "other");
	synth_mmap(&s, PID + 3, "//anon", CODE);
	synth_sample(&s, .pid = PID + 3, .ip = CODE);
	expect_text(symbolize(&s, "--symfs .").stacks, "inherited;own\n[jit]+0x7f0000000000\n");
}

Test(perf_map, a_jvm_without_one_is_told_how_to_write_it)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	synth_mmap(&s, PID, "/opt/jdk/lib/server/libjvm.so", 0x400000);
	synth_sample(&s, .pid = PID, .ip = CODE);
	const char *problems = symbolize(&s, "").problems;
	expect_contains(problems,
			"-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
	expect_contains(problems, "jcmd 5000000 Compiler.perfmap");
}

Test(perf_map, the_kernels_page_for_probed_instructions_needs_none)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	synth_mmap(&s, PID, "[uprobes]", 0x400000);
	synth_sample(&s, .pid = PID, .ip = 0x400080);
	struct symbolized out = symbolize(&s, "");
	expect_text(out.stacks, "[uprobes]\n");
	expect_lacks(out.problems, "perf map");
}

Test(perf_map, without_one_the_problem_names_the_remedy)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	synth_sample(&s, .pid = PID, .ip = CODE);
	expect_contains(symbolize(&s, "").problems,
			"[jit]: generated code with no perf map or jitdump; run node with");
}

Test(perf_map, a_link_or_fifo_in_its_place_is_ignored)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	synth_sample(&s, .pid = PID, .ip = CODE);
	const char *makers[] = { "echo 7f0000000000 10 linked >target; ln -s ../target", "mkfifo" };
	for (size_t i = 0; i < COUNT_OF(makers); i++) {
		run_ok("rm -f " MAP "; %s " MAP, makers[i]);
		struct symbolized out = symbolize(&s, "--symfs .");
		expect_text(out.stacks, "[jit]+0x7f0000000000\n");
		expect_contains(out.problems, "it is not a regular file");
	}
}

static void note_user(struct synth *s, uint32_t uid)
{
	Unspool__Process process = UNSPOOL__PROCESS__INIT;
	process.has_pid = process.has_uid = true;
	process.pid = PID;
	process.uid = uid;
	Note note = UNSPOOL__NOTE__INIT;
	note.body_case = UNSPOOL__NOTE__BODY_PROCESS;
	note.process = &process;
	synth_note(s, &note);
}

Test(perf_map, is_trusted_only_if_the_processs_user_or_root_owns_it)
{
	uint32_t owner = geteuid() ?: 1234;
	SCOPED_SYNTH struct synth s = jit_stream();
	if (run("echo 7f0000000000 10 trusted >" MAP "; chown %u " MAP, owner).status)
		skip_test("a file cannot be given to another user here");
	note_user(&s, owner + 1);
	synth_sample(&s, .pid = PID, .ip = CODE);
	synth_exec(&s, PID, "again");
	note_user(&s, owner);
	synth_mmap(&s, PID, "//anon", CODE);
	synth_sample(&s, .pid = PID, .ip = CODE);
	struct symbolized out = symbolize(&s, "--symfs .");
	expect_text(out.stacks, "[jit]+0x7f0000000000\ntrusted\n");
	expect_contains(out.problems,
			text_of("its owner, uid %u, is neither root nor the process's user", owner));
}

Test(perf_map, is_followed_as_it_grows_or_is_written_afresh)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	s.is_unended = true;
	size_t ends[3];
	for (size_t round = 0; round < COUNT_OF(ends); round++) {
		SCOPED_BUFFER struct buffer so_far = { 0 };
		synth_sample(&s, .pid = PID, .ip = CODE, .time = SECOND(round + 1));
		synth_round(&s);
		synth_encode(&s, &so_far);
		ends[round] = so_far.size;
	}
	s.is_unended = false;
	synth_save_pipe(&s, "in");
	run_ok("await() { until grep -qa $1 out; do sleep 0.01; done; }; : >out;"
	       "{ echo 7f0000000000 10 first >" MAP "; head -c %zu in; await first;"
	       "  echo 7f0000000000 10 appended >>" MAP "; head -c %zu in | tail -c +%zu; await appended;"
	       "  echo 7f0000000000 10 rewritten_and_longer_than_both_of_those >" MAP "; tail -c +%zu in;"
	       "} | unspool-symbolize --symfs . >>out",
	       ends[0], ends[1], ends[0] + 1, ends[1] + 1);
	expect_text(read_symbolized("out").stacks,
		    "first\nappended\nrewritten_and_longer_than_both_of_those\n");
}

static struct buffer dump_start(void)
{
	struct buffer dump = { 0 };
	buffer_append(&dump, (uint32_t[]){ 0x4a695444, 1, 40, 62, 0, PID, 0, 0, 0, 0 }, 40);
	return dump;
}

// The body is some numbers, then a string.
static void dump_record(struct buffer *dump, uint32_t type, uint64_t time, struct chain numbers,
			const char *text)
{
	buffer_append_u32(dump, type);
	buffer_append_u32(dump, (uint32_t)(16 + 8 * numbers.depth + strlen(text) + 1));
	buffer_append_u64(dump, time);
	buffer_append(dump, numbers.entries, 8 * numbers.depth);
	buffer_append(dump, text, strlen(text) + 1);
}

static void dump_load(struct buffer *dump, uint64_t time, uint64_t start, const char *name)
{
	dump_record(dump, 0, time, CHAIN(0, start, start, 0x20, 0), name);
}

static void map_dump(struct synth *s, const struct buffer *dump)
{
	scratch_write("jit-5000000.dump", dump->bytes, dump->size);
	synth_mmap(s, PID, scratch_path("jit-5000000.dump"), 0x10000);
}

Test(jitdump, reused_and_moved_code_has_the_name_of_its_time)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	SCOPED_BUFFER struct buffer dump = dump_start();
	dump_load(&dump, SECOND(1), CODE, "old");
	dump_load(&dump, SECOND(2), CODE, "new");
	dump_record(&dump, 1, SECOND(3), CHAIN(0, CODE + 0x100, CODE, CODE + 0x100, 0x20, 0), "");
	map_dump(&s, &dump);
	for (int second = 0; second <= 3; second++)
		synth_sample(&s, .pid = PID, .chain = CHAIN(USER, CODE + 0x108, CODE + 9),
			     .time = SECOND(second) + 5000);
	expect_text(symbolize(&s, "").stacks, "[jit]+0x7f0000000008;[jit]+0x7f0000000108\n"
					      "old;[jit]+0x7f0000000108\n"
					      "new;[jit]+0x7f0000000108\n"
					      "[jit]+0x7f0000000008;new\n");
}

Test(jitdump, another_clock_is_converted_by_snapshots_or_else_reported)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	s.recording.events.items[0].attr.clockid = CLOCK_BOOTTIME;
	SCOPED_BUFFER struct buffer dump = dump_start();
	dump_load(&dump, 1000, CODE, "old");
	dump_load(&dump, 2000, CODE, "new");
	map_dump(&s, &dump);
	size_t before_sample = s.records.size;
	synth_sample(&s, .pid = PID, .ip = CODE, .time = SECOND(1) + 1500);
	struct symbolized out = symbolize(&s, "");
	expect_text(out.stacks, "new\n");
	expect_contains(out.problems, "record with -k monotonic");

	s.records.size = before_sample;
	Unspool__Clocks clocks = UNSPOOL__CLOCKS__INIT;
	Note note = UNSPOOL__NOTE__INIT;
	note.body_case = UNSPOOL__NOTE__BODY_CLOCKS;
	note.clocks = &clocks;
	note.has_time = clocks.has_monotonic = true;
	note.time = SECOND(1);
	synth_note(&s, &note);
	synth_sample(&s, .pid = PID, .ip = CODE, .time = SECOND(1) + 1500);
	expect_text(symbolize(&s, "").stacks, "old\n");
}

static void note_clocks(struct synth *s, Unspool__Clocks clocks)
{
	Note note = UNSPOOL__NOTE__INIT;
	note.body_case = UNSPOOL__NOTE__BODY_CLOCKS;
	note.clocks = &clocks;
	note.has_time = true;
	note.time = s->time;
	synth_note(s, &note);
}

// Code is loaded one and two seconds after the file is made, by a clock that then stood at `start`.
static struct symbolized name_by_clock(uint64_t start, uint64_t ticks_per_second, bool is_flagged)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	Unspool__Clocks clocks = UNSPOOL__CLOCKS__INIT;
	clocks.has_realtime = clocks.has_boottime = clocks.has_cpu_cycles = clocks.has_cpu_cycles_per_second =
		true;
	clocks.realtime = 1700000000 * NS_PER_SECOND;
	clocks.boottime = SECOND(4);
	clocks.cpu_cycles = 77;
	clocks.cpu_cycles_per_second = 3 * NS_PER_SECOND;
	note_clocks(&s, clocks);
	SCOPED_BUFFER struct buffer dump = dump_start();
	memcpy(dump.bytes + 24, (uint64_t[]){ start, is_flagged }, 16);
	dump_load(&dump, start + ticks_per_second, CODE, "old");
	dump_load(&dump, start + 2 * ticks_per_second, CODE, "new");
	map_dump(&s, &dump);
	for (int second = 1; second <= 2; second++)
		synth_sample(&s, .pid = PID, .ip = CODE, .time = SECOND(second) + NS_PER_MS);
	struct symbolized out = symbolize(&s, "");
	run_ok("rmdir tmp");
	return out;
}

Test(jitdump, its_own_clock_is_told_from_its_stamps)
{
	expect_text(name_by_clock(1700000000 * NS_PER_SECOND, NS_PER_SECOND, false).stacks, "old\nnew\n");
	expect_text(name_by_clock(SECOND(4), NS_PER_SECOND, false).stacks, "old\nnew\n");
	expect_text(name_by_clock(77, 3 * NS_PER_SECOND, true).stacks, "old\nnew\n");
	struct symbolized unknown = name_by_clock(SECOND(5000), NS_PER_SECOND, false);
	expect_text(unknown.stacks, "new\nnew\n");
	expect_contains(unknown.problems, "the newest names are used");
}

static void dump_load_by(struct buffer *dump, uint32_t pid, uint64_t time, uint64_t start, const char *name)
{
	dump_record(dump, 0, time, CHAIN(pid, start, start, 0x20, 0), name);
}

Test(jitdump, a_child_has_the_code_of_its_fork_and_what_it_adds_to_the_same_file)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	SCOPED_BUFFER struct buffer dump = dump_start();
	SCOPED_BUFFER struct buffer header = dump_start();
	dump_load_by(&dump, PID, SECOND(1), CODE, "inherited");
	buffer_append(&dump, header.bytes, header.size); // As when both flush the same buffer.
	dump_load_by(&dump, PID, SECOND(3), CODE, "replacement");
	dump_load_by(&dump, PID, SECOND(3), CODE + 0x100, "parents");
	dump_load_by(&dump, PID + 1, SECOND(3), CODE + 0x100, "childs");
	map_dump(&s, &dump);
	s.time = SECOND(2);
	synth_fork(&s, PID, PID + 1, PID + 1);
	s.time = SECOND(4);
	for (uint32_t pid = PID; pid <= PID + 1; pid++)
		synth_sample(&s, .pid = pid, .chain = CHAIN(USER, CODE + 0x100, CODE + 1));
	expect_text(symbolize(&s, "").stacks, "replacement;parents\ninherited;childs\n");
}

Test(jitdump, a_second_one_does_not_take_the_names_of_the_first_away)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	SCOPED_BUFFER struct buffer one = dump_start();
	SCOPED_BUFFER struct buffer other = dump_start();
	dump_load(&one, 1, CODE, "script");
	dump_load(&other, 1, CODE + 0x100, "query");
	map_dump(&s, &one);
	scratch_write("tmp/jit-5000000.dump", other.bytes, other.size);
	synth_mmap(&s, PID, scratch_path("tmp/jit-5000000.dump"), 0x20000);
	synth_sample(&s, .pid = PID, .chain = CHAIN(USER, CODE + 0x100, CODE + 1));
	expect_text(symbolize(&s, "").stacks, "script;query\n");
}

Test(jitdump, gives_files_and_lines)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	SCOPED_BUFFER struct buffer dump = dump_start();
	// The first file name, padded to a number's width, is "long.js".
	dump_record(&dump, 2, 1, CHAIN(CODE, 2, CODE + 4, 7, 0x736a2e676e6f6c, CODE + 0x10, 9), "\xff");
	dump_load(&dump, 1, CODE, "lined");
	map_dump(&s, &dump);
	for (uint64_t offset = 0; offset <= 0x10; offset += 8)
		synth_sample(&s, .pid = PID, .ip = CODE + offset);
	expect_text(symbolize(&s, "").leaves, ":0\nlong.js:7\nlong.js:9\n");
}

Test(jitdump, damage_costs_only_the_code_behind_it)
{
	SCOPED_SYNTH struct synth s = jit_stream();
	SCOPED_BUFFER struct buffer dump = dump_start();
	dump_load(&dump, 1, CODE, "before");
	size_t damage = dump.size;
	dump_load(&dump, 1, CODE + 0x100, "after");
	dump.bytes[damage + 4] = 3; // Its size.
	map_dump(&s, &dump);
	synth_sample(&s, .pid = PID, .chain = CHAIN(USER, CODE + 0x100, CODE + 1));
	struct symbolized out = symbolize(&s, "");
	expect_text(out.stacks, "before;[jit]+0x7f0000000100\n");
	expect_contains(out.problems, text_of("the file is damaged at byte %zu", damage));
}

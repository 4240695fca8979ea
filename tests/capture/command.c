// Running a command: what it inherits, what is recorded of it, and how the recording ends.
#include <signal.h>
#include <sys/stat.h>

#include "common/base/units.h"
#include "tests/capture/captured.h"

TestSuite(command, .init = require_perf_events);

Test(command, the_stream_is_private_and_has_dumps_without_stale_bytes)
{
	const struct captured *c =
		capture("-e page-faults:u -c 1 --call-graph dwarf,32K -- ./acts faults=20");
	struct stat status;
	cr_expect(stat(scratch_path("raw"), &status) == 0 && (status.st_mode & 0777) == 0600);
	cr_expect_eq(c->recording.kind, STREAM_RAW);
	cr_expect_geq(c->samples.count, 20);
	ARRAY_EACH (sample, &c->samples)
		cr_assert_eq(load_u64(sample->user.ranges->bytes - 8),
			     MAX(ALIGN_UP(sample->user.ranges->size, 8), 8), "the size field");
	cr_expect_not_null(mapping_of(c, "/acts"));
}

Test(command, a_file_that_the_shell_opened_is_made_private_too)
{
	expect_text(run_ok("umask 022; unspool-capture -- true >raw && stat -c %%a raw"), "600\n");
}

Test(command, notes_give_the_vdso_the_span_and_the_command_line)
{
	const struct captured *c = capture("-k boottime -e cpu-clock -- ./acts spin=20");
	static const char command_line[] = "./acts\0spin=20";
	const Note *first_clocks = NULL, *last_clocks = NULL;
	size_t images = 0, processes = 0;
	ARRAY_EACH (item, &c->notes) {
		const Note *note = *item;
		if (note->body_case == UNSPOOL__NOTE__BODY_CLOCKS) {
			first_clocks = first_clocks ? first_clocks : note;
			last_clocks = note;
			cr_expect_lt(note->clocks->boottime - note->time, NS_PER_SECOND);
		} else if (note->body_case == UNSPOOL__NOTE__BODY_MODULE_IMAGE) {
			images += !memcmp(note->module_image->image.data, "\177ELF", 4);
		} else if (note->body_case == UNSPOOL__NOTE__BODY_PROCESS) {
			ProtobufCBinaryData text = note->process->command_line;
			processes += text.len == sizeof(command_line) &&
				     !memcmp(text.data, command_line, text.len);
		}
	}
	cr_expect(images == 1 && processes == 1, "%zu images, %zu processes", images, processes);
	cr_expect_eq(event_named(c, "cpu-clock")->attr.clockid, CLOCK_BOOTTIME);
	cr_assert_gt(c->samples.count, 0);
	ARRAY_EACH (sample, &c->samples)
		cr_assert(first_clocks && first_clocks->time <= sample->time &&
			  sample->time <= last_clocks->time);
}

Test(command, a_fixed_period_does_not_sample_every_fault)
{
	const struct captured *c = capture("-e page-faults -c 100 --call-graph none -- ./acts faults=2000");
	cr_expect(c->samples.count >= 10 && c->samples.count <= 30, "%zu samples", c->samples.count);
	ARRAY_EACH (sample, &c->samples)
		cr_assert(sample->period == 100 && !sample->stack.depth && !sample->user.range_count);
}

Test(command, it_inherits_nothing_of_captures_own_state)
{
	static const char report[] =
		"sh -c 'grep -E \"^Sig(Blk|Ign)\" /proc/self/status; ulimit -n; ulimit -l; "
		"nice; cut -d\" \" -f41 /proc/self/stat; ls /proc/self/fd'";
	const char *alone = run_ok("ulimit -Sn 200 -Sl 64; %s", report);
	cr_expect_str_eq(run_ok("ulimit -Sn 200 -Sl 64; unspool-capture -o raw -- %s", report), alone);
}

Test(command, its_output_moves_aside_only_for_the_stream)
{
	cr_expect_str_eq(capture_by("unspool-capture -- echo hello >raw")->outcome.err, "hello\n");
	cr_expect_str_eq(capture("-- echo hello")->outcome.out, "hello\n");
}

Test(command, its_status_is_passed_on)
{
	cr_expect_eq(capture_by("unspool-capture -o raw -- sh -c 'exit 7'")->outcome.status, 7);
	cr_expect_eq(capture_by("unspool-capture -o raw -- sh -c 'kill -USR1 $$'")->outcome.status,
		     128 + SIGUSR1);
}

Test(command, a_stopped_one_is_ended_with_the_recording)
{
	const struct captured *c = capture_by(
		"unspool-capture -o raw -- sh -c 'trap \"touch ended; exit 9\" TERM; echo $$ >pid; kill -STOP $$' &\n"
		"until grep -qs ') T' /proc/$(cat pid)/stat; do sleep 0.01; done; kill $!; wait $! && await ended");
	cr_expect_eq(c->outcome.status, 0);
}

Test(command, it_is_ended_when_capture_is_killed_even_if_it_ignores_sigterm)
{
	run_ok("mkfifo alive; unspool-capture -o raw -- sh -c 'trap \"\" TERM; echo >&3; exec sleep 600' 3>alive &\n"
	       "exec 4<alive; read -r _ <&4; kill -KILL $!; cat <&4");
}

Test(command, after_a_clean_end_it_may_take_its_time)
{
	run_ok("mkfifo go done; unspool-capture -o raw -- sh -c 'trap \"\" TERM; kill $PPID; read -r _ <go; echo >done' >&- 2>&-\n"
	       "! pgrep -g 0 -x unspool-watch && echo >go && read -r _ <done");
}

Test(command, sampling_starts_after_the_delay_and_lasts_for_the_duration)
{
	const struct captured *c = capture("-D 200 --duration 100ms --call-graph none -- ./acts spin=60000");
	uint64_t start = 0, end = 0;
	ARRAY_EACH (note, &c->notes) {
		start = start ?: (*note)->body_case == UNSPOOL__NOTE__BODY_CLOCKS ? (*note)->time : 0;
		end = MAX(end, (*note)->time);
	}
	cr_expect_geq(end - start, 300 * NS_PER_MS);
	ARRAY_EACH (sample, &c->samples)
		cr_assert_geq(sample->time - start, 200 * NS_PER_MS);
	cr_expect_not_null(mapping_of(c, "/acts"), "mappings are followed during the delay");
}

Test(command, a_full_device_is_an_error_and_a_closed_pipe_is_not)
{
	struct outcome full = run("unspool-capture -o /dev/full -- sleep 60");
	cr_expect_eq(full.status, 1);
	cr_expect_str_eq(full.err, "unspool: cannot write /dev/full: No space left on device\n");
	struct outcome closed = run("unspool-capture -- sleep 60 | head -c 8");
	cr_expect(closed.status == 0 && !*closed.err, "%d %s", closed.status, closed.err);
	cr_expect_str_eq(closed.out, "PERFILE2");
}

Test(command, a_failed_start_gets_one_line_and_writes_nothing)
{
	static const struct {
		const char *arguments, *cause;
		int status;
	} cases[] = {
		{ "-- ./absent", "cannot run ./absent: No such file", 1 },
		{ "", "nothing to record", 2 },
		{ "-e cpu-clok touch ran", "did you mean 'cpu-clock'?", 2 },
		{ "-e cpu-clock --filter 'a == 1' touch ran", "tracepoint", 2 },
		{ "-F 9 -c 9 touch ran", "only one", 2 },
		{ "-C 60000 touch ran", "CPU 60000 is not online", 2 },
		{ "-p 2147483647 touch ran", "there is no process 2147483647", 1 },
		{ "-e cpu-clock/config=999/ touch ran", "cannot record cpu-clock", 1 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome =
			run("echo old >raw; unspool-capture %s 2>/dev/null; unspool-capture -o raw %s",
			    cases[i].arguments, cases[i].arguments);
		cr_expect(outcome.status == cases[i].status && count_lines(outcome.err) == 1 && !*outcome.out,
			  "%s: status %d, %s", cases[i].arguments, outcome.status, outcome.err);
		expect_contains(outcome.err, cases[i].cause);
		cr_expect_str_eq(run_ok("ls; cat raw"), "raw\nold\n");
	}
}

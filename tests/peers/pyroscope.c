// contrib/push-to-pyroscope.sh against a stand-in that has the server's rules and default limits.
#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

#define CPU_TYPE "process_cpu:cpu:nanoseconds:cpu:nanoseconds"

// Runs the command while the stand-in listens. tests/fixtures/pyroscope.py says what that leaves behind.
static struct outcome run_with_server(const char *first_statuses, const char *command)
{
	require_command("curl");
	require_command("python3");
	return run("PATH=$SOURCE/contrib:$PATH python3 \"$SOURCE/tests/fixtures/pyroscope.py\" '%s' env %s",
		   first_statuses, command);
}

// Converts the stream "in" and pushes it. Returns what the server has stored.
static const char *push(const char *mux_options)
{
	run_ok("unspool-mux -q -i in -o p.pb.gz %s", mux_options);
	struct outcome outcome = run_with_server("", "push-to-pyroscope.sh p.pb.gz");
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return scratch_read("stored.txt", NULL);
}

// Returns the server's answer to the file p.pb.gz as it is.
static const char *post_unsplit(void)
{
	return run_with_server(
		       "",
		       "sh -c 'curl -s --data-binary @p.pb.gz \"${PYROSCOPE_URL}ingest?name=a&format=pprof\"'")
		.out;
}

Test(pyroscope, each_event_is_filed_under_a_profile_type_of_its_own_in_its_unit)
{
	static const char expected[] =
		"off_CPU:off_CPU:nanoseconds:off_CPU:nanoseconds shop main;serve;read 30000000\n"
		"off_CPU:off_CPU:nanoseconds:off_CPU:nanoseconds shop work;pack 10000000\n"
		"page_faults:page_faults:count:page_faults:count shop main;serve;parse 600\n"
		"page_faults:page_faults:count:page_faults:count shop work;pack 200\n"
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds node run;hot 10000000\n"
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds shop [incomplete:dump_exhausted];copy 5000000\n"
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds shop main;serve;parse 40000000\n"
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds shop main;serve;read;sys_read 20000000\n"
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds shop work;pack;pack;copy 25000000\n";
	save_shop_profile("in");
	expect_text(push("--weight period"), expected);
	expect_text(push(""), expected);
	expect_text(post_unsplit(), "sample type contains -\n");
	require_command("go");
	expect_contains(run_ok("go tool pprof -top body.1"), "100% of 100ms total");
}

Test(pyroscope, odd_names_of_events_and_functions_are_made_acceptable)
{
	SCOPED_BUFFER struct buffer long_name = { 0 };
	while (long_name.size < 70000)
		buffer_append_text(&long_name, "\xc3\xa9");
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "cpu-migrations:u", PERF_COUNT_SW_CPU_MIGRATIONS);
	stacks_thread(stacks, 1, 1, "caf\xe9");
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("\xed\xa0\x80", buffer_text(&long_name)), .tid = 1 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("move"), .event = 1, .tid = 1 });
	stacks_save(stacks, "in");
	const char *stored = push("");
	expect_contains(
		stored,
		"CPU_migrations_u:CPU_migrations_u:count:CPU_migrations_u:count caf\xef\xbf\xbd move 1\n");
	expect_contains(stored, "\xc3\xa9 1000000\n");
}

// A minute of 128 busy CPUs can have nine times the stacks that the server takes at once; two parts show the
// same.
Test(pyroscope, a_large_machine_arrives_whole_within_the_limits)
{
	enum { SAMPLES = 17000, PROCESSES = 5500 };
	struct stacks *stacks = stacks_create();
	for (uint32_t pid = 1; pid <= PROCESSES; pid++)
		stacks_thread(stacks, pid, pid, text_of(pid <= 128 ? "kworker/%u:1" : "job%u", pid));
	for (uint32_t i = 0; i < SAMPLES; i++)
		stacks_add(stacks,
			   (struct stack_sample){ FRAMES(text_of("f%u", i / 100), text_of("g%u", i % 100)),
						  .tid = 1 + i % PROCESSES });
	stacks_save(stacks, "in");
	push("--weight period");
	expect_text(
		run_ok("awk '{ sum += $NF } END { printf \"%%d ms in %%d stacks\", sum / 1e6, NR }' stored.txt"),
		"17000 ms in 17000 stacks");
	expect_text(run_ok("cut -d' ' -f2 stored.txt | sort -u | grep -v ^job"), "[other]\nkworker\n");
	expect_text(post_unsplit(), "exceeds the samples count limit\n");
}

Test(pyroscope, many_symbols_are_spread_over_parts_that_the_rate_limit_lets_through)
{
	struct stacks *stacks = stacks_create();
	for (int i = 0; i < 600; i++)
		stacks_add(stacks, (struct stack_sample){ FRAMES(text_of("f%04000d", i)), .tid = 1 });
	stacks_save(stacks, "in");
	cr_expect_eq(count_lines(push("")), 600);
	expect_text(run_ok("jq .status requests.json | sort -u"), "200\n");
	expect_contains(post_unsplit(), "resource_exhausted");
}

Test(pyroscope, a_push_is_repeated_until_the_server_takes_it)
{
	save_shop_profile("in");
	run_ok("unspool-mux -q -i in --event cpu-clock -o 'a b.pb.gz'; touch -d @1700000000 'a b.pb.gz'");
	struct outcome outcome = run_with_server(
		"429,422",
		"PYROSCOPE_APP='shop{env=a&b}' PYROSCOPE_TENANT=team push-to-pyroscope.sh 'a b.pb.gz'");
	cr_expect_eq(outcome.status, 0, "%s", outcome.err);
	expect_text(run_ok("jq -c 'del(.status)' requests.json | uniq -c"),
		    "      3 {\"format\":\"pprof\",\"from\":\"1699999940\",\"name\":\"shop{env=a&b}\","
		    "\"spyName\":\"unspool\",\"tenant\":\"team\",\"until\":\"1700000000\"}\n");
	cr_expect_eq(count_lines(scratch_read("stored.txt", NULL)), 5);
}

Test(pyroscope, a_refusal_is_final_and_gives_the_servers_reason)
{
	save_shop_profile("in");
	run_ok("unspool-mux -q -i in -o a.pb.gz");
	struct outcome outcome = run_with_server("", "PYROSCOPE_APP='a b' push-to-pyroscope.sh a.pb.gz");
	cr_expect_eq(outcome.status, 1);
	expect_text(outcome.err, "push-to-pyroscope: cannot push a.pb.gz: invalid application name 422\n");
}

Test(pyroscope, an_empty_profile_sends_nothing_and_a_damaged_one_is_an_error)
{
	stacks_save(stacks_create(), "in");
	expect_text(push(""), "");
	run_ok("echo text | gzip >bad.pb.gz");
	struct outcome outcome = run_with_server("", "push-to-pyroscope.sh bad.pb.gz");
	cr_expect_eq(outcome.status, 1);
	expect_text(outcome.err, "split-for-pyroscope: cannot split bad.pb.gz: it is not a pprof file\n");
}

// The unit's own command line, but for a program of the test's instead of the whole machine.
Test(pyroscope, what_the_systemd_unit_records_is_stored_as_cpu_time)
{
	require_perf_events();
	build_truth();
	const char *command = run_ok(
		"sed -n '/^ExecStart=/,/[^\\\\]$/p' \"$SOURCE/contrib/unspool.service\" | tr -d '\\\\\\n' |"
		"sed 's/^ExecStart=//; s/ -a / -q /; s/%%%%/%%/g'");
	struct outcome outcome = run_with_server("", text_of("%s -- ./truth chain 1.2", command));
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	const char *stored = scratch_read("stored.txt", NULL);
	cr_expect_gt(folded_count(stored, "^" CPU_TYPE " truth .*;spin"), NS_PER_SECOND / 20, "%s", stored);
}

// Running processes, the whole system, and the scope of a config.
#include "tests/capture/captured.h"

TestSuite(targets, .init = require_tracepoints);

#define RECORD_CALLS "unspool-capture -o raw -e " CALLS " --call-graph none "

static size_t samples_of_process(const struct captured *c, uint32_t pid)
{
	size_t count = 0;
	ARRAY_EACH (sample, &c->samples)
		count += sample->pid == pid;
	return count;
}

// Starts the fixture, attaches to it, lets it go on, and waits for capture to see it gone.
static const struct captured *attach(const char *option, const char *before, const char *after)
{
	const struct captured *c =
		capture_by(text_of("rm -f ready go; ./acts %s touch=ready await=go %s &\n"
				   "echo $! >pid; await ready\n" RECORD_CALLS "%s $(cat pid) &\n"
				   "started; touch go; wait $!",
				   before, after, option));
	cr_assert_eq(c->outcome.status, 0, "%s", c->outcome.err);
	return c;
}

Test(targets, a_command_is_followed_into_its_threads_and_children)
{
	cr_expect_eq(samples_of(capture_by(RECORD_CALLS "./acts fork thread calls=100"), CALLS), 400);
}

Test(targets, a_process_means_its_old_and_new_threads_and_a_thread_only_itself)
{
	cr_expect_eq(attach("-p", "thread", "thread calls=100")->samples.count, 400);
	const struct captured *c = attach("-t", "thread", "thread calls=100");
	cr_expect_eq(c->samples.count, 100);
	ARRAY_EACH (sample, &c->samples)
		cr_assert_eq(sample->tid, number_in("pid"));
}

Test(targets, a_process_whose_main_thread_has_exited_is_described_and_sampled)
{
	const struct captured *c = attach("-p", "leave", "calls=100");
	cr_expect_eq(c->samples.count, 100);
	const struct sideband *mapping = mapping_of(c, "/acts");
	cr_assert_not_null(mapping);
	cr_expect(mapping->time == 0 && mapping->pid == number_in("pid"));
	cr_expect_eq(mapping->mmap.inode, (uint64_t)run_number("stat -c %%i acts"));
}

Test(targets, only_the_chosen_cpus_are_sampled)
{
	if (run("taskset -c 0 true && taskset -c 1 true").status)
		skip_test("it needs CPUs 0 and 1");
	const struct captured *c =
		capture_by(RECORD_CALLS "-C 1 sh -c 'taskset -c 0 ./acts calls=10 & echo $! >other; "
					"taskset -c 1 ./acts calls=20 & echo $! >pid; wait'");
	cr_expect_eq(samples_of_process(c, number_in("other")), 0);
	cr_expect_eq(samples_of_process(c, number_in("pid")), 20);
}

Test(targets, only_the_chosen_cgroup_is_sampled)
{
	const char *name = text_of("unspool-test-%d", getpid());
	const char *folder = text_of("$(awk '$3 == \"cgroup2\" { print $2; exit }' /proc/mounts)/%s", name);
	if (run("grep -q cgroup2 /proc/mounts && ! grep -q perf_event /proc/mounts && mkdir %s", folder)
		    .status)
		skip_test("it needs a unified cgroup hierarchy that can be written");
	const struct captured *c =
		capture_by(text_of("export FOLDER=%s; trap 'rmdir $FOLDER' EXIT\n" RECORD_CALLS "-G %s sh -c "
				   "'./acts calls=10; echo $$ >$FOLDER/cgroup.procs; exec ./acts calls=20'",
				   folder, name));
	cr_expect_eq(c->samples.count, 20);
}

Test(targets, a_filter_selects_hits_in_the_kernel)
{
	static const char script[] = "unspool-capture -o raw -e syscalls:sys_enter_madvise --filter '%s' -- "
				     "./acts faults=1 faults=64 faults=64";
	cr_expect_eq(capture_by(text_of(script, "len_in > 200000"))->samples.count, 2);
	struct outcome bad = run(script, "no_such_field == 1");
	cr_expect_eq(bad.status, 2);
	expect_contains(bad.err, "no_such_field == 1");
}

Test(targets, our_own_stages_are_left_out_but_a_command_of_our_name_is_not)
{
	// The sibling starts too late for the filter in the kernel.
	const struct captured *c =
		capture_by("cp acts unspool-sibling; cp acts unspool-command\n" RECORD_CALLS
			   "-a sh -c 'echo $$ >pid; exec ./unspool-command await=go calls=30' &\n"
			   "started; ./unspool-sibling fork calls=20 & echo $! >sibling; wait $!\n"
			   "touch go; wait");
	cr_expect_eq(samples_of_process(c, number_in("sibling")), 0);
	cr_expect_geq(c->tally.filtered, 40);
	cr_expect_geq(samples_of_process(c, number_in("pid")), 30);
}

static const struct captured *capture_in_scope(const char *scope, const char *command)
{
	const char *config = text_of("data_sources { config { name: 'linux.perf' perf_event_config {\n"
				     "timebase { tracepoint { name: '" CALLS "' } }\n"
				     "callstack_sampling { user_frames: UNWIND_SKIP scope { %s } } } } }",
				     scope);
	scratch_write("config", config, strlen(config));
	return capture_by(text_of("cp acts wanted; unspool-capture -o raw --config config -- %s", command));
}

Test(targets, scope_is_judged_at_each_exec_and_holds_for_processes_that_are_gone)
{
	// Capture is stopped until they have all exited. The shell makes a call of its own.
	static const char command[] = "sh -c 'kill -STOP $PPID; ./acts calls=7; env ./wanted fork calls=50; "
				      "kill -CONT $PPID'";
	const struct captured *targeted = capture_in_scope("target_cmdline: 'want*'", command);
	cr_expect_eq(targeted->samples.count, 100);
	const struct captured *excluded = capture_in_scope("exclude_cmdline: '/*/wanted'", command);
	cr_expect_eq(excluded->tally.filtered, 100);
	cr_expect_eq(excluded->samples.count, targeted->tally.filtered);
	cr_expect_geq(excluded->samples.count, 7);
}

Test(targets, scope_knows_a_process_that_is_gone_by_the_link_that_it_names)
{
	run_ok("ln -s acts link");
	const struct captured *targeted = capture_in_scope(
		text_of("target_cmdline: '%s'", scratch_path("link")),
		"sh -c 'kill -STOP $PPID; ./acts calls=7; $PWD/link calls=50; kill -CONT $PPID'");
	cr_expect_eq(targeted->samples.count, 50);
}

Test(targets, scope_goes_by_the_first_argument_of_a_process_that_is_still_there)
{
	// The name is in the stream once capture has read it, and in this form nowhere else.
	static const char command[] =
		"bash -c 'exec -a alias-$((6 * 7)) ./acts await=go calls=10' &\n"
		"until grep -qas alias-42 raw.partial; do sleep 0.01; done; touch go; wait $!";
	cr_expect_eq(capture_in_scope("target_cmdline: 'alias-*'", command)->samples.count, 10);
}

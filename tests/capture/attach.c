// Attaching to services: many threads, children, names and users.
#include "common/system/perf_access.h"
#include "tests/capture/captured.h"

TestSuite(attach, .init = require_tracepoints);

// The filter keeps out whatever else the machine is running, which could otherwise overflow the rings.
#define RECORD_CALLS "unspool-capture -o raw -e " CALLS " --filter 'comm ~ \"acts*\"' --call-graph none "

// "thread" doubles the threads, so there are 128.
#define CROWD "./acts thread thread thread thread thread thread thread"
#define AWAIT_CROWD "echo $! >pid; until [ $(ls /proc/$!/task | wc -l) = 128 ]; do sleep 0.01; done\n"
#define FEW_DESCRIPTORS "ulimit -n $((100 + 8 * $(nproc --all)))"

static size_t processes_sampled(const struct captured *c)
{
	SCOPED(table_deinit) struct table pids = { 0 };
	ARRAY_EACH (sample, &c->samples)
		table_put(&pids, sample->pid);
	return pids.count;
}

Test(attach, many_threads_take_few_descriptors_and_nothing_of_other_processes_is_kept)
{
	const struct captured *c = capture_by("cp acts acts-other; " CROWD " await=go calls=3 &\n" AWAIT_CROWD
					      "(" FEW_DESCRIPTORS "; exec " RECORD_CALLS "-p $(cat pid)) &\n"
					      "started; ./acts-other calls=50; touch go; wait $!");
	cr_expect(!c->outcome.status && !*c->outcome.err, "%s", c->outcome.err);
	cr_expect_eq(c->samples.count, 384);
	cr_expect_eq(c->tally.filtered, 0);
	cr_expect_null(mapping_of(c, "/acts-other"));
	ARRAY_EACH (sideband, &c->sidebands)
		cr_assert(sideband->pid == number_in("pid") || sideband->pid == UINT32_MAX ||
			  sideband->type == PERF_RECORD_KSYMBOL);
}

Test(attach, one_thread_among_many_still_gets_what_its_siblings_map)
{
	const struct captured *c =
		capture_by("cp acts late; " CROWD " await=go map=late calls=3 &\n" AWAIT_CROWD
			   "(" FEW_DESCRIPTORS "; exec " RECORD_CALLS "-t $(cat pid)) &\n"
			   "started; touch go; wait $!");
	cr_expect_eq(c->samples.count, 3);
	size_t by_siblings = 0;
	ARRAY_EACH (sideband, &c->sidebands)
		by_siblings += sideband->type == PERF_RECORD_MMAP && sideband->time &&
			       sideband->tid != sideband->pid && strstr(sideband->mmap.path, "/late");
	cr_expect_eq(by_siblings, 127);
}

Test(attach, an_ordinary_user_is_told_how_many_descriptors_it_takes)
{
	const char *program = capture_as_nobody();
	const char *attach = "gcc -pthread $SOURCE/tests/fixtures/capture/acts.c -o acts; "
			     "setpriv --reuid 65534 --regid 65534 --clear-groups " CROWD
			     " await=never &\n" AWAIT_CROWD "trap \"kill $!\" EXIT; " FEW_DESCRIPTORS;
	struct outcome outcome = run(
		"%s; %s -o raw -m 64K --call-graph none -p $! true; %s -o raw -m 64K --call-graph none -t $! true",
		attach, program, program);
	cr_expect_eq(outcome.status, 0, "%s", outcome.err);
	int cpus = (int)run_number("nproc --all");
	int clocks = perf_can_sample_cycles(0) ? 128 : 0; // One for each thread, to time a PMU's counters.
	expect_contains(outcome.err, text_of("attaching to 128 threads on %d CPUs takes %d descriptors", cpus,
					     32 + 2 * 129 * cpus + clocks));
	expect_contains(outcome.err, "warning: code that the other 127 threads load");
}

static const struct captured *attach_to_family(const char *options, const char *work)
{
	return capture_by(text_of(
		"rm -f ready go; sh -c './acts fork touch=ready await=go %s touch=done await=end; true' &\n"
		"echo $! >pid; await ready\n" RECORD_CALLS "%s &\n"
		"started; touch go; await done; touch end; wait $!",
		work, options));
}

Test(attach, descendants_are_taken_on_request_and_pids_may_come_as_pgrep_prints_them)
{
	const struct captured *c =
		attach_to_family("--descendants -p \"$(cat pid; echo 2147483647)\"", "calls=10");
	cr_expect_eq(c->samples.count, 20);
	cr_expect_eq(processes_sampled(c), 2);
	expect_text(c->outcome.err,
		    "unspool: warning: there is no process 2147483647; recording the others\n");
}

Test(attach, pids_may_come_as_separate_arguments)
{
	const struct captured *c =
		attach_to_family("-p $(pgrep -P $(cat pid); cat pid) 2147483647", "calls=10");
	cr_expect_eq(c->samples.count, 10);
	expect_contains(c->outcome.err, "there is no process 2147483647; recording the others\n");
}

Test(attach, busy_children_that_are_left_out_are_mentioned)
{
	const struct captured *c = capture_by(
		"sh -c './acts touch=ready await=go spin=50 touch=done await=end; true' &\n"
		"await ready; " RECORD_CALLS "-p $! -- ./acts touch=go await=done; touch end; wait");
	expect_contains(c->outcome.err, "add --descendants");
}

Test(attach, a_name_takes_processes_that_run_start_later_or_rename_themselves)
{
	const char *name = text_of("acts-%d", getpid());
	const struct captured *c = capture_by(text_of(
		"name=%s; cp acts $name; ./$name touch=ready await=go calls=1 & first=$!\n"
		"await ready\n" RECORD_CALLS "--name ./$name &\n"
		"started; touch go; wait $first; ./acts calls=1000; ./$name fork calls=10\n"
		"./acts name=$name calls=100 await=seen & renamed=$!\n"
		"until grep -qa calls=100 raw.partial; do sleep 0.01; done; touch seen; wait $renamed; kill %%2; wait",
		name));
	cr_expect_eq(c->samples.count, 121);
	cr_expect_eq(processes_sampled(c), 4);
}

Test(attach, a_user_takes_processes_that_become_theirs)
{
	require_command("setpriv");
	int uid = 2000000000 + getpid();
	const struct captured *c = capture_by(text_of(
		"chmod 777 .; " RECORD_CALLS "-u %d & capture=$!\n"
		"started; ./acts calls=1000; setpriv --reuid %d ./acts calls=77 await=seen &\n"
		"until grep -qa calls=77 raw.partial; do sleep 0.01; done; touch seen; wait $!; kill $capture; wait",
		uid, uid));
	cr_expect_eq(c->samples.count, 77);
}

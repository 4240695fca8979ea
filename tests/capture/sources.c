// Groups, several sources at once, polling, off-CPU events and deferred call chains.
#include "common/perf/tracepoints.h"
#include "tests/capture/captured.h"

TestSuite(sources, .init = require_tracepoints);

#define SOURCE(settings) "data_sources { config { name: 'linux.perf' perf_event_config { " settings " } } }\n"

static const char *with_config(const char *config, const char *command)
{
	scratch_write("config", config, strlen(config));
	return text_of("unspool-capture -o raw --config config -- %s", command);
}

// Counts are per thread and CPU, so this adds up the last value of each.
static uint64_t total_count(const struct captured *c, size_t member)
{
	struct table last = { 0 };
	ARRAY_EACH (sample, &c->samples)
		table_put(&last, key_pair(sample->tid, sample->cpu))->number = sample->counters[member].value;
	uint64_t total = 0;
	TABLE_EACH (entry, &last)
		total += entry->number;
	table_deinit(&last);
	return total;
}

Test(sources, every_member_with_a_rate_triggers_and_each_sample_reads_the_group)
{
	if (!kernel_reads_inherited_groups())
		skip_test("this kernel cannot read inherited groups");
	const struct captured *c =
		capture("-e '{" CALLS ",syscalls:sys_enter_madvise/period=1/,page-faults}' "
			"--call-graph none -- ./acts fork calls=50 faults=1 faults=1");
	cr_expect_eq(samples_of(c, CALLS), 100);
	cr_expect_eq(samples_of(c, "syscalls:sys_enter_madvise"), 4);
	cr_expect_eq(samples_of(c, "page-faults"), 0);
	cr_expect(event_named(c, "page-faults")->role == ROLE_COUNTED &&
		  event_named(c, "page-faults")->leader == 0);
	ARRAY_EACH (sample, &c->samples)
		cr_assert_eq(sample->counter_count, 3);
	cr_expect_eq(total_count(c, 0), 100);
}

Test(sources, the_matches_of_a_wildcard_and_repeated_events_can_be_told_apart)
{
	const struct captured *c =
		capture("-e 'syscalls:*_getppid' -e " CALLS " --call-graph none ./acts calls=9");
	cr_expect_eq(samples_of(c, CALLS), 9);
	cr_expect_eq(samples_of(c, "syscalls:sys_exit_getppid"), 9);
	cr_expect_eq(samples_of(c, CALLS "#2"), 9);
}

Test(sources, a_default_event_that_is_a_clock_gets_the_period_at_which_the_kernel_fires_it)
{
	const struct captured *c = capture("-c 100 --call-graph none -- true");
	const struct event *event = c->recording.events.items;
	if (event->attr.type == PERF_TYPE_HARDWARE)
		skip_test("the default event is cycles on this machine");
	cr_expect_eq(event->attr.sample_period, 10000);
	expect_contains(c->outcome.err, "the period of cpu-clock is in nanoseconds");
}

Test(sources, polled_counters_end_with_the_exact_total)
{
	const struct captured *c = capture_by(with_config(
		SOURCE("timebase { poll_period_ms: 5 } followers { tracepoint { name: '" CALLS "' } }"),
		"./acts fork calls=60 naps=10"));
	cr_expect_eq(c->recording.events.items[0].role, ROLE_POLLED);
	cr_expect_eq(total_count(c, 1), 120);
}

Test(sources, one_that_cannot_start_is_named_and_the_others_record_on_a_clock_that_all_accept)
{
#define ABSENT SOURCE("timebase { tracepoint { name: 'no:such' } } callstack_sampling {}")
	const struct captured *c = capture_by(with_config(
		ABSENT SOURCE(
			"ring_buffer_pages: 256 callstack_sampling { user_frames: UNWIND_SKIP } timebase { name: 'calls' "
			"timestamp_clock: PERF_CLOCK_BOOTTIME tracepoint { name: '" CALLS "' } }"),
		"./acts calls=5"));
	cr_expect_str_eq(c->outcome.err,
			 "unspool: warning: config:1: no:such cannot start: unknown tracepoint 'no:such'\n");
	cr_expect_eq(samples_of(c, "calls"), 5);

	struct outcome alone = run("%s", with_config(ABSENT, "true"));
	cr_expect_eq(alone.status, 2);
	cr_expect_str_eq(alone.err,
			 "unspool: config:1: no:such cannot start: unknown tracepoint 'no:such'\n");
}

Test(sources, off_cpu_has_one_switch_record_for_each_sample_and_only_wake_ups_of_the_profiled)
{
	const struct captured *c = capture_by(
		"mkfifo fifo; unspool-capture -o raw --off-cpu --call-graph fp -- sh -c 'echo $$ >pid; read line <fifo' &\n"
		"started; until grep -qs ') S' /proc/$(cat pid)/stat; do sleep 0.01; done\n"
		"echo $$ >waker; echo >fifo; wait $!");
	const struct event *off_cpu = event_named(c, "off-cpu"), *waking = event_named(c, "off-cpu-waking");
	cr_expect(off_cpu->role == ROLE_OFF_CPU && !attr_flag(&off_cpu->attr, ATTR_DEFER_CALLCHAIN));
	cr_expect(waking->role == ROLE_WAKING && !event_has_dumps(waking));
	size_t switch_outs = 0, wake_ups_by_shell = 0;
	ARRAY_EACH (sideband, &c->sidebands)
		switch_outs +=
			sideband->type == PERF_RECORD_SWITCH && sideband->misc & PERF_RECORD_MISC_SWITCH_OUT;
	cr_expect_eq(switch_outs, samples_of(c, "off-cpu"));
	struct tracepoints *formats = tracepoints_create(&c->recording);
	ARRAY_EACH (sample, &c->samples) {
		if (sample->event != waking)
			continue;
		cr_expect_eq(tracepoint_number(sample, tracepoints_field(formats, waking, "pid")),
			     number_in("pid"));
		wake_ups_by_shell += sample->tid == number_in("waker");
	}
	tracepoints_destroy(formats);
	cr_expect_geq(wake_ups_by_shell, 1);
	bool is_named = false;
	ARRAY_EACH (sideband, &c->sidebands)
		is_named |= sideband->type == PERF_RECORD_COMM && sideband->tid == number_in("waker") &&
			    !strcmp(sideband->comm.name, "bash");
	cr_expect(is_named);
}

static size_t deferred_chains_of_command(const char *options)
{
	const struct captured *c =
		capture(text_of("-e " CALLS ",syscalls:sys_exit_getppid --call-graph fp %s -- "
				"sh -c './acts calls=25 & echo $! >pid; wait'",
				options));
	const struct sample *first = c->samples.items;
	cr_assert(first && (first->stack.depth || first->deferred_cookie));
	if (attr_flag(&first->event->attr, ATTR_DEFER_CALLCHAIN) && !first->deferred_cookie)
		skip_test("this kernel accepts deferral, but cannot do it (CONFIG_UNWIND_USER)");
	size_t count = 0;
	uint32_t pid = number_in("pid");
	ARRAY_EACH (sideband, &c->sidebands)
		count += sideband->type == RECORD_CALLCHAIN_DEFERRED && sideband->pid == pid;
	return count;
}

Test(sources, each_deferred_chain_comes_once_unless_deferral_is_off)
{
	if (!kernel_accepts_deferral())
		skip_test("this kernel does not defer call chains");
	cr_expect_eq(deferred_chains_of_command(""), 25);
	cr_expect_eq(deferred_chains_of_command("-a"), 25);
	cr_expect_eq(deferred_chains_of_command("--no-defer"), 0);
}

// Users without privileges, and kernels that refuse things.
#include "tests/capture/captured.h"

TestSuite(privileges, .init = require_perf_events);

// One test, since all of a user's recordings share one budget of locked memory.
Test(privileges, an_ordinary_user_records_user_mode_within_the_budget_and_is_told_what_more_would_take)
{
	const char *program = capture_as_nobody();
	const struct captured *c =
		capture_by(text_of("%s -o raw -e cpu-clock -m 1G -- ./acts spin=50", program));
	expect_contains(c->outcome.err, "to fit the locked-memory budget");
	cr_expect_gt(c->samples.count, 0);
	ARRAY_EACH (sample, &c->samples)
		cr_assert(!sample->stack.depth && sample->user.registers.size);

	const char *told =
		run("%s -q -o raw -- dd if=/dev/zero of=/dev/null bs=4M count=2000 status=none", program).err;
	const char *share = strstr(told, "warning: the profile covers about ");
	cr_expect(share && strtol(share + strlen("warning: the profile covers about "), NULL, 10) < 50, "%s",
		  told);
	expect_contains(told, "perf_event_paranoid=1");

	static const char *const cases[][2] = {
		{ "-a", "perf_event_paranoid=0" },
		{ "--off-cpu", "perf_event_paranoid=1" },
		{ "-e cpu-clock:k", "perf_event_paranoid=1" },
		{ "-e sched:sched_switch", "root" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = run("%s %s -- true", program, cases[i][0]);
		cr_expect(outcome.status == 1 && count_lines(outcome.err) == 1 && !*outcome.out, "%s: %d, %s",
			  cases[i][0], outcome.status, outcome.err);
		expect_contains(outcome.err, cases[i][1]);
	}
	if (geteuid() == 0)
		expect_contains(run("%s -p $$ -- true; exit", program).err, "may not profile task");
}

Test(privileges, a_denied_system_call_is_explained)
{
	struct outcome outcome = run("%s -- true", capture_refused("everything"));
	cr_expect(outcome.status == 1 && count_lines(outcome.err) == 1 && !*outcome.out, "%s", outcome.err);
	expect_contains(outcome.err, "perf_event_open");
	expect_contains(outcome.err, "--cap-add PERFMON");
}

Test(privileges, refused_deferral_is_switched_off_and_chains_come_whole)
{
	const struct captured *c = capture_by(text_of(
		"%s -v -o raw -e page-faults:u -c 1 --call-graph fp ./acts", capture_refused("defer")));
	expect_contains(c->outcome.err, "switched off defer_callchain");
	cr_expect_eq(records_of(c, RECORD_CALLCHAIN_DEFERRED), 0);
	cr_assert_gt(c->samples.count, 0);
	ARRAY_EACH (sample, &c->samples)
		cr_assert(sample->stack.depth && sample->stack.frames->kind == FRAME_NATIVE &&
			  !sample->deferred_cookie);
	if (kernel_accepts_deferral()) // Then it has the older features too.
		cr_expect(attr_flag(&event_named(c, "dummy")->attr, ATTR_BUILD_ID) &&
			  c->samples.items->event->attr.read_format & READ_FORMAT_LOST);
}

Test(privileges, a_kernel_that_refuses_several_features_still_records)
{
	const struct captured *c =
		capture_by(text_of("%s -o raw -e '{page-faults,task-clock}' -c 1 -m 1M ./acts",
				   capture_refused("lost,build_id,inherited_reads")));
	expect_contains(c->outcome.err, "samples will carry no counts");
	cr_assert_gt(c->samples.count, 0);
	cr_expect_eq(c->samples.items->counter_count, 0);
	uint64_t faults = 0;
	ARRAY_EACH (note, &c->notes)
		if ((*note)->body_case == UNSPOOL__NOTE__BODY_COUNTER_TOTALS &&
		    (*note)->counter_totals->event == 0)
			faults += (*note)->counter_totals->count;
	cr_expect_eq(faults, c->samples.count + tally_lost_samples(&c->tally),
		     "the totals are read all the same");
	const struct sideband *mapping = mapping_of(c, "/acts");
	cr_expect(mapping && mapping->mmap.inode && !mapping->mmap.build_id.size);
}

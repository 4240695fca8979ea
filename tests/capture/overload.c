// Every sample is written or counted, whatever overflows.
#include "tests/capture/captured.h"

TestSuite(overload, .init = require_tracepoints);

static void expect_accounted_for(const struct captured *c, uint64_t calls)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	tally_describe(&c->tally, &text);
	cr_expect_eq(c->samples.count + tally_lost_samples(&c->tally), calls, "%s", buffer_text(&text));
	cr_expect_eq(c->tally.lost_kernel, 0, "%s", buffer_text(&text));
}

Test(overload, a_ring_that_overflows_at_the_very_end_is_counted)
{
	const struct captured *c =
		capture("-e " CALLS " --stack-copy dump -m 64K -- ./acts freeze calls=3000 thaw");
	cr_expect_eq(records_of(c, PERF_RECORD_LOST), 0);
	cr_expect_gt(c->tally.lost_ring, 0);
	expect_accounted_for(c, 3000);
}

Test(overload, a_ring_that_overflows_twice_is_counted_once_each_time)
{
	const struct captured *c = capture(
		"-e " CALLS
		" -m 64K -- ./acts freeze calls=3000 thaw naps=60 freeze calls=2000 thaw fork calls=1");
	expect_accounted_for(c, 5002);
}

Test(overload, a_group_that_overflows_is_counted_while_its_threads_still_run)
{
	const struct captured *c = capture_by(
		"unspool-capture -o raw -e '{" CALLS ",page-faults}' -m 64K -- "
		"./acts freeze calls=3000 thaw thread touch=done await=never &\nawait done; kill $!; wait $!");
	expect_accounted_for(c, 3000);
}

Test(overload, lost_switch_records_and_wake_ups_are_not_lost_samples)
{
	// The group counts the switches of the same tasks.
	const struct captured *c = capture_by(
		"echo \"data_sources { config { name: 'linux.perf' perf_event_config { timebase { "
		"counter: SW_CONTEXT_SWITCHES poll_period_ms: 60000 } } } }\" >config\n"
		"unspool-capture -o raw --config config --off-cpu --call-graph fp -m 4K -- ./acts freeze naps=150 thaw");
	uint64_t switches = 0;
	ARRAY_EACH (sample, &c->samples)
		if (sample->event->role == ROLE_POLLED)
			switches += sample->counters[0].value;
	cr_expect(switches >= 150 && c->tally.lost_ring > 0 && c->tally.lost_sideband > 0);
	cr_expect_eq(samples_of(c, "off-cpu") + c->tally.filtered + tally_lost_samples(&c->tally), switches);
}

Test(overload, a_stalled_reader_costs_first_dumps_then_samples_and_no_mapping)
{
	const struct captured *c =
		capture_by("cp acts late; unspool-capture --stack-copy dump --max-queued 2M -e " CALLS
			   " --call-graph dwarf,8K -- "
			   "./acts calls=8000 map=late naps=5 touch=done | { await done; cat >raw; }");
	expect_accounted_for(c, 8000);
	cr_expect(c->tally.lost_queue > 0 && c->tally.lost_sideband == 0);
	cr_expect_gt(c->samples.items[0].user.ranges->size, 0);
	size_t shed = 0;
	ARRAY_EACH (sample, &c->samples) {
		if (stack_end_is_incomplete(sample->stack.end)) {
			cr_assert(sample->stack.end == END_SHED && !sample->user.range_count &&
				  sample->user.registers.size);
			shed++;
		}
	}
	cr_expect_gt(shed, 0);
	cr_expect_not_null(mapping_of(c, "/late"));
}

Test(overload, mappings_lost_with_the_sideband_are_read_again)
{
	// On one CPU, so that the last mapping finds its ring full.
	const struct captured *c =
		capture_by("cp acts mapped-late; cpu=$(awk '{ print $39 }' /proc/self/stat)\n"
			   "unspool-capture -o raw -e " CALLS
			   " -- taskset -c $cpu ./acts freeze maps=6000 map=mapped-late thaw "
			   "touch=done await=go &\n"
			   "await done; until grep -qa /mapped-late raw.partial; do sleep 0.01; done\n"
			   "touch go; wait $!");
	cr_expect_gt(c->tally.lost_sideband, 0);
	cr_expect_eq(tally_lost_samples(&c->tally), 0);
	const struct sideband *mapping = mapping_of(c, "/mapped-late");
	cr_assert_not_null(mapping);
	cr_expect(mapping->time > 0 &&
		  mapping->mmap.inode == (uint64_t)run_number("stat -c %%i mapped-late"));
}

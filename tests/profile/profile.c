#include "common/profile/profile.h"

#include "tests/support/shell.h"
#include "tests/support/stacks.h"

static void open_saved(struct profile *profile, struct stacks *stacks)
{
	stacks_save(stacks, "in");
	struct error err;
	cr_assert(profile_open(profile, &(struct endpoint){ scratch_path("in"), -1 }, &err), "%s",
		  err.message);
}

static struct item next_of_kind(struct profile *profile, enum item_kind kind)
{
	struct item item;
	do
		cr_assert_eq(profile_next(profile, &item), READ_RECORD);
	while (item.kind != kind);
	return item;
}

static const char *next_names(struct profile *profile)
{
	struct sample sample = next_of_kind(profile, ITEM_SAMPLE).sample;
	return text_of("%s/%s", sample.process_name, sample.thread_name);
}

Test(profile, a_sample_has_the_names_of_its_moment)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ .pid = 10, .tid = 11 });
	stacks_thread(stacks, 10, 10, "app");
	stacks_thread(stacks, 10, 11, "worker");
	stacks_add(stacks, (struct stack_sample){ .pid = 10, .tid = 11 });
	stacks_add(stacks, (struct stack_sample){ .tid = 0 });
	SCOPED(profile_deinit) struct profile profile;
	open_saved(&profile, stacks);
	cr_expect_str_eq(next_names(&profile), ":10/:11");
	cr_expect_str_eq(next_names(&profile), "app/worker");
	cr_expect_str_eq(next_names(&profile), "swapper/swapper");
}

Test(profile, the_old_tables_stand_at_a_restart_and_are_gone_after_it)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("a", "b", "c"), .tid = 1 });
	stacks_restart(stacks);
	stacks_add(stacks, (struct stack_sample){ FRAMES("d"), .tid = 1 });
	SCOPED(profile_deinit) struct profile profile;
	open_saved(&profile, stacks);
	next_of_kind(&profile, ITEM_RESTART);
	cr_expect_eq(profile.tables.nodes.count, 4);
	cr_expect_eq(next_of_kind(&profile, ITEM_SAMPLE).sample.stack.node, 1);
	cr_expect_eq(profile.tables.nodes.count, 2);
}

Test(profile, a_sample_that_names_an_undefined_stack_ends_the_stream_as_damaged)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("a"), .tid = 1 });
	marker_encode(RECORD_RESTART, &stacks->records);
	stacks_add(stacks, (struct stack_sample){ FRAMES("a"), .tid = 1 });
	SCOPED(profile_deinit) struct profile profile;
	open_saved(&profile, stacks);
	struct item item = next_of_kind(&profile, ITEM_RESTART);
	cr_expect_eq(profile_next(&profile, &item), READ_END);
	cr_expect_eq(profile.tally.samples, 1);
	const struct ending *ending = stream_reader_ending(profile.reader);
	cr_expect_eq(ending->outcome, UNSPOOL__END__OUTCOME__DAMAGED_INPUT);
	expect_contains(ending->reason, "a sample names stack 1, which is not defined");
}

Test(profile, counter_totals_become_deltas_whichever_member_fires)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_group_events(stacks);
	stacks_add(stacks, (struct stack_sample){ .tid = 1, .counters = (uint64_t[]){ 100, 5 } });
	stacks_add(stacks, (struct stack_sample){ .event = 1, .tid = 2, .counters = (uint64_t[]){ 130, 9 } });
	SCOPED(profile_deinit) struct profile profile;
	open_saved(&profile, stacks);
	next_of_kind(&profile, ITEM_SAMPLE);
	const struct counter *counters = next_of_kind(&profile, ITEM_SAMPLE).sample.counters;
	cr_expect_str_eq(counters[1].event->name, "page-faults");
	cr_expect(counters[0].delta == 30 && counters[0].total == 130);
	cr_expect(counters[1].delta == 4 && counters[1].total == 9);
}

Test(profile, an_event_is_found_without_its_modifiers_unless_that_is_ambiguous)
{
	struct stacks *stacks = stacks_create();
	const char *names[] = { "faults:u", "cs:u", "cs:k", "sched:sched_switch" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		stacks_add_event(stacks, names[i], PERF_COUNT_SW_PAGE_FAULTS);
	SCOPED(profile_deinit) struct profile profile;
	open_saved(&profile, stacks);
	const struct event *event;
	struct error err;
	cr_assert(recording_find_event(profile.recording, "faults", &event, &err));
	cr_expect_eq(event->index, 1);
	cr_expect_not(recording_find_event(profile.recording, "sched", &event, &err));
	cr_expect_not(recording_find_event(profile.recording, "cs", &event, &err));
	cr_expect_str_eq(
		err.message,
		"no event is named 'cs'; the recording has cpu-clock, faults:u, cs:u, cs:k, sched:sched_switch");
}

// Weights and rows that come from the fields of a tracepoint.
#include "tests/support/stacks.h"
#include "tests/support/synth.h"
#include "tests/views/squeezed.h"

struct write_payload {
	uint32_t type, pid;
	int32_t fd, count;
	char path[8];
};

static struct stacks *make_writes(uint16_t id, const char *last_field, uint64_t period)
{
	struct stacks *stacks = stacks_create();
	struct event *event = stacks_add_event(stacks, "demo:write", 0);
	const char *fields = text_of("\tfield:int fd;\toffset:8;\tsize:4;\tsigned:1;\n"
				     "\tfield:int count;\toffset:12;\tsize:4;\tsigned:1;\n"
				     "\tfield:char %s[8];\toffset:16;\tsize:8;\tsigned:0;\n",
				     last_field);
	describe_tracepoint(&stacks->recording, event, id, fields, "\"fd=%d\", REC->fd");
	event->attr.sample_period = period;
	stacks_thread(stacks, 1, 1, "app");
	const struct write_payload writes[] = { { id, 1, 1, 100, "out" },
						{ id, 1, 1, -11, "out" },
						{ id, 1, 7, 900, "log" } };
	for (size_t i = 0; i < COUNT_OF(writes); i++)
		stacks_add(stacks, (struct stack_sample){ FRAMES("main", i < 2 ? "print" : "save"), 1, 1,
							  .raw = &writes[i], .raw_size = sizeof(*writes) });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), 0, 1, .repeat = 2 });
	return stacks;
}

static void save_writes(const char *name, uint16_t id, const char *last_field)
{
	stacks_save(make_writes(id, last_field, 1), name);
}

Test(fields, a_field_is_added_up_and_other_events_keep_their_weight)
{
	save_writes("in", 7, "path");
	expect_text(run_ok("unspool convert -q in --weight count"),
		    "cpu-clock;app;main 2\ndemo:write;app;main;print 100\ndemo:write;app;main;save 900\n");
	expect_contains(report_tables("in --weight count"),
			"demo:write: 3 samples, in which count adds up to 1,000\n"
			"Self% Self Total% Total Module Function\n90.0% 900 90.0% 900 app save\n");
}

Test(fields, a_sample_that_stands_for_several_hits_weighs_as_many_and_is_an_estimate)
{
	stacks_save(make_writes(7, "path", 10), "in");
	expect_contains(run_ok("unspool convert -q in --weight count"), ";save 9000\n");
	expect_contains(report_tables("in --weight count"),
			"3 samples of 30 events, in which count adds up to ~10,000 (an estimate)\n");
	save_writes("exact", 7, "path");
	expect_contains(report_tables("exact in --weight count"), "adds up to ~11,000 (an estimate)\n");
}

Test(fields, the_noise_of_a_row_follows_its_own_values)
{
	stacks_save(make_writes(7, "path", 10), "old");
	struct stacks *stacks = make_writes(7, "path", 10);
	const struct write_payload tiny = { 7, 1, 1, 1, "out" };
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "tiny"), 1, 1, .repeat = 400, .raw = &tiny,
						  .raw_size = sizeof(tiny) });
	stacks_save(stacks, "new");
	expect_contains(report_tables("new --diff old --weight count"), " app tiny\n");
}

Test(fields, rows_can_be_the_values_of_a_field)
{
	save_writes("in", 7, "path");
	expect_text(report_tables("in --by fd"),
		    "demo:write: 3 samples\nTotal% Total fd\n66.7% 2 1\n33.3% 1 7\n");
	expect_contains(report_tables("in --by path --weight count"), "path\n90.0% 900 log\n10.0% 100 out\n");
}

Test(fields, a_field_that_will_not_do_is_refused_with_those_that_there_are)
{
	save_writes("in", 7, "path");
	expect_failure("unspool report in --by functoin", 2, "; demo:write has fd, count, path\n");
	expect_failure("unspool convert in --weight size", 2, "'size' is not samples, period or a field");
	expect_failure("unspool convert in --weight path", 2, "path of demo:write is not a number");
}

Test(fields, survive_a_merge_of_machines_that_number_the_tracepoint_differently)
{
	save_writes("a", 7, "path");
	save_writes("b", 300, "path");
	expect_contains(report_tables("a b --by fd --weight count"), "fd\n90.0% 1,800 7\n10.0% 200 1\n");
	cr_expect_eq(run_number("unspool script a b | grep -c 'demo:write: fd=7$'"), 2);
	save_writes("c", 7, "name");
	expect_contains(run("unspool report a c").err, "demo:write has other fields in c");
}

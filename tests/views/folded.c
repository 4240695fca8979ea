#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

Test(folded, names_the_event_first_when_there_are_several)
{
	save_shop_profile("in");
	expect_text(run_ok("unspool-mux -i in"), "cpu-clock;node;run;hot 10\n"
						 "cpu-clock;packer;[incomplete:dump_exhausted];copy 5\n"
						 "cpu-clock;packer;work;pack;pack;copy 25\n"
						 "cpu-clock;shop;main;serve;parse 40\n"
						 "cpu-clock;shop;main;serve;read;sys_read 20\n"
						 "off-cpu;packer;work;pack 10000\n"
						 "off-cpu;shop;main;serve;read 30000\n"
						 "page-faults;packer;work;pack 2\n"
						 "page-faults;shop;main;serve;parse 1\n");
}

Test(folded, counts_what_the_weight_option_says)
{
	save_shop_profile("in");
	expect_text(run_ok("unspool-mux -i in --event page-faults --weight period"),
		    "packer;work;pack 200\nshop;main;serve;parse 600\n");
	expect_text(run_ok("unspool-mux -i in --event off-cpu --weight period"),
		    "packer;work;pack 10000\nshop;main;serve;read 30000\n");
	expect_text(run_ok("unspool-mux -i in --event off-cpu --weight samples"),
		    "packer;work;pack 1\nshop;main;serve;read 1\n");
}

Test(folded, joins_equal_stacks_across_processes_modules_and_restarts)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "app");
	stacks_thread(stacks, 2, 2, "app");
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "step"), .tid = 1 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "inline:step"), .tid = 2 });
	stacks_restart(stacks);
	stacks_add(stacks, (struct stack_sample){ FRAMES("other", "thing"), .tid = 1 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "lib:step"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_text(run_ok("unspool-mux -i in"), "app;main;step 3\napp;other;thing 1\n");
}

Test(folded, keeps_one_stack_apart_under_each_reason_for_its_end)
{
	static const enum stack_end ends[] = { END_ROOT,          END_BAD_FRAME, END_KERNEL_WALKED,
					       END_NO_USER_STACK, END_SHED,      END_BAD_FRAME };
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "app");
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		stacks_add(stacks, (struct stack_sample){ FRAMES("f", "g"), .tid = 1, .end = ends[i] });
	stacks_add(stacks, (struct stack_sample){ .tid = 1, .end = END_SHED });
	stacks_add(stacks, (struct stack_sample){ .tid = 1, .end = END_NO_USER_STACK });
	stacks_save(stacks, "in");
	expect_text(run_ok("unspool-mux -i in"), "app 1\n"
						 "app;[incomplete:bad_frame];f;g 2\n"
						 "app;[incomplete:shed] 1\n"
						 "app;[incomplete:shed];f;g 1\n"
						 "app;f;g 3\n");
}

Test(folded, a_name_cannot_add_a_frame_or_a_line)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "a;b\nc");
	stacks_add(stacks, (struct stack_sample){ FRAMES("x;y", "bad\xff"), .tid = 1 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("x\ny", "bad\xfe"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_text(run_ok("unspool-mux -i in"), "a_b_c;x_y;bad\xef\xbf\xbd 2\n");
}

// The names begin with one another and go on with bytes on both sides of the semicolon.
Test(folded, stacks_are_distinct_and_in_bytewise_order)
{
	static const char *const names[] = {
		"f", "f2", "f(int)", "f const", "f<T>", "f::g", "ff", "f\xc3\xa9"
	};
	enum { SAMPLES = 5000, DEEPEST = 4 };
	struct stacks *stacks = stacks_create();
	for (uint32_t i = 0; i < COUNT_OF(names); i++)
		stacks_thread(stacks, i + 1, i + 1, names[i]);
	unsigned seed = 1;
	for (int i = 0; i < SAMPLES; i++) {
		const char *frames[DEEPEST + 1] = { 0 };
		for (int depth = rand_r(&seed) % (DEEPEST + 1); depth--;)
			frames[depth] = names[rand_r(&seed) % COUNT_OF(names)];
		stacks_add(stacks, (struct stack_sample){ frames, .tid = 1 + rand_r(&seed) % COUNT_OF(names),
							  .end = i % 7 ? END_ROOT : END_BAD_FRAME });
	}
	stacks_save(stacks, "in");
	cr_expect_eq(folded_count(run_ok("unspool-mux -i in | tee out"), ""), SAMPLES);
	run_ok("sed 's/ [0-9]*$//' out | LC_ALL=C sort --check --unique");
}

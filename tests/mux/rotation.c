#include "common/base/units.h"
#include "common/profile/profile.h"
#include "tests/mux/streams.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

Test(rotation, files_are_named_by_record_time_and_share_out_every_sample_once)
{
	save_long_stream(3);
	run_ok("TZ=UTC unspool-mux -i in --rotate 1s -o 'p-%%F/%%H%%M%%S.folded'");
	cr_expect_str_eq(run_ok("wc -l p-*/*"),
			 " 10 p-2024-01-02/030405.folded\n 10 p-2024-01-02/030406.folded\n"
			 " 10 p-2024-01-02/030407.folded\n 30 total\n");
	cr_expect_str_eq(run_ok("ls"), "in\np-2024-01-02\n");
	cr_expect_str_eq(run_ok("sort p-*/*"), run_ok("unspool-mux -i in | sort"));
}

Test(rotation, names_collide_neither_with_each_other_nor_with_older_files)
{
	save_long_stream(3);
	run_ok("echo older > p_0001.folded; unspool-mux -i in --rotate 1s -o p.folded");
	cr_expect_str_eq(run_ok("head -qn1 p.folded p_000?.folded"),
			 "helper;main;step0 100\nolder\nhelper;main;step10 100\nhelper;main;step20 100\n");
}

Test(rotation, each_file_converts_alone_to_what_was_written_beside_it)
{
	save_long_stream(3);
	run_ok("unspool-mux -i in --rotate 700ms -o p.unspool -o p.txt -o p.data\n"
	       "for f in *.unspool; do for e in txt data; do\n"
	       "unspool-mux -i $f -o alone.$e && cmp alone.$e ${f%%.*}.$e || exit; done; done");
	cr_expect_str_eq(run_ok("cat p.txt p_*.txt"), run_ok("unspool-mux -i in -f script"));
	cr_expect_str_eq(
		run_ok("TZ=UTC unspool-mux -i p_0004.unspool --rotate 1h -o %%T.folded; ls *.folded"),
		"03:04:07.folded\n");
}

// Lists the file's COMM, FORK and MMAP records.
static const char *tasks_in(const char *name)
{
	SCOPED(profile_deinit) struct profile profile;
	struct error err;
	cr_assert(profile_open(&profile, &(struct endpoint){ scratch_path(name), -1 }, &err), "%s",
		  err.message);
	const char *list = "";
	for (struct item item; profile_next(&profile, &item) == READ_RECORD;) {
		const struct sideband *record = &item.sideband;
		if (item.kind == ITEM_SIDEBAND)
			list = text_of("%s%d:%s ", list, (int)record->tid,
				       record->type == PERF_RECORD_MMAP   ? record->mmap.path
				       : record->type == PERF_RECORD_COMM ? record->comm.name
									  : "fork");
	}
	return list;
}

Test(rotation, a_later_file_is_told_of_the_kernel_and_of_the_processes_that_it_mentions)
{
	struct stacks *stacks = stacks_create();
	stacks_sideband(stacks,
			(struct sideband){ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, .pid = UINT32_MAX,
					   .mmap = { 0xffffffff81000000, 4096, .path = "[kernel]" } });
	stacks_thread(stacks, 10, 10, "parent");
	stacks_thread(stacks, 20, 20, "idle");
	stacks->time += 5 * NS_PER_SECOND;
	stacks_sideband(stacks,
			(struct sideband){ PERF_RECORD_FORK, .pid = 30, .tid = 30, .task = { 10, 10 } });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 30 });
	stacks_save(stacks, "in");
	run_ok("unspool-mux -i in --rotate 1s -o p.unspool");
	cr_expect_str_eq(tasks_in("p_0001.unspool"),
			 "0:[kernel] 10:parent 10:/bin/app 10:/lib/libdemo.so "
			 "10:/lib/libgone.so 10:/lib/libbare.so 10://anon 30:fork ");
	cr_expect_str_eq(run_ok("unspool-mux -i p_0001.unspool"), "parent;main 1\n");
}

Test(rotation, a_later_file_does_not_count_again_what_counters_had_counted)
{
	struct stacks *stacks = stacks_create();
	stacks_group_events(stacks);
	for (uint64_t second = 1; second <= 4; second++)
		stacks_add(stacks, (struct stack_sample){ .tid = 1,
							  .time = second * NS_PER_SECOND,
							  .counters = (uint64_t[]){ second * second } });
	stacks_save(stacks, "in");
	run_ok("unspool-mux -i in --rotate 2s -o p.unspool");
	cr_expect_str_eq(run_ok("unspool-mux -i p_0001.unspool -f script | awk 'NF { print $5 }'"), "5\n7\n");
}

Test(rotation, keep_removes_only_the_oldest_files_of_this_run)
{
	save_long_stream(4);
	run_ok("touch p.folded; unspool-mux -i in --rotate 1s --keep 2 -o p.folded -o p.txt");
	cr_expect_str_eq(run_ok("LC_ALL=C ls"),
			 "in\np.folded\np_0002.txt\np_0003.folded\np_0003.txt\np_0004.folded\n");
}

Test(rotation, the_command_gets_each_finished_file_as_an_argument_and_never_as_text)
{
	save_long_stream(2);
	const char *commands[] = { "'wc -l >> log'", "'wc -l >> log;\n'", "'wc -l >> log # of $1'",
				   "'wc -l \"$1\" >> log'", "\"sh -c 'wc -l \\\"\\$1\\\" >> log' sh\"" };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		run_ok("rm -f log ./-*; unspool-mux -i in --rotate 1s --keep 1 -o '-$(touch x); \".folded' --on-rotate %s",
		       commands[i]);
		cr_expect_str_eq(run_ok("LC_ALL=C sort log; LC_ALL=C ls"),
				 "10 ./-$(touch x); \".folded\n10 ./-$(touch x); \"_0001.folded\n"
				 "-$(touch x); \"_0001.folded\nin\nlog\n");
	}
}

Test(rotation, keep_spares_the_files_of_commands_that_outlast_the_run)
{
	save_long_stream(3);
	struct outcome mux =
		run("unspool-mux -i in --rotate 1s --keep 1 -o p.txt --on-rotate "
		    "'exec >&- 2>&-; until [ -e go ]; do sleep 0.01; done; rm'; LC_ALL=C ls p*; touch go\n"
		    "while compgen -G 'p*' >/dev/null; do sleep 0.01; done");
	expect_contains(mux.err, "left running in the background: 3");
	expect_text(mux.out, "p.txt\np_0001.txt\np_0002.txt\n");
}

Test(rotation, a_command_holds_up_no_later_file_and_its_failure_is_only_a_warning)
{
	save_long_stream(3);
	struct outcome mux = run("unspool-mux -q -i in --rotate 1s -o p.txt --on-rotate "
				 "'until [ -e p_0002.txt ]; do sleep 0.01; done; test p.txt !='");
	cr_expect_eq(mux.status, 0);
	cr_expect_str_eq(mux.err,
			 "unspool: warning: the --on-rotate command failed for p.txt: exit status 1\n");
}

Test(rotation, commands_that_have_ended_leave_no_zombies_while_mux_waits)
{
	save_long_stream(3);
	run_ok("mkfifo pipe; exec 3<> pipe; unspool-mux -i pipe --rotate 1s -o p.txt --on-rotate rm 3>&- & mux=$!\n"
	       "head -c -8 in >&3; until [ -e p_0002.txt.partial ] && ! pgrep -P $mux; do sleep 0.01; done\n"
	       "tail -c 8 in >&3; exec 3>&-; wait $mux");
	cr_expect_str_eq(run_ok("ls"), "in\npipe\n");
}

Test(rotation, periods_without_records_get_no_files_even_when_their_start_is_announced)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("early"), .tid = 1 });
	Unspool__Boundary boundary = UNSPOOL__BOUNDARY__INIT;
	Note note = UNSPOOL__NOTE__INIT;
	note.has_time = true;
	note.time = 2 * NS_PER_SECOND;
	note.body_case = UNSPOOL__NOTE__BODY_BOUNDARY;
	note.boundary = &boundary;
	stacks_note(stacks, &note);
	stacks_restart(stacks);
	stacks_add(stacks, (struct stack_sample){ FRAMES("late"), .tid = 1, .time = 9 * NS_PER_SECOND });
	stacks_save(stacks, "in");
	cr_expect_str_eq(
		run_ok("TZ=UTC unspool-mux -i in --rotate 1s -o %%S.folded; wc -l *.folded; cat 09.folded"),
		" 1 01.folded\n 1 09.folded\n 2 total\n:1;late 1\n");
}

Test(rotation, the_totals_with_which_perf_closes_count_no_loss_of_an_earlier_file_again)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("early"), .tid = 1 });
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_LOST, .lost.count = 7 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("late"), .tid = 1, .time = 9 * NS_PER_SECOND });
	stacks->time = 0;
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_LOST_SAMPLES, .lost.count = 9 });
	stacks_save(stacks, "in");
	run_ok("unspool-mux -i in --rotate 1s -o p.unspool -o p.html");
	expect_text(
		run_ok("for f in in p.unspool p_0001.unspool; do\n"
		       "unspool-mux -i $f -o /dev/null --stats - | jq -c '[.lost.ring, .lost.kernel]'; done"),
		"[7,2]\n[7,0]\n[0,2]\n");
	expect_contains(scratch_read("p_0001.html", NULL), "1 sample, 2 lost in the kernel");
}

// The waits are told after a restart of the tables, so the files before it have never seen their stacks.
static void save_stream_with_long_waits(void)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "off-cpu", PERF_COUNT_SW_CONTEXT_SWITCHES)->role = ROLE_OFF_CPU;
	for (uint64_t second = 1; second <= 4; second++) {
		stacks_add(stacks,
			   (struct stack_sample){ FRAMES("work"), .tid = 1, .time = second * NS_PER_SECOND });
		stacks_restart(stacks);
	}
	const struct wait_tail woken = { 1500 * NS_PER_MS, 1200 * NS_PER_MS, 1, 1, "waker" },
			       brief = { NS_PER_MS, 0, UINT32_MAX };
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "inline:nap"), 1, .tid = 2,
						  .time = 4200 * NS_PER_MS, .period = 2700 * NS_PER_MS,
						  .off_cpu = &woken, .waker_frames = FRAMES("kernel:wake") });
	stacks_add(stacks, (struct stack_sample){ FRAMES("blink"), 1, .tid = 3, .time = 4300 * NS_PER_MS,
						  .period = NS_PER_MS, .off_cpu = &brief });
	stacks_save(stacks, "in");
}

Test(rotation, each_file_of_a_saved_profile_gets_its_own_part_of_a_long_wait)
{
	save_stream_with_long_waits();
	const char *const commands[] = { "unspool-mux -i ../in", "unspool convert -i ../in",
					 "unspool-mux -i ../in -f unspool | unspool convert -i -",
					 "unspool-mux -i ../in -f unspool | unspool-mux" };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		run_ok("rm -rf out; mkdir out; cd out; %s --rotate 1s -o p.folded -o p.unspool", commands[i]);
		expect_text(
			run_ok("cd out; grep off-cpu p.folded p_*.folded"),
			"p.folded:off-cpu;:2;main;nap 500000\np_0001.folded:off-cpu;:2;main;nap 1000000\n"
			"p_0002.folded:off-cpu;:2;main;nap 1000000\np_0003.folded:off-cpu;:2;main;nap 200000\np_0003.folded:off-cpu;:3;blink 1000\n");
		expect_text(
			run_ok("cd out; for f in p.unspool p_*.unspool; do unspool-mux -i $f -f script; done | sed -n 's/.*blocked_ns=//p' | sed 's/ waker_pid.*waker_stack//'"),
			"500000000 runnable_ns=0\n1000000000 runnable_ns=0\n0 runnable_ns=1000000000 waker=waker=wake\n0 runnable_ns=200000000 waker=waker=wake\n1000000 runnable_ns=0\n");
	}
}

Test(rotation, a_report_joins_the_parts_of_a_wait_and_min_wait_judges_the_whole)
{
	save_stream_with_long_waits();
	run_ok("unspool convert -q in --rotate 1s --min-wait 2s -o p.unspool");
	static const char *const views[] = { "--waits", "| sed -n '/Who woke/,$p'" };
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		const char *whole =
			run_ok("unspool report in --event off-cpu --min-wait 2s %s | tail -n 1", views[i]);
		expect_contains(whole, "1.50 s");
		expect_text(run_ok("unspool report p*.unspool --event off-cpu --min-wait 2s %s | tail -n 1",
				   views[i]),
			    whole);
	}
	expect_lacks(run_ok("unspool report p*.unspool --waits --min-wait 3s"), "nap");
	// Without all its parts, a wait may be long enough.
	expect_contains(run_ok("unspool report p_0001.unspool --waits --min-wait 3s"), "nap");
	expect_contains(run_ok("unspool report p*.unspool --waits --min-wait 2s --time 0.6s,1.5s | grep nap"),
			" 900.00 ms ");
	run_ok("unspool convert -q p*.unspool --rotate 700ms -o again.unspool");
	expect_contains(run_ok("unspool report again*.unspool --waits"), " 1.50 s    1.20 s ");
	cr_expect_eq(run_number("unspool report p_0001.unspool p_0001.unspool --waits | grep -c nap"), 2);
}

Test(rotation, says_so_when_a_pipe_tells_of_a_wait_too_late_to_cut_it)
{
	save_stream_with_long_waits();
	expect_contains(run("cat in | unspool-mux --rotate 1s -o p.folded").err,
			"whole in the file where they end");
	cr_expect_str_empty(run("cat in | unspool-mux -q --rotate 9s -o p.folded").err);
	cr_expect_str_empty(run("unspool-mux -q -i in --rotate 1s -o p.folded").err);
}

// Opening the FIFO waits for mux, which by then handles signals. It never gets the profile's last frame.
Test(rotation, a_run_that_is_interrupted_while_it_looks_for_long_waits_fails)
{
	save_stream_with_long_waits();
	struct outcome outcome = run("unspool-mux -q -i in -o in.unspool; mkfifo fifo\n"
				     "unspool-mux -i fifo --rotate 1s -o p.folded &\n"
				     "exec 3>fifo; head -c -20 in.unspool >&3; kill -TERM $!; wait $!");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "interrupted");
}

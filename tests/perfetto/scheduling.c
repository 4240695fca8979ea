// Scheduling events from synthetic tracepoint samples.
#include <stdio.h>

#include "tests/perfetto/decoded.h"
#include "tests/support/synth.h"

enum { SWITCH_ID = 300 };

static struct synth start(void)
{
	struct synth synth = synth_start(STREAM_SYMBOLIZED);
	struct event *event = synth_tracepoint(&synth, "sched:sched_switch", SWITCH_ID,
					       "\tfield:pid_t prev_pid;\toffset:8;\tsize:4;\tsigned:1;\n"
					       "\tfield:pid_t next_pid;\toffset:12;\tsize:4;\tsigned:1;\n"
					       "\tfield:char prev_comm[8];\toffset:16;\tsize:8;\tsigned:0;\n"
					       "\tfield:char next_comm[8];\toffset:24;\tsize:8;\tsigned:0;\n",
					       "\"\"");
	event->role = ROLE_SCHED_TRACE;
	synth.time = synth.step_ns = 10;
	return synth;
}

static void add_switch(struct synth *synth, uint32_t previous, uint32_t next)
{
	struct {
		uint32_t type, running, previous, next;
		char previous_name[8], next_name[8];
	} payload = { SWITCH_ID, previous, previous, next };
	snprintf(payload.previous_name, sizeof(payload.previous_name), "t%u", previous);
	snprintf(payload.next_name, sizeof(payload.next_name), "t%u", next);
	synth_sample(synth, .pid = previous, .raw = &payload, .raw_size = sizeof(payload),
		     .tail = &(struct sample_tail){ .end = END_NO_USER_STACK });
}

static void add_switch_in(struct synth *synth, uint32_t tid)
{
	synth_sideband(synth, (struct sideband){ PERF_RECORD_SWITCH_CPU_WIDE, .pid = tid, .tid = tid });
}

static struct decoded convert(const struct synth *synth)
{
	synth_save_pipe(synth, "in");
	run_ok("unspool-mux -q -i in -o out.pftrace");
	return decode_trace("out.pftrace");
}

Test(scheduling, switches_are_ftrace_events_on_the_cpus_that_perfetto_accepts)
{
	SCOPED_SYNTH struct synth synth = start();
	add_switch(&synth, 7, 8);
	synth.cpu = 1023;
	add_switch(&synth, 9, 0);
	synth.cpu = 1024;
	add_switch(&synth, 5, 6);
	struct decoded trace = convert(&synth);
	expect_text(trace.switches, "cpu0 7>8 10 t8\ncpu1023 9>0 20 t0\n");
	expect_text(trace.samples, "");
}

Test(scheduling, an_unreported_switch_is_supplied_at_the_time_of_the_switch_in)
{
	SCOPED_SYNTH struct synth synth = start();
	add_switch(&synth, 7, 0);
	add_switch_in(&synth, 8);
	add_switch(&synth, 8, 7);
	add_switch_in(&synth, 7);
	add_switch(&synth, 7, 0);
	expect_text(convert(&synth).switches,
		    "cpu0 7>0 10 t0\ncpu0 0>8 20 t8\ncpu0 8>7 30 t7\ncpu0 7>0 50 t0\n");
}

Test(scheduling, lost_switches_are_marked_and_the_chain_stays_whole)
{
	SCOPED_SYNTH struct synth synth = start();
	add_switch(&synth, 7, 8);
	synth_lost(&synth, 4);
	add_switch(&synth, 9, 7);
	expect_text(convert(&synth).switches, "cpu0 7>8 10 t8\ncpu0 lost\ncpu0 8>9 30 t9\ncpu0 9>7 30 t7\n");
}

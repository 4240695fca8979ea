#include "tests/unwind/unwound.h"

enum { OFF_CPU, WAKING, WAKING_TRACEPOINT = 300 };

static void append_section(struct buffer *out, const char *text)
{
	buffer_append_u64(out, strlen(text));
	buffer_append_text(out, text);
}

static void describe_waking(struct buffer *out)
{
	static const char start[] = "\x17\x08\x44tracing0.6\0\0\x08\0\x10\0\0header_page";
	buffer_append(out, start, sizeof(start));
	append_section(out, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n");
	buffer_append(out, "header_event", sizeof("header_event"));
	append_section(out, "");
	buffer_append(out, (uint32_t[]){ 0, 1 }, 8);
	buffer_append(out, "sched", sizeof("sched"));
	buffer_append_u32(out, 1);
	append_section(
		out,
		"name: sched_waking\nID: 300\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		"\tfield:pid_t pid;\toffset:8;\tsize:4;\tsigned:1;\n\nprint fmt: \"pid=%d\", REC->pid\n");
	buffer_append(out, (uint64_t[]){ 0, 0 }, 16);
}

static struct synth start(void)
{
	struct synth s = synth_start(STREAM_RAW);
	synth_event(&s, "off-cpu", PERF_SAMPLE_CALLCHAIN)->role = ROLE_OFF_CPU;
	struct event *waking = synth_event(&s, "sched:sched_waking", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW);
	waking->role = ROLE_WAKING;
	waking->attr.type = PERF_TYPE_TRACEPOINT;
	waking->attr.config = WAKING_TRACEPOINT;
	describe_waking(&s.recording.features[FEATURE_TRACING_DATA]);
	synth_comm(&s, 9, 9, "waker");
	return s;
}

static void switch_record(struct synth *s, uint32_t tid, uint64_t time, uint16_t misc)
{
	synth_sideband(s,
		       (struct sideband){ PERF_RECORD_SWITCH, misc, .pid = tid, .tid = tid, .time = time });
}

static void switch_out(struct synth *s, uint32_t tid, uint64_t time, uint16_t misc)
{
	synth_sample(s, .event = OFF_CPU, .pid = tid, .time = time, .chain = CHAIN(PERF_CONTEXT_USER, tid));
	switch_record(s, tid, time, PERF_RECORD_MISC_SWITCH_OUT | misc);
}

static void wake(struct synth *s, uint32_t tid, uint64_t time)
{
	const uint32_t payload[3] = { WAKING_TRACEPOINT, 0, tid };
	synth_sample(s, .event = WAKING, .pid = 9, .time = time, .raw = payload, .raw_size = sizeof(payload),
		     .chain = CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS));
}

Test(off_cpu, a_sample_comes_at_switch_in_with_its_time_split_and_its_waker_named)
{
	SCOPED_SYNTH struct synth s = start();
	switch_out(&s, 1, AT(10), 0);
	switch_out(&s, 2, AT(20), PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	switch_record(&s, 2, AT(50), 0);
	wake(&s, 1, AT(100));
	switch_record(&s, 1, AT(105), 0);
	cr_expect_str_eq(unwind_synth(&s, "").samples,
			 "50 tid 2 kernel_walked U 2 off 30=0+30\n"
			 "105 tid 1 kernel_walked U 1 off 95=90+5 by waker/9 K aaaa\n");
}

Test(off_cpu, open_intervals_are_cut_at_each_rotation_and_at_the_end)
{
	SCOPED_SYNTH struct synth s = start();
	switch_out(&s, 1, AT(400), 0);
	s.time = AT(1500);
	synth_comm(&s, 9, 9, "waker");
	s.time = AT(2300);
	synth_comm(&s, 9, 9, "waker");
	cr_expect_str_eq(unwind_synth(&s, "--rotate 1ms").samples,
			 "999 tid 1 kernel_walked U 1 off 600=600+0\n"
			 "1999 tid 1 kernel_walked U 1 off 1000=1000+0\n"
			 "2300 tid 1 kernel_walked U 1 off 300=300+0\n");
}

Test(off_cpu, a_thread_that_has_exited_is_not_asleep)
{
	SCOPED_SYNTH struct synth s = start();
	synth_exit(&s, 1, 1);
	switch_out(&s, 1, AT(10), 0);
	wake(&s, 5, AT(1000));
	struct unwound out = unwind_synth(&s, "");
	cr_expect_str_eq(out.samples, "");
	cr_expect_eq(out.tally.filtered, 1);
}

Test(off_cpu, a_thread_that_execs_sleeps_under_the_id_of_the_main_one)
{
	SCOPED_SYNTH struct synth s = start();
	synth_exit(&s, 1, 1);
	synth_exec(&s, 1, "next");
	switch_out(&s, 1, AT(10), 0);
	switch_record(&s, 1, AT(50), 0);
	cr_expect_str_eq(unwind_synth(&s, "").samples, "50 tid 1 kernel_walked U 1 off 40=40+0\n");
}

Test(off_cpu, a_waker_that_execs_before_the_wait_ends_loses_its_user_frames)
{
	SCOPED_SYNTH struct synth s = start();
	for (uint32_t tid = 1; tid <= 2; tid++) {
		const uint32_t payload[3] = { WAKING_TRACEPOINT, 0, tid };
		switch_out(&s, tid, AT(10 * tid), 0);
		synth_sample(&s, .event = WAKING, .pid = 9, .time = AT(10 * tid + 5), .raw = payload,
			     .raw_size = sizeof(payload),
			     .chain = CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, PERF_CONTEXT_USER, 7));
	}
	switch_record(&s, 1, AT(30), 0);
	s.time = AT(35);
	synth_exec(&s, 9, "next");
	switch_record(&s, 2, AT(50), 0);
	cr_expect_str_eq(unwind_synth(&s, "").samples,
			 "30 tid 1 kernel_walked U 1 off 20=5+15 by waker/9 K aaaa U 7\n"
			 "50 tid 2 kernel_walked U 2 off 30=5+25 by waker/9 K aaaa\n");
}

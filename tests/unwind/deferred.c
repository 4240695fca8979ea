#include "tests/unwind/unwound.h"

static struct synth start(void)
{
	struct synth s = synth_start(STREAM_FOREIGN);
	attr_set_flag(&synth_event(&s, "cpu-clock", PERF_SAMPLE_CALLCHAIN)->attr, ATTR_DEFER_CALLCHAIN, true);
	return s;
}

static void deferred_sample(struct synth *s, uint32_t tid, uint64_t cookie)
{
	synth_sample(s, .pid = tid,
		     .chain = CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, CONTEXT_USER_DEFERRED, cookie));
}

Test(deferred, one_record_completes_every_sample_of_its_thread_and_cookie_across_cpus)
{
	SCOPED_SYNTH struct synth s = start();
	s.cpu = 1; // This ring is drained first, so the record arrives before its samples.
	s.time = AT(10);
	synth_deferred(&s, 1, 1, 77, CHAIN(0x1111, 0x2222));
	s.cpu = 0;
	s.time = AT(0);
	deferred_sample(&s, 1, 77);
	deferred_sample(&s, 2, 77);
	synth_sample(&s, .pid = 3, .chain = CHAIN(PERF_CONTEXT_USER, 0x3333));
	deferred_sample(&s, 1, 77);
	synth_deferred(&s, 2, 2, 77, CHAIN(0x4444));
	synth_deferred(&s, 2, 2, 77, CHAIN(0x4444)); // Each event that asks for them gets a copy.
	struct unwound out = unwind_synth(&s, "");
	cr_expect_str_eq(out.samples, "0 tid 1 kernel_walked K aaaa U 1111 2222\n"
				      "1 tid 2 kernel_walked K aaaa U 4444\n"
				      "2 tid 3 kernel_walked U 3333\n"
				      "3 tid 1 kernel_walked K aaaa U 1111 2222\n");
	cr_expect_eq(out.records_of_type[RECORD_CALLCHAIN_DEFERRED], 0);
}

Test(deferred, a_sample_taken_while_its_record_is_written_is_completed_too)
{
	SCOPED_SYNTH struct synth s = start();
	synth_deferred(&s, 1, 1, 77, CHAIN(0x1111));
	deferred_sample(&s, 1, 77);
	deferred_sample(&s, 1, 78);
	cr_expect_str_eq(unwind_synth(&s, "").samples, "1 tid 1 kernel_walked K aaaa U 1111\n"
						       "2 tid 1 deferred_missing K aaaa\n");
}

Test(deferred, an_exit_a_newer_cookie_or_the_end_leaves_the_kernel_frames_as_missing)
{
	SCOPED_SYNTH struct synth s = start();
	deferred_sample(&s, 1, 11);
	deferred_sample(&s, 2, 22);
	deferred_sample(&s, 3, 33);
	deferred_sample(&s, 2, 24);
	synth_exit(&s, 1, 1);
	synth_deferred(&s, 1, 1, 11, CHAIN(0x1111));
	synth_deferred(&s, 2, 2, 24, CHAIN(0x2222));
	cr_expect_str_eq(unwind_synth(&s, "").samples, "0 tid 1 deferred_missing K aaaa\n"
						       "1 tid 2 deferred_missing K aaaa\n"
						       "2 tid 3 deferred_missing K aaaa\n"
						       "3 tid 2 kernel_walked K aaaa U 2222\n");
}

Test(deferred, each_sample_waits_two_seconds_of_record_time)
{
	SCOPED_SYNTH struct synth s = start();
	deferred_sample(&s, 1, 11);
	deferred_sample(&s, 1, 11);
	s.time = AT(2000001);
	synth_deferred(&s, 1, 1, 11, CHAIN(0x1111));
	cr_expect_str_eq(unwind_synth(&s, "").samples,
			 "0 tid 1 deferred_missing K aaaa\n1 tid 1 kernel_walked K aaaa U 1111\n");
}

Test(deferred, the_wait_ends_when_too_many_bytes_are_held)
{
	static const uint8_t payload[60004];
	SCOPED_SYNTH struct synth s = start();
	synth_event(&s, "bulky", PERF_SAMPLE_RAW);
	deferred_sample(&s, 1, 11);
	for (int i = 0; i < 600; i++)
		synth_sample(&s, .event = 1, .pid = 2, .raw = payload, .raw_size = sizeof(payload));
	synth_deferred(&s, 1, 1, 11, CHAIN(0x1111));
	struct unwound out = unwind_synth(&s, "");
	cr_expect_eq(out.tally.stack_ends[END_DEFERRED_MISSING], 1);
	cr_expect_eq(out.tally.samples, 601);
}

Test(deferred, a_sample_inside_exec_does_not_get_the_new_images_entry_point)
{
	SCOPED_SYNTH struct synth s = start();
	deferred_sample(&s, 1, 11);
	synth_exec(&s, 1, "next");
	deferred_sample(&s, 1, 11);
	synth_deferred(&s, 1, 1, 11, CHAIN(0x1111));
	cr_expect_str_eq(unwind_synth(&s, "").samples,
			 "0 tid 1 no_user_stack K aaaa\n2 tid 1 kernel_walked K aaaa U 1111\n");
}

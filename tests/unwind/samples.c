#include "tests/unwind/unwound.h"

static const uint64_t registers[20] = { [7] = 0x7000, [8] = 0x5555 };
static const uint8_t dump[64];

Test(samples, every_sample_that_cannot_be_walked_says_why)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_RAW);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	const struct chain in_kernel = CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS);
	synth_sample(&s, .pid = 2, .chain = in_kernel);
	synth_sample(&s, .pid = 1, .ip = 0x5555, .registers = registers,
		     .tail = &(struct sample_tail){ .end = END_SHED });
	synth_sample(&s, .pid = 1, .chain = in_kernel, .registers = registers, .dump = dump,
		     .dump_size = sizeof(dump));
	synth_exec(&s, 1, "next");
	synth_sample(&s, .pid = 1, .chain = in_kernel, .registers = registers, .dump = dump);
	cr_expect_str_eq(unwind_synth(&s, "").samples, "0 tid 2 no_user_stack K aaaa\n"
						       "1 tid 1 shed U 5555\n"
						       "2 tid 1 no_module K aaaa U 5555\n"
						       "4 tid 1 no_user_stack K aaaa\n");
}

Test(samples, those_without_dumps_pass_through_byte_for_byte)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "with-dumps", PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	synth_event(&s, "without", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR);
	synth_sample(&s, .event = 1, .pid = 1, .address = 5, .chain = CHAIN(PERF_CONTEXT_USER, 1, 2),
		     .raw = "payload 123", .raw_size = 12);
	unwind_synth(&s, "");
	size_t size;
	const char *out = scratch_read("out", &size);
	cr_expect_not_null(memmem(out, size, s.records.bytes, s.records.size));
}

Test(samples, an_unwound_stream_passes_through_unchanged)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	synth_sample(&s, .pid = 1, .registers = registers, .dump = dump, .dump_size = sizeof(dump));
	cr_expect_str_eq(unwind_synth(&s, "").samples, "0 tid 1 no_module U 5555\n");
	run_ok("unspool-unwind < out | cmp - out");
}

Test(samples, counts_of_threads_become_totals_that_never_go_back)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	struct event *event = synth_event(&s, "faults", PERF_SAMPLE_READ);
	event->attr.inherit = true;
	event->attr.read_format = PERF_FORMAT_ID;
	synth_sample(&s, .pid = 1, .counters = (uint64_t[]){ 100 });
	synth_sample(&s, .pid = 1, .tid = 2, .counters = (uint64_t[]){ 5 });
	synth_sample(&s, .pid = 1, .counters = (uint64_t[]){ 110 });
	synth_exit(&s, 1, 2);
	synth_fork(&s, 1, 1, 2);
	synth_sample(&s, .pid = 1, .tid = 2, .counters = (uint64_t[]){ 7 });
	cr_expect_str_eq(unwind_synth(&s, "").samples,
			 "0 tid 1 no_user_stack =100\n1 tid 2 no_user_stack =105\n"
			 "2 tid 1 no_user_stack =115\n5 tid 2 no_user_stack =122\n");
}

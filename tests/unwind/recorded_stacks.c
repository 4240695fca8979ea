// Stacks that come ready-made in another tool's recording, and the parts of one that are not used.
#include "common/perf/features.h"
#include "common/perf/framing.h"
#include "tests/unwind/unwound.h"

#define WORDS(...) CHAIN(__VA_ARGS__)

static struct chain user_chain(size_t depth)
{
	static uint64_t entries[1024] = { PERF_CONTEXT_USER };
	for (size_t i = 1; i <= depth; i++)
		entries[i] = 0x100;
	return (struct chain){ (const uint8_t *)entries, 1 + depth };
}

// Appends fields to the stream's last record, which starts at `start`.
static void extend_record(struct synth *s, size_t start, struct chain words)
{
	buffer_append(&s->records, words.entries, words.depth * sizeof(uint64_t));
	record_finish(&s->records, start);
}

static const char *ends_of(const struct synth *s)
{
	const char *listed = unwind_synth(s, "").samples;
	scratch_write("listed", listed, strlen(listed));
	return run_ok("cut -d' ' -f4 listed | xargs");
}

Test(recorded_stacks, a_chain_as_long_as_the_kernels_limit_is_not_complete)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "default", PERF_SAMPLE_CALLCHAIN);
	synth_event(&s, "limited", PERF_SAMPLE_CALLCHAIN)->attr.sample_max_stack = 3;
	synth_sample(&s, .pid = 1, .chain = user_chain(126));
	synth_sample(&s, .pid = 1, .chain = user_chain(127));
	synth_sample(&s, .event = 1, .pid = 1, .chain = user_chain(2));
	synth_sample(&s, .event = 1, .pid = 1,
		     .chain = CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, PERF_CONTEXT_USER, 1, 2));
	expect_text(ends_of(&s), "kernel_walked depth_limit kernel_walked depth_limit\n");
}

Test(recorded_stacks, a_longer_chain_shows_that_the_limit_was_raised)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_CALLCHAIN);
	synth_sample(&s, .pid = 1, .chain = user_chain(200));
	synth_sample(&s, .pid = 1, .chain = user_chain(127));
	expect_text(ends_of(&s), "kernel_walked kernel_walked\n");
}

Test(recorded_stacks, a_deferred_chain_has_a_limit_of_its_own)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_CALLCHAIN);
	const size_t depths[] = { 127, 510 };
	for (size_t i = 0; i < COUNT_OF(depths); i++) {
		synth_sample(&s, .pid = 1, .ip = 1, .chain = CHAIN(CONTEXT_USER_DEFERRED, 1 + i));
		synth_deferred(&s, 1, 1, 1 + i,
			       (struct chain){ user_chain(depths[i]).entries + sizeof(uint64_t), depths[i] });
	}
	expect_text(ends_of(&s), "kernel_walked depth_limit\n");
}

Test(recorded_stacks, a_kernel_sample_without_kernel_frames_keeps_its_address_unless_they_were_declined)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "both", PERF_SAMPLE_CALLCHAIN);
	synth_event(&s, "user", PERF_SAMPLE_CALLCHAIN)->attr.exclude_callchain_kernel = true;
	synth_event(&s, "dumps", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	synth_sample(&s, .pid = 1, .ip = KERNEL_ADDRESS);
	synth_sample(&s, .event = 1, .pid = 1, .ip = KERNEL_ADDRESS, .chain = user_chain(1));
	synth_sample(&s, .event = 2, .pid = 1, .ip = KERNEL_ADDRESS,
		     .registers = (uint64_t[20]){ [8] = 0x5555 }, .dump = "12345678", .dump_size = 8);
	expect_text(unwind_synth(&s, "").samples, "0 tid 1 no_user_stack K aaaa\n"
						  "1 tid 1 kernel_walked U 100\n"
						  "2 tid 1 no_module K aaaa U 5555\n");
}

static void add_lbr_sample(struct synth *s, uint64_t ip, struct chain chain, size_t calls)
{
	const size_t start = s->records.size;
	synth_sample(s, .pid = 1, .ip = ip, .chain = chain);
	extend_record(s, start, WORDS(calls, 0));
	for (size_t i = 1; i <= calls; i++)
		extend_record(s, start, WORDS(0x10 * i, 0x1000 * i, 0));
}

static struct synth start_lbr(void)
{
	struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cycles", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK)->attr.branch_sample_type =
		PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | BRANCH_HARDWARE_INDEX;
	return s;
}

Test(recorded_stacks, lbr_gives_the_callers_and_their_addresses_are_those_of_the_calls)
{
	SCOPED_SYNTH struct synth s = start_lbr();
	add_lbr_sample(&s, 0, CHAIN(PERF_CONTEXT_USER, 0x1005, 0xbad), 2);
	add_lbr_sample(&s, 0, CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, PERF_CONTEXT_USER, 0x1005), 1);
	add_lbr_sample(&s, 0, CHAIN(PERF_CONTEXT_KERNEL, KERNEL_ADDRESS), 1);
	add_lbr_sample(&s, 0, CHAIN(PERF_CONTEXT_USER, 0x1005, 0x77), 0);
	expect_text(unwind_synth(&s, "").samples, "0 tid 1 kernel_walked U 1005 10 20\n"
						  "1 tid 1 kernel_walked K aaaa U 1005 10\n"
						  "2 tid 1 kernel_walked K aaaa U 1000 10\n"
						  "3 tid 1 kernel_walked U 1005 77\n");
	expect_text(run_ok("unspool convert -i in -f script -o - | awk 'NR == 3 { print $1 }'"), "10\n");
	expect_text(run_ok("unspool convert -i in -o out.folded --stats stats; jq -c .warnings stats"),
		    "[]\n");
}

Test(recorded_stacks, a_stack_that_fills_the_lbr_is_not_complete)
{
	SCOPED_SYNTH struct synth s = start_lbr();
	const size_t counts[] = { 16, 20, 16, 32 };
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		add_lbr_sample(&s, 0, user_chain(1), counts[i]);
	expect_text(ends_of(&s), "depth_limit kernel_walked kernel_walked depth_limit\n");
	struct buffer *capabilities = &s.recording.features[FEATURE_CPU_PMU_CAPS];
	buffer_append_u32(capabilities, 1);
	feature_append_string(capabilities, "branches");
	feature_append_string(capabilities, "32");
	expect_text(ends_of(&s), "kernel_walked kernel_walked kernel_walked depth_limit\n");
}

Test(recorded_stacks, perfs_off_cpu_samples_weigh_their_time_in_either_form)
{
	for (int has_payload = 0; has_payload <= 1; has_payload++) {
		SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
		struct event *event =
			synth_event(&s, "offcpu-time", has_payload ? PERF_SAMPLE_RAW : PERF_SAMPLE_CALLCHAIN);
		event->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
		event->attr.sample_period = 1;
		synth_comm(&s, 7, 7, "sleeper");
		const uint64_t payload[] = { key_pair(7, 7), 5 * NS_PER_MS, 3, PERF_CONTEXT_USER, 1, 2, 0 };
		if (has_payload)
			synth_sample(&s, .pid = 9, .raw = payload, .raw_size = sizeof(payload));
		else
			synth_sample(&s, .pid = 7, .period = 5 * NS_PER_MS, .chain = user_chain(2));
		synth_save_file(&s, "in");
		expect_text(run_ok("unspool convert -i in -o - --stats stats; jq -c .warnings stats"),
			    "sleeper;[unknown];[unknown] 5000\n[]\n");
	}
}

Test(recorded_stacks, simd_registers_are_skipped_and_what_follows_them_is_read)
{
	enum { SIMD = PERF_SAMPLE_REGS_ABI_64 | REGS_ABI_SIMD };
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	struct perf_event_attr *attr = &synth_event(&s, "cycles", 0)->attr;
	synth_sample(&s, .pid = 1, .ip = 0x5555);
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR |
			     PERF_SAMPLE_PHYS_ADDR;
	attr->sample_regs_user = 1 << 7 | 1 << 8 | 1 << 24; // SP, IP and R16.
	attr->sample_regs_intr = 1;
	extend_record(&s, 0, WORDS(SIMD, 0x7000, 0x6666, 16, 1, 2, 1, 1, 0xaa, 0xbb, 0xcc));
	extend_record(&s, 0, WORDS(8, 0, 8));
	extend_record(&s, 0, WORDS(SIMD, 0x1234, 2, 1, 0, 0, 0xaa, 0xbb, 0x4321));
	expect_text(unwind_synth(&s, "").samples, "0 tid 1 no_module U 6666\n");
	size_t size;
	const char *out = scratch_read("out", &size);
	const uint64_t late_fields[] = { PERF_SAMPLE_REGS_ABI_64, 0x1234, 0x4321 };
	cr_expect_not_null(memmem(out, size, late_fields, sizeof(late_fields)));
}

static const char *warnings_of(const struct synth *s)
{
	synth_save_file(s, "in");
	return run_ok(
		"unspool convert -i in -o p.unspool; unspool convert -i p.unspool -o out.folded --stats stats;"
		"jq -r '.warnings[] | select(.kind == \"input_unused\") | .message' stats");
}

Test(unused_input, what_the_profile_leaves_out_is_named_in_a_warning_that_is_saved)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "dwarf", PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC);
	expect_text(warnings_of(&s), "");
	synth_event(&s, "memory", PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
	expect_contains(warnings_of(&s), ": branch records, latency weights, details of memory accesses\n");
	const size_t start = record_begin(&s.records, RECORD_AUXTRACE, 0);
	extend_record(&s, start, WORDS(0, 0, 0, 0, 0));
	expect_contains(warnings_of(&s), "perf inject --itrace");
}

// Samples, sideband records and the tally.
#include "tests/stream/drained.h"

#define EVERY_FIELD ((UINT64_C(1) << 24) - 1)

static struct sample parse_sample(const struct recording *recording, const struct buffer *bytes)
{
	return decoded(recording, record_view(bytes->bytes, bytes->size)).sample;
}

static void encode_words(struct buffer *out, struct chain words)
{
	append_record(out, PERF_RECORD_SAMPLE, words.entries, words.depth * sizeof(uint64_t));
}

static void add_event_with_every_field(struct synth *synth)
{
	struct perf_event_attr *attr = &synth_event(synth, "all", EVERY_FIELD)->attr;
	attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | READ_FORMAT_LOST;
	attr->branch_sample_type = 1 << 17 | 1 << 19;
	attr->sample_regs_user = 0x180;
	attr->sample_regs_intr = 0x1;
}

// clang-format off
#define LEADING 100, 0x401000, 11ULL << 32 | 10, 5000, 0xadd, 100, 777, 3, 250
#define READ_BLOCK 2, 9, 41, 100, 0, 42, 101, 0
#define RAW 0xabcdULL << 32 | 4
#define BRANCHES 1, 7, 0xf, 0x70, 0xf1, 0xc
#define LATE 61, 62, 63, 2, 64, 65, 66, 67, 68, 8, 69
// clang-format on

Test(sample, every_field_is_found_and_written_back)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	add_event_with_every_field(&synth);
	encode_words(&synth.records, CHAIN(LEADING, READ_BLOCK, 2, PERF_CONTEXT_USER, 0x401000, RAW, BRANCHES,
					   2, 0x7ff0, 0x401000, 8, 0x5a, 8, LATE));
	struct sample sample = parse_sample(&synth.recording, &synth.records);
	cr_expect(sample.ip == 0x401000 && sample.pid == 10 && sample.tid == 11 && sample.time == 5000);
	cr_expect(sample.address == 0xadd && sample.opaque.stream_id == 777 && sample.cpu == 3 &&
		  sample.period == 250);
	cr_expect(sample.counter_count == 2 && sample.counters[1].value == 42 &&
		  sample.counters[1].id == 101);
	cr_expect_str_eq(listed_frames(&sample.stack), " U 1000");
	cr_expect_eq(sample.stack.end, END_KERNEL_WALKED);
	cr_expect(sample.payload.size == 4 && load_u32(sample.payload.start) == 0xabcd);
	cr_expect(load_u64(sample.user.registers.start) == 0x7ff0 && sample.user.range_count == 1);
	cr_expect(sample.user.ranges->size == 8 && sample.user.ranges->bytes[0] == 0x5a);

	SCOPED_BUFFER struct buffer again = { 0 };
	sample_encode(&sample, &again);
	cr_expect(buffers_equal(&again, &synth.records));
}

Test(sample, unwinding_replaces_the_dump_and_passes_the_other_fields_on)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	add_event_with_every_field(&synth);
	encode_words(&synth.records,
		     CHAIN(LEADING, READ_BLOCK, 0, RAW, BRANCHES, 2, 1, 2, 8, 0x5a, 8, LATE, 0xbad));
	struct sample sample = parse_sample(&synth.recording, &synth.records);
	sample.stack = (struct stack){ (struct frame[]){ { 5 }, { 6 } }, 2, .end = END_KERNEL_WALKED };
	synth.recording.events.items[0].attr.sample_type &=
		~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	SCOPED_BUFFER struct buffer out = { 0 }, expected = { 0 };
	sample_encode(&sample, &out);
	encode_words(&expected, CHAIN(LEADING, READ_BLOCK, 3, PERF_CONTEXT_USER, 5, 6, RAW, BRANCHES, LATE));
	cr_expect(buffers_equal(&out, &expected));
}

Test(sample, one_that_is_too_short_for_any_field_is_refused)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	add_event_with_every_field(&synth);
	encode_words(&synth.records,
		     CHAIN(LEADING, READ_BLOCK, 1, 1, RAW, BRANCHES, 2, 1, 2, 8, 0x5a, 8, LATE));
	for (size_t size = RECORD_HEADER_BYTES; size < synth.records.size; size++) {
		SCOPED_FREE uint8_t *exact = xmemdup(synth.records.bytes, size);
		struct record record = record_view(exact, size);
		struct sample_layout sample;
		struct error err;
		cr_assert_not(sample_scan(&synth.recording, &record, &sample, &err), "accepted %zu bytes",
			      size);
	}
}

Test(sample, stale_bytes_past_dyn_size_are_not_copied)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_RAW);
	synth_event(&synth, "e", 0)->attr.sample_type = PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;
	const uint64_t stale = 0x5ec2e75ec2e75ec2;
	const struct {
		uint64_t filled, kept;
	} cases[] = { { 3, 0xe75ec2 }, { 0, 0 } };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_BUFFER struct buffer in = { 0 }, out = { 0 }, expected = { 0 };
		encode_words(&in, CHAIN(24, stale, stale, stale, cases[i].filled, 99));
		const struct record record = record_view(in.bytes, in.size);
		struct sample_layout sample;
		struct error err;
		cr_assert(sample_scan(&synth.recording, &record, &sample, &err));
		size_t size = sample_trimmed_size(&sample);
		cr_expect_eq(sample_copy_trimmed(&sample, buffer_extend(&out, size)), size);
		encode_words(&expected, CHAIN(8, cases[i].kept, cases[i].filled, 99));
		cr_expect(buffers_equal(&out, &expected));
	}
}

Test(sample, a_tail_and_its_off_cpu_parts_are_read_only_in_our_streams)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
	const struct event *event = synth_event(&synth, "off-cpu", PERF_SAMPLE_CALLCHAIN);
	struct wait wait = { .blocked_ns = 7,
			     .waker_name = "waker",
			     .waker_stack = { (struct frame[]){ { 1, FRAME_KERNEL }, { 2 }, { 3 } }, 3 } };
	sample_encode(&(struct sample){ event, .stack.end = END_BAD_FRAME, .wait = &wait }, &synth.records);
	struct sample ours = parse_sample(&synth.recording, &synth.records);
	cr_assert(ours.stack.end == END_BAD_FRAME && ours.wait && ours.wait->blocked_ns == 7);
	cr_expect_str_eq(listed_frames(&ours.wait->waker_stack), " K 1 U 2 3");
	cr_expect_str_eq(ours.wait->waker_name, "waker");

	synth.recording.kind = STREAM_FOREIGN;
	struct sample foreign = parse_sample(&synth.recording, &synth.records);
	cr_expect(!foreign.wait && foreign.stack.end == END_NO_USER_STACK);
}

Test(sample, a_record_alone_says_that_it_lacks_the_outer_end_of_a_long_stack)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
	const struct event *event = synth_event(&synth, "e", PERF_SAMPLE_CALLCHAIN);
	static struct frame frames[10000] = { { 42 } };
	sample_encode(&(struct sample){ event, .stack = { frames, COUNT_OF(frames) } }, &synth.records);
	struct sample sample = parse_sample(&synth.recording, &synth.records);
	cr_expect(synth.records.size <= RECORD_MAX_BYTES && sample.stack.depth > 8150);
	cr_expect(sample.stack.frames->address == 42 && sample.stack.end == END_DEPTH_LIMIT);
}

Test(sample, a_stack_of_any_length_passes_through_every_stream_whole)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
	synth_event(&synth, "e", PERF_SAMPLE_CALLCHAIN);
	static uint64_t entries[30000];
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		entries[i] = 0x1000 + i;
	synth_sample(&synth, .pid = 1, .chain = { (const uint8_t *)entries, COUNT_OF(entries) });
	synth_sample(&synth, .pid = 1, .chain = CHAIN(0x1000));
	synth_save_pipe(&synth, "in");
	run_ok("unspool convert -i in -o a.unspool && unspool convert -i a.unspool -o a.data && unspool convert -i a.data -o a.txt");
	expect_text(
		run_ok("awk '/^\t/ { frames++; last = $1 } /^$/ { print frames, last; frames = 0 }' a.txt"),
		"30000 852f\n1 1000\n");
}

Test(sample, events_are_told_apart_by_id_without_identifier)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	for (int i = 0; i < 2; i++)
		synth_event(&synth, "e", PERF_SAMPLE_ID)->attr.sample_type &= ~PERF_SAMPLE_IDENTIFIER;
	synth_sample(&synth, .event = 1);
	cr_expect_eq(parse_sample(&synth.recording, &synth.records).event->index, 1);

	synth.records.size = 0;
	synth_sideband(&synth,
		       (struct sideband){ PERF_RECORD_SWITCH, .event = &synth.recording.events.items[1] });
	struct record record = record_view(synth.records.bytes, synth.records.size);
	cr_expect_eq(recording_event_of(&synth.recording, &record)->index, 1);
}

static struct sideband round_trip(struct synth *synth, struct sideband sideband)
{
	synth->records.size = 0;
	synth_sideband(synth, sideband);
	cr_expect_eq(synth->records.size % 8, 0);
	struct record record = record_view(synth->records.bytes, synth->records.size);
	struct error err;
	cr_assert(sideband_parse(&synth->recording, &record, &sideband, &err), "%s", err.message);
	return sideband;
}

Test(sideband, each_kind_reads_back_with_its_trailer)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_RAW);
	synth_event(&synth, "e", 0);
	synth.cpu = 5;
	struct sideband got =
		round_trip(&synth, (struct sideband){ PERF_RECORD_MMAP, .pid = 1, .tid = 2, .time = 9,
						      .mmap = { 0x1000, 0x2000, 0x3000,
								.build_id = build_id_from("abc", 3),
								.is_executable = true, .path = "/bin/x" } });
	cr_expect(got.type == PERF_RECORD_MMAP && got.pid == 1 && got.tid == 2 && got.time == 9 &&
		  got.cpu == 5);
	cr_expect(got.mmap.file_offset == 0x3000 && got.mmap.is_executable && !got.mmap.inode);
	cr_expect_str_eq(build_id_hex(&got.mmap.build_id).text, "616263");
	cr_expect_str_eq(got.mmap.path, "/bin/x");

	got = round_trip(&synth,
			 (struct sideband){ PERF_RECORD_MMAP, .mmap = { .inode = 77, .path = "data" } });
	cr_expect(got.mmap.inode == 77 && !got.mmap.build_id.size && !got.mmap.is_executable);
	got = round_trip(&synth, (struct sideband){ PERF_RECORD_FORK, .pid = 3, .tid = 4, .task = { 1, 2 } });
	cr_expect(got.pid == 3 && got.tid == 4 && got.task.parent_pid == 1 && got.task.parent_tid == 2);
	got = round_trip(&synth, (struct sideband){ PERF_RECORD_COMM, .comm = { "exactly8", true } });
	cr_expect(got.comm.is_exec && !strcmp(got.comm.name, "exactly8"));
	got = round_trip(&synth, (struct sideband){ RECORD_CALLCHAIN_DEFERRED, .pid = 6, .tid = 7,
						    .deferred = { 0xc00c1e, CHAIN(8, 9).entries, 2 } });
	cr_expect(got.tid == 7 && got.deferred.cookie == 0xc00c1e && got.deferred.depth == 2);
}

static void add_loss(struct tally *tally, uint32_t type, const struct event *event, uint64_t time,
		     uint64_t count)
{
	tally_add(tally, &(struct item){ ITEM_SIDEBAND, .sideband = { type, .event = event, .time = time,
								      .lost = { count } } });
}

Test(tally, the_closing_totals_of_perf_are_not_counted_twice_in_either_order)
{
	struct tally totals_last = { 0 }, totals_first = { 0 };
	add_loss(&totals_first, PERF_RECORD_LOST_SAMPLES, NULL, 0, 13);
	add_loss(&totals_first, PERF_RECORD_LOST, NULL, 1, 10);
	add_loss(&totals_last, PERF_RECORD_LOST, NULL, 1, 10);
	add_loss(&totals_last, PERF_RECORD_LOST_SAMPLES, NULL, 0, 6);
	add_loss(&totals_last, PERF_RECORD_LOST_SAMPLES, NULL, 0, 7);
	cr_expect(totals_first.lost_ring == 10 && totals_first.lost_kernel == 3);
	cr_expect(totals_last.lost_ring == 10 && totals_last.lost_kernel == 3);

	add_loss(&totals_last, PERF_RECORD_LOST, NULL, 2, 0);
	add_loss(&totals_last, PERF_RECORD_LOST_SAMPLES, NULL, 3, 2); // The kernel's own, with a time.
	cr_expect_eq(tally_lost_samples(&totals_last), 15);
}

Test(tally, only_a_sideband_ring_of_our_own_loses_no_samples)
{
	struct tally tally = { 0 };
	add_loss(&tally, PERF_RECORD_LOST, &(struct event){ .role = ROLE_SIDEBAND }, 1, 4);
	add_loss(&tally, PERF_RECORD_LOST, &(struct event){ .role = ROLE_SIDEBAND, .shares_ring = true }, 1,
		 5);
	cr_expect(tally.lost_sideband == 4 && tally.lost_ring == 5);
}

Test(tally, the_summary_never_rounds_up_to_all_complete)
{
	struct tally tally = { .samples = 100010, .lost_ring = 1200 };
	tally.stack_ends[END_ROOT] = 99999;
	tally.stack_ends[END_SHED] = 1;
	tally.stack_ends[END_NO_USER_STACK] = 10;
	SCOPED_BUFFER struct buffer line = { 0 };
	tally_describe(&tally, &line);
	cr_expect_str_eq(buffer_text(&line),
			 "100,010 samples, 1,200 lost to ring overflow, 99.9% of stacks complete");
}

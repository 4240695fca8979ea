#include "common/stream/reader.h"
#include "tests/mux/streams.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

static struct stream_reader *open_as_perf_data(void)
{
	run_ok("unspool-mux -i in -o a.data");
	struct error err;
	struct stream_reader *reader =
		stream_reader_open(&(struct endpoint){ scratch_path("a.data"), -1 }, &err);
	cr_assert(reader, "%s", err.message);
	return reader;
}

static struct sample next_sample(struct stream_reader *reader)
{
	struct item item;
	do
		cr_assert_eq(stream_reader_next_item(reader, &item), READ_RECORD);
	while (item.kind != ITEM_SAMPLE);
	return item.sample;
}

#define EXPECT_CHAIN(stack, ...)                                                            \
	do {                                                                                \
		const uint64_t expected[] = { __VA_ARGS__ };                                \
		uint64_t entries[16];                                                       \
		cr_assert_eq(chain_encode(&(stack), COUNT_OF(entries), (uint8_t *)entries), \
			     COUNT_OF(expected));                                           \
		cr_expect_arr_eq(entries, expected, sizeof(expected));                      \
	} while (0)

Test(perf, chains_are_rebuilt_with_their_markers_and_tails)
{
	save_varied_stream();
	struct stream_reader *reader = open_as_perf_data();
	cr_expect_eq(stream_reader_recording(reader)->kind, STREAM_UNWOUND);
	struct sample first = next_sample(reader);
	EXPECT_CHAIN(first.stack, PERF_CONTEXT_USER, 0x10000210, 0x10000110);
	cr_expect_eq(next_sample(reader).stack.end, END_BAD_FRAME);
	struct sample off_cpu = next_sample(reader);
	EXPECT_CHAIN(off_cpu.stack, PERF_CONTEXT_KERNEL, 0xffffffff81000310, PERF_CONTEXT_USER, 0x20000210,
		     0x10000110);
	EXPECT_CHAIN(off_cpu.wait->waker_stack, PERF_CONTEXT_KERNEL, 0xffffffff81000410, PERF_CONTEXT_USER,
		     0x10000110);
	cr_expect(off_cpu.stack.is_guessed && !off_cpu.stack.is_unwound);
	cr_expect_eq(off_cpu.wait->blocked_ns, 4000);
	stream_reader_close(reader);
}

Test(perf, build_ids_are_listed_for_the_modules_that_were_hit)
{
	save_small_stream();
	struct stream_reader *reader = open_as_perf_data();
	const struct recording *recording = stream_reader_recording(reader);
	cr_assert_eq(recording->build_ids.count, 1);
	cr_expect_str_eq(build_id_hex(recording_build_id(recording, "/bin/app")).text,
			 "1111111111111111111111111111111111111111");
	stream_reader_close(reader);
}

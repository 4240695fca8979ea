#include "tests/unwind/unwound.h"

#include <inttypes.h>

#include "common/stream/reader.h"

static void list_sample(const struct sample *sample, struct buffer *out)
{
	buffer_printf(out, "%" PRIu64 " tid %u %s", (sample->time - SYNTH_START_NS) / NS_PER_US, sample->tid,
		      stack_end_name(sample->stack.end));
	buffer_append_text(out, listed_frames(&sample->stack));
	for (size_t i = 0; i < sample->counter_count; i++)
		buffer_printf(out, " =%" PRIu64, sample->counters[i].value);
	const struct wait *off = sample->wait;
	if (off)
		buffer_printf(out, " off %" PRIu64 "=%" PRIu64 "+%" PRIu64, sample->period / NS_PER_US,
			      off->blocked_ns / NS_PER_US, off->runnable_ns / NS_PER_US);
	if (off && off->waker_tid != UINT32_MAX)
		buffer_printf(out, " by %s/%u", off->waker_name, off->waker_tid);
	buffer_append_text(out, off ? listed_frames(&off->waker_stack) : "");
	buffer_append_u8(out, '\n');
}

struct unwound unwind_synth(const struct synth *synth, const char *arguments)
{
	synth_save_pipe(synth, "in");
	run_ok("unspool-unwind %s < <(cat in) > out", arguments);
	struct error err;
	struct stream_reader *reader =
		stream_reader_open(&(struct endpoint){ scratch_path("out"), -1 }, &err);
	cr_assert_not_null(reader, "%s", err.message);
	struct unwound unwound = { 0 };
	SCOPED_BUFFER struct buffer lines = { 0 };
	for (struct item item; stream_reader_next_item(reader, &item) == READ_RECORD;) {
		tally_add(&unwound.tally, &item);
		if (item.kind == ITEM_SAMPLE || item.kind == ITEM_SIDEBAND)
			unwound.records_of_type[item.record.type]++;
		if (item.kind == ITEM_SAMPLE)
			list_sample(&item.sample, &lines);
	}
	cr_expect_eq(stream_reader_ending(reader)->outcome, UNSPOOL__END__OUTCOME__COMPLETE);
	stream_reader_close(reader);
	unwound.samples = text_of("%s", buffer_text(&lines));
	return unwound;
}

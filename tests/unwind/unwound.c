#include "tests/unwind/unwound.h"

#include <inttypes.h>

#include "common/stream/reader.h"

static void list_chain(struct chain chain, struct buffer *out)
{
	for (size_t i = 0; i < chain.depth; i++) {
		uint64_t entry = chain_at(chain, i);
		if (entry == PERF_CONTEXT_KERNEL || entry == PERF_CONTEXT_USER)
			buffer_append_text(out, entry == PERF_CONTEXT_USER ? " U" : " K");
		else
			buffer_printf(out, " %" PRIx64, entry & 0xffff);
	}
}

static void list_sample(const struct sample *sample, struct buffer *out)
{
	buffer_printf(out, "%" PRIu64 " tid %u %s", (sample->time - SYNTH_START_NS) / NS_PER_US, sample->tid,
		      stack_end_name(sample->tail.end));
	list_chain(sample->chain, out);
	for (size_t i = 0; i < sample->counter_count; i++)
		buffer_printf(out, " =%" PRIu64, sample_counter(sample, i).value);
	const struct off_cpu *off = &sample->off_cpu;
	if (sample->tail.flags & TAIL_OFF_CPU)
		buffer_printf(out, " off %" PRIu64 "=%" PRIu64 "+%" PRIu64, sample->period / NS_PER_US,
			      off->blocked_ns / NS_PER_US, off->runnable_ns / NS_PER_US);
	if (sample->tail.flags & TAIL_OFF_CPU && off->waker_tid != UINT32_MAX)
		buffer_printf(out, " by %s/%u", off->waker_name, off->waker_tid);
	list_chain(sample->waker_chain, out);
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
	for (struct record record; stream_reader_next(reader, &record) == READ_RECORD;) {
		SCOPED_NOTE Note *note = record_is_note(&record) ? note_parse(&record) : NULL;
		struct sample sample;
		if (note)
			tally_add_note(&unwound.tally, note);
		if (record.type < RECORD_FIRST_USER_TYPE)
			unwound.records_of_type[record.type]++;
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		if (!sample_parse(stream_reader_recording(reader), &record, &sample, &err))
			cr_assert_fail("%s", err.message);
		tally_add_sample(&unwound.tally, &sample);
		list_sample(&sample, &lines);
	}
	cr_expect_eq(stream_reader_ending(reader)->outcome, UNSPOOL__END__OUTCOME__COMPLETE);
	stream_reader_close(reader);
	unwound.samples = text_of("%s", buffer_text(&lines));
	return unwound;
}

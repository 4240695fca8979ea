#include "unwind/head/output.h"

#include "common/ipc/run_stats.h"
#include "common/stream/perf_file.h"

// perf holds records until a round ends, so even a recording without markers gets some.
enum { MAX_RECORDS_IN_ROUND = 16384 };

static void describe_unwound(struct event *event)
{
	struct perf_event_attr *attr = &event->attr;
	attr_set_flag(attr, ATTR_DEFER_CALLCHAIN, false);
	attr_set_flag(attr, ATTR_DEFER_OUTPUT, false);
	if (event_has_dumps(event)) {
		attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_regs_user = attr->sample_stack_user = attr->exclude_callchain_user = 0;
	}
	if (event->role ==
	    ROLE_OFF_CPU) { // No longer a tracepoint; perf gives its own off-CPU event this type.
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_BPF_OUTPUT;
		attr->sample_type = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_RAW) | PERF_SAMPLE_PERIOD;
	}
}

static void write_bytes(struct unwind_output *output, const void *bytes, size_t size)
{
	if (output->file)
		perf_file_write(output->file, bytes, size);
	else
		stream_writer_write(output->writer, bytes, size);
}

static void count(struct unwind_output *output, const struct record *record)
{
	struct error unused;
	struct sample sample;
	struct sideband sideband;
	SCOPED_NOTE Note *note = record_is_note(record) ? note_parse(record) : NULL;
	if (note)
		tally_add_note(&output->tally, note);
	else if (record->type == PERF_RECORD_SAMPLE &&
		 sample_parse(&output->recording, record, &sample, &unused))
		tally_add_sample(&output->tally, &sample);
	else if (record->type < RECORD_FIRST_USER_TYPE &&
		 sideband_parse(&output->recording, record, &sideband, &unused))
		tally_add_sideband(&output->tally, &sideband);
}

static void end_round(struct unwind_output *output)
{
	static const struct perf_event_header marker = { RECORD_FINISHED_ROUND, 0, sizeof(marker) };
	if (output->records_in_round)
		write_bytes(output, &marker, sizeof(marker));
	output->records_in_round = 0;
}

static void copy_record(struct filter *filter, const struct record *record, uint64_t time)
{
	(void)time;
	struct unwind_output *output = (struct unwind_output *)filter;
	if (output_is_named_file(output))
		count(output, record);
	output->samples_written += record->type == PERF_RECORD_SAMPLE;
	write_bytes(output, record->bytes, record->size);
}

static void write_in_rounds(struct filter *filter, const struct record *record, uint64_t time)
{
	struct unwind_output *output = (struct unwind_output *)filter;
	if (record->type != RECORD_FINISHED_ROUND)
		copy_record(filter, record, time);
	if (record->type == RECORD_FINISHED_ROUND || ++output->records_in_round == MAX_RECORDS_IN_ROUND)
		end_round(output);
}

void output_begin(struct unwind_output *output, struct stream_writer *writer, const struct recording *input,
		  uint64_t rotate_ns)
{
	*output = (struct unwind_output){ .last = { copy_record }, .first = &output->last, .writer = writer };
	struct recording *recording = &output->recording;
	recording_copy(recording, input);
	if (input->kind < STREAM_UNWOUND) {
		recording->kind = STREAM_UNWOUND;
		ARRAY_EACH (event, &recording->events)
			describe_unwound(event);
		output->last.write = write_in_rounds;
		output->first = off_cpu_filter_create(recording, output->first);
		output->first = boundary_filter_create(recording, rotate_ns, output->first);
		output->first = totals_filter_create(recording, output->first);
		output->first = deferred_filter_create(recording, output->first);
	}
	if (!writer->queue) {
		output->file = perf_file_begin(&writer->file, recording);
		return;
	}
	SCOPED_BUFFER struct buffer preamble = { 0 };
	recording_encode(recording, &preamble);
	stream_writer_write(writer, preamble.bytes, preamble.size);
}

bool output_end(struct unwind_output *output, const struct ending *ending, struct error *err)
{
	while (output->first != &output->last) {
		struct filter *filter = output->first;
		output->first = filter->next;
		filter->finish(filter);
	}
	run_stats_post(true);
	SCOPED_BUFFER struct buffer end = { 0 };
	note_encode_end(&output->recording, ending->outcome, ending->reason[0] ? ending->reason : NULL, &end);
	write_bytes(output, end.bytes, end.size);
	if (!output->file)
		return stream_writer_commit(output->writer, err);
	perf_file_finish(output->file);
	if (ending_is_failure(ending))
		return output_file_salvage(&output->writer->file, err);
	return stream_writer_commit(output->writer, err);
}

void output_deinit(struct unwind_output *output)
{
	recording_deinit(&output->recording);
}

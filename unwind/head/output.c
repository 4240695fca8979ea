#include "unwind/head/output.h"

#include "common/ipc/run_stats.h"
#include "common/stream/perf_file.h"
#include "common/stream/warnings.h"
#include "unwind/head/unused_input.h"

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
	if (event_has_lbr_stacks(event))
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (event_has_off_cpu_payload(event))
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD;
	if (event->role == ROLE_OFF_CPU) { // It becomes the type that perf gives its own off-CPU event.
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_BPF_OUTPUT;
		attr->sample_type = (attr->sample_type & ~(uint64_t)PERF_SAMPLE_RAW) | PERF_SAMPLE_PERIOD;
	}
}

static void end_round(struct unwind_output *output)
{
	static const struct perf_event_header marker = { RECORD_FINISHED_ROUND, 0, sizeof(marker) };
	if (output->records_in_round)
		stream_writer_write(output->writer, &marker, sizeof(marker));
	output->records_in_round = 0;
}

static void write_item(struct filter *filter, struct item *item)
{
	struct unwind_output *output = (struct unwind_output *)filter;
	if (output_is_named_file(output))
		tally_add(&output->tally, item);
	output->samples_written += item->kind == ITEM_SAMPLE;
	output->encoded.size = 0;
	item_encode(&output->recording, item, &output->encoded);
	stream_writer_write(output->writer, output->encoded.bytes, output->encoded.size);
}

static void write_in_rounds(struct filter *filter, struct item *item)
{
	struct unwind_output *output = (struct unwind_output *)filter;
	if (item->kind != ITEM_ROUND)
		write_item(filter, item);
	if (item->kind == ITEM_ROUND || ++output->records_in_round == MAX_RECORDS_IN_ROUND)
		end_round(output);
}

void output_write(struct unwind_output *output, struct item *item)
{
	if (item->kind == ITEM_SAMPLE)
		item->sample.event = &output->recording.events.items[item->sample.event->index];
	else
		unused_input_check_item(item);
	output->first->write(output->first, item);
}

void output_begin(struct unwind_output *output, struct stream_writer *writer, const struct recording *input,
		  uint64_t rotate_ns)
{
	*output = (struct unwind_output){ .last = { write_item }, .first = &output->last, .writer = writer };
	struct recording *recording = &output->recording;
	recording_copy(recording, input);
	if (input->kind < STREAM_UNWOUND) {
		recording->kind = STREAM_UNWOUND;
		ARRAY_EACH (event, &recording->events)
			describe_unwound(event);
		output->last.write = write_in_rounds;
		output->first = off_cpu_filter_create(recording, output->first);
		output->first = boundary_filter_create(rotate_ns, output->first);
		output->first = totals_filter_create(recording, output->first);
		output->first = deferred_filter_create(recording, output->first);
		output->first = recorded_stacks_filter_create(recording, output->first);
		unused_input_check_events(input);
	} else {
		output->first = boundary_filter_create(rotate_ns, output->first);
	}
	if (writer->queue)
		stream_writer_begin(writer, recording);
	else
		perf_file_begin(&writer->file, recording);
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
	warnings_encode_raised(&output->recording, &end);
	note_encode_end(&output->recording, ending->outcome, ending->reason, &end);
	stream_writer_write(output->writer, end.bytes, end.size);
	if (output->writer->queue)
		return stream_writer_commit(output->writer, err);
	perf_file_finish(&output->writer->file, &output->recording);
	if (ending_spares_older_files(ending, output->samples_written))
		return output_file_salvage(&output->writer->file, err);
	return stream_writer_commit(output->writer, err);
}

void output_deinit(struct unwind_output *output)
{
	recording_deinit(&output->recording);
	buffer_deinit(&output->encoded);
}

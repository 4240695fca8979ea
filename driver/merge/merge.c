// The merge stage, which the driver starts as another image of itself. It looks at the start of every input
// to learn its events and time, and then reads one input at a time, so its memory does not follow their
// number. For an input that has no names yet, it runs the unwind and symbolize stages.
#include <stdio.h>

#include "common/cli/stage.h"
#include "common/system/confinement.h"
#include "driver/merge/splicer.h"
#include "driver/pipeline.h"
#include "driver/subcommands.h"

struct merge_input {
	const char *path;
	event_matches matches;
	bool is_symbolized;
	uint32_t clock;      // Inputs from one boot of one machine have the same number.
	uint64_t first_time; // 0 if unknown.
	size_t place;        // On the command line.

	// While it is being read. A pipe can be opened only once, so it stays open from the first look.
	struct profile profile;
	struct pipeline pools;
	int socket;
};

struct merge {
	struct stage_options stage;
	struct pool_arguments pools;
	text_list paths;
	ARRAY(struct merge_input) inputs;
	struct intern clocks;
	struct merged_recording merged;
	struct stream_writer writer;
	struct splicer splicer;
	struct ending ending;
};

static bool open_input(struct merge *merge, struct merge_input *input, struct error *err)
{
	if (!input->is_symbolized) {
		pipeline_init_within_stage(&input->pools, merge->stage.run_stats_fd);
		if (!pipeline_start_pools(&input->pools, &merge->pools, input->path, 0, &input->socket, err))
			return false;
	}
	return profile_open(&input->profile, &(struct endpoint){ input->path, fd_take(&input->socket) }, err);
}

// Returns the exit status of its stages, which end once they have no reader.
static int close_input(struct merge_input *input)
{
	profile_deinit(&input->profile);
	return input->pools.children.count ? pipeline_finish(&input->pools, NULL) : EXIT_OK;
}

static bool add_recording(struct merge *merge, struct merge_input *input, const struct recording *recording,
			  struct error *err)
{
	const char *host = recording_text(recording, FEATURE_HOSTNAME) ?: "";
	input->clock = intern_text(&merge->clocks, *recording->boot_id ? recording->boot_id : host);
	return merged_recording_add(&merge->merged, recording, input->path, &input->matches, err);
}

static bool survey_input(struct merge *merge, struct merge_input *input, struct error *err)
{
	if (!strcmp(input->path, "-") || input_has_producer(input->path))
		return open_input(merge, input, err) &&
		       add_recording(merge, input, input->profile.recording, err);
	const struct endpoint file = { input->path, -1, merge->pools.values.limits.max_memory_bytes };
	struct stream_reader *reader = stream_reader_open(&file, err);
	if (!reader)
		return false;
	const struct recording *recording = stream_reader_recording(reader);
	input->is_symbolized = recording->kind == STREAM_SYMBOLIZED;
	for (struct item item; !input->first_time && stream_reader_next_item(reader, &item) == READ_RECORD;)
		input->first_time = item.time;
	bool is_added = add_recording(merge, input, recording, err);
	stream_reader_close(reader);
	return is_added;
}

static int compare_inputs(const void *left, const void *right)
{
	const struct merge_input *a = left, *b = right;
	return COMPARE(a->clock, b->clock) ?: COMPARE(a->first_time, b->first_time) ?: COMPARE(a->place, b->place);
}

static bool survey_inputs(struct merge *merge, struct error *err)
{
	ARRAY_EACH (path, &merge->paths)
		ARRAY_PUSH(&merge->inputs, { *path, .place = merge->inputs.count, .socket = -1 });
	ARRAY_EACH (input, &merge->inputs)
		if (!survey_input(merge, input, err) || (stage_interrupted && !fail(err, "interrupted")))
			return false;
	ARRAY_SORT(&merge->inputs, compare_inputs);
	merged_recording_finish(&merge->merged);
	SCOPED_FREE char *title = xasprintf("%zu profiles merged", merge->paths.count);
	recording_set_command_line(&merge->merged.recording, (char *[]){ title, NULL });
	return true;
}

// What is wrong with one input does not keep the others from being read. The first fault ends the stream.
static bool copy_input(struct merge *merge, struct merge_input *input, bool continues_clock,
		       struct error *err)
{
	if (!input->profile.reader && !open_input(merge, input, err))
		return false;
	if (input->profile.recording->events.count != input->matches.count)
		return fail(err, "%s has changed since it was first read", input->path);
	splicer_begin_input(&merge->splicer, &input->profile, &input->matches, continues_clock);
	for (struct item item; !merge->writer.reader_has_gone && profile_await(&input->profile, &item);) {
		splicer_write(&merge->splicer, &item);
		if (item.kind == ITEM_DEFINITIONS)
			run_stats_post(false);
	}
	splicer_end_input(&merge->splicer);
	if (merge->ending.outcome == UNSPOOL__END__OUTCOME__COMPLETE)
		merge->ending = *stream_reader_ending(input->profile.reader);
	close_input(input);
	return stream_writer_flush(&merge->writer, err) && (!stage_interrupted || fail(err, "interrupted"));
}

static bool write_stream(struct merge *merge, struct error *err)
{
	const struct recording *recording = &merge->merged.recording;
	merge->splicer.recording = recording;
	merge->splicer.writer = &merge->writer;
	stream_writer_begin(&merge->writer, recording);
	SCOPED_BUFFER struct buffer notes = { 0 };
	warnings_encode_raised(recording, &notes);
	stream_writer_write(&merge->writer, notes.bytes, notes.size);
	if (!stream_writer_flush(&merge->writer, err))
		return false;
	ARRAY_EACH (input, &merge->inputs) {
		if (copy_input(merge, input, input == merge->inputs.items || input[-1].clock == input->clock,
			       err))
			continue;
		merge->ending.outcome = UNSPOOL__END__OUTCOME__STAGE_FAILED;
		if (*err->message)
			memcpy(merge->ending.reason, err->message, sizeof(merge->ending.reason));
		else
			snprintf(merge->ending.reason, sizeof(merge->ending.reason), "cannot read %s",
				 input->path);
		break;
	}
	SCOPED_BUFFER struct buffer end = { 0 };
	note_encode_end(recording, merge->ending.outcome, merge->ending.reason, &end);
	stream_writer_write(&merge->writer, end.bytes, end.size);
	return stream_writer_commit(&merge->writer, err);
}

static const struct option_spec rotate_spec = { 0, "rotate", "TIME", NULL, OPTION_DURATION };

int merge_main(char **argv)
{
	static struct merge merge = { STAGE_OPTIONS_INIT };
	const struct option_binding bindings[] = {
		{ &stage_link_options, &merge.stage },
		{ &(struct option_group){ "", &rotate_spec, 1 }, &merge.splicer.rotation.period_ns },
		POOL_ARGUMENT_BINDINGS(&merge.pools),
	};
	const struct command_spec command = { MERGE_STAGE, .bindings = bindings,
					      .binding_count = COUNT_OF(bindings),
					      .most_operands = SIZE_MAX };
	struct error err;
	if (!options_parse(&command, argv, &merge.paths, &err) ||
	    !stage_begin(&merge.stage, STAGE_MERGE, &err))
		return error_report(&err);
	confine_head(); // The heads that it starts can have no more than it keeps.
	stage_handle_interrupts(&(struct endpoint){ "", -1 });
	bool is_ok = stream_writer_open(&merge.writer, &merge.stage.output, &err) &&
		     survey_inputs(&merge, &err) && write_stream(&merge, &err);
	int status = is_ok ? EXIT_OK : error_report(&err);
	ARRAY_EACH (input, &merge.inputs) {
		int pools_status = close_input(input);
		status = status == EXIT_NEIGHBOUR_GONE && pools_status ? pools_status : status;
	}
	stream_writer_deinit(&merge.writer);
	return status;
}

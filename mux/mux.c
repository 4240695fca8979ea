#include "mux/mux.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/base/units.h"
#include "common/cli/pool_options.h"
#include "common/profile/findings.h"
#include "mux/comparison.h"
#include "mux/hottest.h"
#include "mux/memory_cap.h"
#include "mux/outputs.h"
#include "mux/rotation/carry_over.h"
#include "mux/rotation/long_waits.h"
#include "mux/stats.h"
#include "mux/status_line.h"
#include "mux/summary.h"

enum { ITEMS_PER_TURN = 1024, WAIT_MS = 250 };
#define HOOK_PATIENCE_NS (5 * NS_PER_SECOND)

struct mux {
	struct outputs outputs;
	struct output_file stats;
	struct profile profile;
	struct selector selector;
	struct writer_context context;
	uint64_t max_memory_bytes;

	struct rotation rotation; // Has a period only if no earlier stage was told it.
	uint64_t file_start_time; // In record time; 0 in the first file.
	uint64_t next_start_time; // Unless 0, a period has ended, and the next file is due to start then.
	struct carry_over *carry_over; // NULL without rotation.
	struct long_waits long_waits;

	struct tally tally, file_tally; // Samples that are not selected count as filtered.
	uint64_t held_back;             // In the current file.
	uint64_t samples_received;      // To compare with run_stats.samples_taken.
	uint64_t *samples_by_event;
	struct hottest hottest;
	struct findings findings;
	struct status_line status_line;
};

static void mux_deinit(struct mux *mux)
{
	findings_deinit(&mux->findings);
	hottest_deinit(&mux->hottest);
	free(mux->samples_by_event);
	carry_over_destroy(mux->carry_over);
	long_waits_deinit(&mux->long_waits);
	outputs_deinit(&mux->outputs);
	output_file_deinit(&mux->stats);
	selector_deinit(&mux->selector);
	profile_deinit(&mux->profile);
}

static bool mux_open(struct mux *mux, const struct stage_options *stage, const struct output_options *options,
		     struct error *err)
{
	if (stage->input.queue_socket < 0 && !output_options_spare_input(options, stage->input.path, err))
		return false;
	if (!outputs_open(&mux->outputs, options, err) ||
	    (options->stats && !output_file_open(&mux->stats, options->stats, false, 0666, err)) ||
	    !profile_open(&mux->profile, &stage->input, err))
		return false;
	mux->rotation.period_ns = stage_is_driven(stage) ? 0 : options->rotate_ns;
	if (options->rotate_ns && !long_waits_collect(&mux->long_waits, &mux->profile, mux->rotation, err))
		return false;
	if (!selector_init(&mux->selector, &options->criteria, &mux->profile, err))
		return false;
	mux->context = (struct writer_context){ .profile = mux->selector.profile,
						.weight = options->criteria.weight,
						.tally = &mux->file_tally,
						.is_comparison = options->diff.count };
	if (options->event &&
	    !recording_find_event(mux->profile.recording, options->event, &mux->context.only_event, err))
		return false;
	if (options->rotate_ns)
		mux->carry_over = carry_over_create(&mux->profile, &mux->outputs);
	mux->samples_by_event = xcalloc(mux->profile.recording->events.count + 1, sizeof(uint64_t));
	mux->hottest.context = &mux->context;
	mux->findings.profile = mux->selector.profile;
	if (!outputs_may_reach_a_terminal(&mux->outputs))
		status_line_init(&mux->status_line);
	outputs_begin(&mux->outputs, &mux->context);
	return true;
}

// Without a clock snapshot, record time stands in for the time of day.
static uint64_t file_start_realtime(const struct mux *mux)
{
	return clocks_realtime_at(&mux->profile.clocks, mux->file_start_time ?: mux->profile.first_time);
}

// Stands in for records that were held back, so that the files still account for every sample taken.
static void write_counts(struct mux *mux, uint64_t filtered, uint64_t lost_kernel, uint64_t abandoned)
{
	if (!filtered && !lost_kernel && !abandoned)
		return;
	Unspool__Counts counts = UNSPOOL__COUNTS__INIT;
	counts.has_lost_queue = counts.has_abandoned = abandoned != 0;
	counts.lost_queue = counts.abandoned = abandoned;
	counts.has_filtered = filtered != 0;
	counts.filtered = filtered;
	counts.has_lost_kernel = lost_kernel != 0;
	counts.lost_kernel = lost_kernel;
	const struct item item = { ITEM_NOTE, .note = &NOTE_OF(COUNTS, .counts = &counts) };
	tally_add(&mux->file_tally, &item);
	outputs_write(&mux->outputs, &item);
}

static bool end_files(struct mux *mux, const struct ending *ending, bool spares_older_files,
		      struct error *err)
{
	write_counts(mux, mux->held_back, 0, 0);
	mux->held_back = 0;
	return outputs_end(&mux->outputs,
			   &(struct closing){ ending, spares_older_files, file_start_realtime(mux) }, err);
}

static bool start_next_files(struct mux *mux, struct error *err)
{
	if (!end_files(mux, &(struct ending){ UNSPOOL__END__OUTCOME__COMPLETE }, false, err))
		return false;
	mux->file_start_time = mux->next_start_time;
	mux->next_start_time = 0;
	if (!outputs_reopen(&mux->outputs, file_start_realtime(mux), err))
		return false;
	mux->file_tally = (struct tally){ .is_multiplexed = mux->tally.is_multiplexed };
	outputs_begin(&mux->outputs, &mux->context);
	carry_over_begin_file(mux->carry_over, mux->file_start_time);
	return true;
}

static bool is_held_back(const struct mux *mux, const struct item *item)
{
	const struct event *only = mux->context.only_event;
	return only && item->kind == ITEM_SAMPLE && item->sample.event != only &&
	       event_is_profiled(item->sample.event);
}

static void pass_item(void *context, const struct item *item)
{
	struct mux *mux = context;
	mux->samples_received += item->kind == ITEM_SAMPLE && event_keeps_its_samples(item->sample.event);
	struct item selected;
	bool is_selected = true;
	if (mux->selector.is_active) {
		selected = *item;
		is_selected = selector_apply(&mux->selector, &selected);
		item = &selected;
	}
	if (!is_selected || is_held_back(mux, item)) {
		mux->held_back++;
		mux->tally.filtered++;
		return;
	}
	tally_add(&mux->tally, item);
	// Totals of the whole run suit no single file. The last one gets what they add to the LOST records.
	if (mux->carry_over && item->kind == ITEM_SIDEBAND && sideband_is_closing_total(&item->sideband))
		return;
	tally_add(&mux->file_tally, item);
	if (item->kind == ITEM_SAMPLE)
		mux->samples_by_event[item->sample.event->index]++;
	findings_add(&mux->findings, item);
	if (log_level > LOG_QUIET)
		hottest_add(&mux->hottest, item);
	if (mux->carry_over)
		carry_over_write(mux->carry_over, item);
	else
		outputs_write(&mux->outputs, item);
}

// The next files start only once an item with a time has come for them.
static void end_period(struct mux *mux, const struct item *boundary)
{
	long_waits_cut(&mux->long_waits, &mux->profile, pass_item, mux);
	pass_item(mux, boundary);
	mux->next_start_time = boundary->note->boundary->next_start;
}

static bool take_rotated_item(struct mux *mux, struct item *item, struct error *err)
{
	struct item boundary;
	if (item_is_note(item, UNSPOOL__NOTE__BODY_BOUNDARY)) {
		if (!mux->rotation.period_ns)
			end_period(mux, item);
		return true;
	}
	if (rotation_cuts_before(&mux->rotation, item->time, &boundary))
		end_period(mux, &boundary);
	if (mux->next_start_time && item->time && !start_next_files(mux, err))
		return false;
	long_waits_shorten(&mux->long_waits, item);
	pass_item(mux, item);
	return true;
}

// Passes on a bounded number of items, then flushes. *result says why the turn ended.
static bool take_turn(struct mux *mux, enum read_result *result, struct error *err)
{
	struct item item;
	for (int i = 0; i < ITEMS_PER_TURN && (*result = profile_next(&mux->profile, &item)) == READ_RECORD;
	     i++) {
		if (!mux->carry_over)
			pass_item(mux, &item);
		else if (!take_rotated_item(mux, &item, err))
			return false;
	}
	run_stats_post(false);
	outputs_tend(&mux->outputs);
	status_line_update(&mux->status_line, &mux->profile);
	return selector_check(&mux->selector, err) && outputs_flush(&mux->outputs, err);
}

static struct ending own_ending(Unspool__End__Outcome outcome, const char *reason)
{
	struct ending ending = { outcome };
	snprintf(ending.reason, sizeof(ending.reason), "%s", reason);
	return ending;
}

static struct ending pass_stream(struct mux *mux)
{
	struct error err;
	for (enum read_result result = READ_RECORD; outputs_are_wanted(&mux->outputs);) {
		if (result == READ_WAIT)
			outputs_wait(&mux->outputs, stream_reader_fd(mux->profile.reader), WAIT_MS);
		if (!take_turn(mux, &result, &err))
			return own_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED, err.message);
		if (result == READ_END)
			return *stream_reader_ending(mux->profile.reader);
		if (stage_interrupted)
			return own_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED,
					  "interrupted before the end of the input");
		if (is_at_memory_cap(&mux->outputs, mux->max_memory_bytes)) {
			fail(&err,
			     "stopped at the memory cap of %s: raise --max-memory, use --rotate, or write only .unspool",
			     format_size(mux->max_memory_bytes).text);
			return own_ending(UNSPOOL__END__OUTCOME__MEMORY_CAP, err.message);
		}
	}
	return own_ending(UNSPOOL__END__OUTCOME__COMPLETE, "");
}

// A damaged file still yields all that it ever will, but a pipe that just stops means a failed run.
static bool is_failed_run(const struct mux *mux, const struct ending *ending)
{
	uint64_t done, total;
	stream_reader_progress(mux->profile.reader, &done, &total);
	bool has_just_stopped =
		ending->outcome == UNSPOOL__END__OUTCOME__DAMAGED_INPUT && !total && !ending->is_announced;
	return has_just_stopped || ending_spares_older_files(ending, mux->profile.tally.samples);
}

static bool write_stats(struct mux *mux, const struct ending *ending, struct error *err)
{
	SCOPED_BUFFER struct buffer json = { 0 };
	stats_format(&mux->profile, &mux->tally, mux->samples_by_event, ending, &json);
	output_file_write(&mux->stats, json.bytes, json.size);
	return output_file_commit(&mux->stats, err) || err->kind == ERROR_READER_GONE;
}

static void print_summary(struct mux *mux)
{
	if (mux->outputs.has_lost_a_reader && !mux->outputs.finished_count)
		return;
	summary_print_counts(&mux->tally);
	if (!mux->tally.samples && mux->profile.tally.samples)
		criteria_explain_empty(&mux->outputs.options->criteria, &mux->profile);
	hottest_print(&mux->hottest);
	findings_print(&mux->findings);
	warnings_print(&mux->profile.warnings);
	summary_print_files(&mux->outputs);
}

static bool report_ending(const struct ending *ending, struct error *err)
{
	if (ending_is_complete(ending, err))
		return true;
	if (err->kind == ERROR_DAMAGED) {
		log_warning("%s; what could be read is written", err->message);
		err->message[0] = '\0';
	}
	return false;
}

// The stages that held samples, or news of their loss, may be dead; but capture has posted its count.
static void count_abandoned(struct mux *mux)
{
	uint64_t taken = run_stats()->samples_taken;
	uint64_t missing =
		taken - MIN(taken, mux->samples_received + mux->tally.lost_queue + mux->tally.lost_ring);
	write_counts(mux, 0, 0, missing);
	mux->tally.lost_queue += missing;
	mux->tally.abandoned += missing;
	mux->tally.has_stopped_early = mux->file_tally.has_stopped_early = true;
}

static bool mux_finish(struct mux *mux, struct ending ending, struct error *err)
{
	status_line_clear(&mux->status_line);
	mux->tally.skipped_records += stream_reader_skipped(mux->profile.reader);
	if (mux->carry_over)
		write_counts(mux, 0, mux->tally.closing_losses_unmatched, 0);
	if (ending_is_failure(&ending))
		count_abandoned(mux);
	bool has_failed = is_failed_run(mux, &ending);
	bool is_written = end_files(mux, &ending, has_failed, err);
	if (!is_written)
		ending = own_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED, err->message);
	if (mux->outputs.options->stats && !write_stats(mux, &ending, err) && is_written)
		ending = own_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED, err->message);
	if (is_written)
		print_summary(mux);
	outputs_settle(&mux->outputs, has_failed ? 0 : HOOK_PATIENCE_NS);
	return report_ending(&ending, err);
}

bool mux_run(const struct stage_options *stage, const struct output_options *options,
	     const struct limits *limits, struct error *err)
{
	SCOPED(mux_deinit) struct mux mux = { .stats.fd = -1 };
	if (!mux_open(&mux, stage, options, err))
		return false;
	mux.max_memory_bytes = limits_resolve(limits, &mux.profile.recording->limits).max_memory_bytes;
	struct ending ending = pass_stream(&mux);
	// A saved profile can be converted again, with options that work, so nothing is written of it.
	if (!mux.profile.recording->is_live && !selector_check(&mux.selector, err))
		return false;
	if (options->diff.count &&
	    (ending_is_failure(&ending)
		     ? !ending_is_complete(&ending, err)
		     : !compare_with_old(&mux.outputs, mux.profile.recording, &stage->old_input,
					 mux.max_memory_bytes, &ending, err)))
		return false;
	return mux_finish(&mux, ending, err);
}

#include "mux/mux.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/base/units.h"
#include "common/cli/pool_options.h"
#include "mux/comparison.h"
#include "mux/rotation/last.h"
#include "mux/stats.h"
#include "mux/summary.h"

enum { ITEMS_PER_TURN = 1024, WAIT_MS = 500 };

static void mux_deinit(struct mux *mux)
{
	findings_deinit(&mux->findings);
	hottest_deinit(&mux->hottest);
	free(mux->samples_by_event);
	carry_over_destroy(mux->carry_over);
	recent_deinit(&mux->recent);
	long_waits_deinit(&mux->long_waits);
	outputs_deinit(&mux->outputs);
	output_file_deinit(&mux->stats);
	selector_deinit(&mux->selector);
	profile_deinit(&mux->profile);
}

static bool mux_open(struct mux *mux, const struct stage_options *stage, const struct output_options *options,
		     const struct limits *limits, struct error *err)
{
	if (stage->input.queue_socket < 0 && !output_options_spare_input(options, stage->input.path, err))
		return false;
	if (!outputs_open(&mux->outputs, options, err) ||
	    (options->stats && !output_file_open(&mux->stats, options->stats, false, 0666, err)) ||
	    !profile_open(&mux->profile, &stage->input, err))
		return false;
	mux->rotation.period_ns = stage_is_driven(stage) ? 0 : output_period_ns(options);
	if (options->rotate_ns && !long_waits_collect(&mux->long_waits, &mux->profile, mux->rotation, err))
		return false;
	if (!selector_init(&mux->selector, &options->criteria, &mux->profile, err))
		return false;
	mux->context = (struct writer_context){ .profile = mux->selector.profile,
						.weight = options->criteria.weight,
						.tally = &mux->file_tally,
						.findings = &mux->findings.warnings,
						.is_comparison = options->diff.count };
	if (options->event &&
	    !recording_find_event(mux->profile.recording, options->event, &mux->context.only_event, err))
		return false;
	if (output_period_ns(options))
		mux->carry_over = carry_over_create(&mux->profile, &mux->outputs);
	mux->samples_by_event = xcalloc(mux->profile.recording->events.count + 1, sizeof(uint64_t));
	mux->hottest.context = &mux->context;
	mux->findings.profile = mux->selector.profile;
	mux->max_memory_bytes = limits_resolve(limits, &mux->profile.recording->limits).max_memory_bytes;
	if (options->last_ns) {
		last_begin(mux);
		return true;
	}
	if (!outputs_may_reach_a_terminal(&mux->outputs))
		status_line_init(&mux->status_line);
	outputs_begin(&mux->outputs, &mux->context);
	return true;
}

// The next files start only once an item with a time has come for them.
static void end_period(struct mux *mux, const struct item *boundary)
{
	long_waits_cut(&mux->long_waits, &mux->profile, mux_pass_item, mux);
	mux_pass_item(mux, boundary);
	mux->cut_time = boundary->time;
	mux->next_start_time = boundary->note->boundary->next_start;
}

static bool start_next_files(struct mux *mux, struct error *err)
{
	uint64_t start_time = mux->next_start_time;
	mux->next_start_time = 0;
	return mux_end_files(mux, &(struct ending){ UNSPOOL__END__OUTCOME__COMPLETE }, false, err) &&
	       mux_begin_later_files(mux, start_time, err);
}

// When mux cuts a live stream itself, it hears of a wait only once the earlier files are finished.
static void tell_of_uncut_wait(struct mux *mux, const struct item *item)
{
	// A part that ends at a cut is dated a nanosecond early, to stay in its file.
	if (mux->has_told_of_uncut_waits || !mux->profile.recording->is_live || item->kind != ITEM_SAMPLE ||
	    !event_spans_time(item->sample.event) || sample_start(&item->sample) + 1 >= mux->cut_time)
		return;
	mux->has_told_of_uncut_waits = true;
	log_warning(
		"waits that last across a rotation are whole in the file where they end, since a pipe tells "
		"of them too late; to cut them, use unspool record, or convert from a file");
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
	tell_of_uncut_wait(mux, item);
	mux_pass_item(mux, item);
	return true;
}

static bool pass_some_items(struct mux *mux, enum read_result *result, struct error *err)
{
	struct item item;
	for (int i = 0; i < ITEMS_PER_TURN && (*result = profile_next(&mux->profile, &item)) == READ_RECORD;
	     i++) {
		if (!mux->carry_over)
			mux_pass_item(mux, &item);
		else if (!take_rotated_item(mux, &item, err))
			return false;
	}
	return true;
}

// Takes a bounded number of items, then flushes. *result says why the turn ended.
static bool take_turn(struct mux *mux, enum read_result *result, struct error *err)
{
	// SIGUSR2 cannot cut a saved profile, for which long_waits may have worked out the cuts already.
	if (mux->profile.recording->is_live)
		rotation_heed_signal(&mux->rotation);
	if (mux->has_no_files)
		*result = last_take_turn(mux, ITEMS_PER_TURN);
	else if (!pass_some_items(mux, result, err))
		return false;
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
	for (enum read_result result = READ_RECORD; mux->has_no_files || outputs_are_wanted(&mux->outputs);) {
		if (result == READ_WAIT)
			outputs_wait(&mux->outputs, stream_reader_fd(mux->profile.reader), WAIT_MS);
		if (!take_turn(mux, &result, &err))
			return own_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED, err.message);
		if (result == READ_END)
			return *stream_reader_ending(mux->profile.reader);
		if (stage_interrupted)
			return own_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED,
					  "interrupted before the end of the input");
		struct ending at_cap;
		if (!mux_fits_the_cap(mux, &at_cap))
			return at_cap;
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
	stats_format(&mux->profile, &mux->findings.warnings, &mux->tally, mux->samples_by_event, ending,
		     &json);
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

// After a failure, samples and the records of their loss may have died with a stage. Capture has posted how
// many it took, so the rest are counted as lost here.
static void count_abandoned(struct mux *mux)
{
	uint64_t taken = run_stats()->samples_taken;
	uint64_t missing =
		taken - MIN(taken, mux->samples_received + mux->tally.lost_queue + mux->tally.lost_ring);
	mux_write_counts(mux, 0, 0, missing);
	mux->tally.lost_queue += missing;
	mux->tally.abandoned += missing;
	mux->tally.has_stopped_early = mux->file_tally.has_stopped_early = true;
}

static bool mux_finish(struct mux *mux, struct ending ending, struct error *err)
{
	status_line_clear(&mux->status_line);
	mux->tally.skipped_records += stream_reader_skipped(mux->profile.reader);
	if (mux->carry_over)
		mux_write_counts(mux, 0, mux->tally.closing_losses_unmatched, 0);
	if (ending_is_failure(&ending))
		count_abandoned(mux);
	findings_finish(&mux->findings);
	bool has_failed = is_failed_run(mux, &ending);
	bool is_written = mux_end_files(mux, &ending, has_failed, err);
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
	if (!mux_open(&mux, stage, options, limits, err))
		return false;
	struct ending ending = pass_stream(&mux);
	if (options->last_ns && !last_write_held(&mux, &ending, err))
		return false;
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

#include "mux/relay.h"

#include <stdio.h>

#include "common/base/log.h"
#include "mux/memory_cap.h"

// Without a clock snapshot, record time stands in for the time of day.
static uint64_t file_start_realtime(const struct mux *mux)
{
	return clocks_realtime_at(&mux->profile.clocks, mux->file_start_time ?: mux->profile.first_time);
}

void mux_write_counts(struct mux *mux, uint64_t filtered, uint64_t lost_kernel, uint64_t abandoned)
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

bool mux_end_files(struct mux *mux, const struct ending *ending, bool spares_older_files, struct error *err)
{
	mux_write_counts(mux, mux->held_back, 0, 0);
	return outputs_end(&mux->outputs,
			   &(struct closing){ ending, spares_older_files, file_start_realtime(mux) }, err);
}

bool mux_begin_later_files(struct mux *mux, uint64_t start_time, struct error *err)
{
	mux->file_start_time = start_time;
	if (!outputs_reopen(&mux->outputs, file_start_realtime(mux), err))
		return false;
	mux->held_back = 0;
	mux->file_tally = (struct tally){ .is_multiplexed = mux->tally.is_multiplexed };
	outputs_begin(&mux->outputs, &mux->context);
	carry_over_begin_file(mux->carry_over, start_time);
	return true;
}

static bool is_held_back(const struct mux *mux, const struct item *item)
{
	return mux->has_no_files ? item->kind == ITEM_SAMPLE : is_of_other_event(&mux->context, item);
}

void mux_pass_item(void *context, const struct item *item)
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
	// perf's closing totals of losses cover the whole run, so no rotated file gets them. mux_finish gives
	// the last file what they add to the LOST records.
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

bool mux_fits_the_cap(const struct mux *mux, struct ending *ending)
{
	if (!is_at_memory_cap(&mux->outputs, findings_headroom(&mux->findings), mux->max_memory_bytes))
		return true;
	*ending = (struct ending){ UNSPOOL__END__OUTCOME__MEMORY_CAP };
	snprintf(ending->reason, sizeof(ending->reason),
		 "stopped at the memory cap of %s: raise --max-memory, use --rotate, or write only .unspool",
		 format_size(mux->max_memory_bytes).text);
	return false;
}

#include "common/stream/tally.h"

#include "common/base/units.h"
#include "common/stream/warnings.h"

enum { MISC_DROPPED_BY_FILTER = 1 << 15 };

static void add_sample(struct tally *tally, const struct sample *sample)
{
	tally->samples++;
	tally->scheduling_samples += sample->event->role == ROLE_SCHED_TRACE;
	tally->stack_ends[sample->stack.end]++;
	tally->guessed_stacks += sample->stack.is_guessed;
}

// perf closes a recording with each event's total of losses, which includes what LOST records have told.
// In a directory the totals are read first, so either may come before the other.
static void match_losses(struct tally *tally)
{
	uint64_t repeated =
		MIN(tally->closing_losses_unmatched, tally->lost_ring - tally->ring_losses_matched);
	tally->ring_losses_matched += repeated;
	tally->closing_losses_unmatched -= repeated;
	tally->lost_kernel -= repeated;
}

bool sideband_is_closing_total(const struct sideband *sideband)
{
	return sideband->type == PERF_RECORD_LOST_SAMPLES && !(sideband->misc & MISC_DROPPED_BY_FILTER) &&
	       !sideband->time; // perf's own records have none.
}

static bool is_from_sideband_ring(const struct sideband *sideband)
{
	return sideband->event && sideband->event->role == ROLE_SIDEBAND && !sideband->event->shares_ring;
}

static void add_lost_samples(struct tally *tally, const struct sideband *sideband)
{
	if (sideband->misc & MISC_DROPPED_BY_FILTER) {
		tally->filtered += sideband->lost.count;
		return;
	}
	tally->lost_kernel += sideband->lost.count;
	if (sideband_is_closing_total(sideband))
		tally->closing_losses_unmatched += sideband->lost.count;
}

static void add_sideband(struct tally *tally, const struct sideband *sideband)
{
	if (sideband->type == PERF_RECORD_THROTTLE)
		tally->throttles++;
	else if (sideband->type == PERF_RECORD_LOST && is_from_sideband_ring(sideband))
		tally->lost_sideband += sideband->lost.count;
	else if (sideband->type == PERF_RECORD_LOST)
		tally->lost_ring += sideband->lost.count;
	else if (sideband->type == PERF_RECORD_LOST_SAMPLES)
		add_lost_samples(tally, sideband);
	match_losses(tally);
}

static void add_counts(struct tally *tally, const Unspool__Counts *counts)
{
	tally->lost_ring += counts->lost_ring;
	tally->lost_kernel += counts->lost_kernel;
	tally->lost_queue += counts->lost_queue;
	tally->abandoned += MIN(counts->abandoned, counts->lost_queue);
	tally->lost_sideband += counts->lost_sideband;
	tally->filtered += counts->filtered;
	tally->late += counts->late;
	tally->skipped_records += counts->skipped_records;
}

void tally_add(struct tally *tally, const struct item *item)
{
	if (item->kind == ITEM_SAMPLE)
		add_sample(tally, &item->sample);
	else if (item->kind == ITEM_SIDEBAND)
		add_sideband(tally, &item->sideband);
	else if (item_is_note(item, UNSPOOL__NOTE__BODY_COUNTS))
		add_counts(tally, item->note->counts);
	else if (item_is_note(item, UNSPOOL__NOTE__BODY_WARNING))
		tally->is_multiplexed |=
			!strcmp(item->note->warning->kind ?: "", warning_kind_name(WARNING_MULTIPLEXED));
}

uint64_t tally_lost_samples(const struct tally *tally)
{
	return tally->lost_ring + tally->lost_kernel + tally->lost_queue;
}

bool tally_complete_share(const struct tally *tally, double *share)
{
	uint64_t complete = 0, all = 0;
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		if (end == END_NO_USER_STACK)
			continue;
		all += tally->stack_ends[end];
		complete += stack_end_is_incomplete(end) ? 0 : tally->stack_ends[end];
	}
	if (all)
		*share = (double)complete / (double)all;
	return all != 0;
}

static void describe_losses(const struct tally *tally, struct buffer *out)
{
	if (!tally_lost_samples(tally) && !tally->has_stopped_early)
		buffer_append_text(out, ", none lost");
	const struct {
		uint64_t count;
		const char *cause;
	} losses[] = { { tally->lost_ring, "to ring overflow" },
		       { tally->lost_kernel, "in the kernel" },
		       { tally->lost_queue - tally->abandoned, "to a full queue" },
		       { tally->abandoned, "when the run stopped" } };
	for (size_t i = 0; i < COUNT_OF(losses); i++)
		if (losses[i].count)
			buffer_printf(out, ", %s lost %s", format_count(losses[i].count).text,
				      losses[i].cause);
}

void tally_describe(const struct tally *tally, struct buffer *out)
{
	buffer_printf(out, "%s sample%s", format_count(tally->samples).text, tally->samples == 1 ? "" : "s");
	if (tally->scheduling_samples)
		buffer_printf(out, " (%s for scheduling tracks)",
			      format_count(tally->scheduling_samples).text);
	describe_losses(tally, out);
	if (tally->filtered)
		buffer_printf(out, ", %s filtered", format_count(tally->filtered).text);
	if (tally->is_multiplexed)
		buffer_append_text(out, ", counts estimated");
	double share;
	if (tally_complete_share(tally, &share)) // Only all of them may read as 100%.
		buffer_printf(out, ", %.1f%% of stacks complete", 100 * (share < 1 ? MIN(share, 0.999) : 1));
	// Frame pointers and LBR lose callers without a trace.
	if (tally->stack_ends[END_KERNEL_WALKED])
		buffer_append_text(out, " or unchecked");
}

#include "mux/summary.h"

#include "common/base/log.h"
#include "common/base/units.h"
#include "mux/outputs.h"

static void print_count(const char *what, uint64_t count)
{
	if (count)
		log_more("%s: %s", what, format_count(count).text);
}

void summary_print_counts(const struct tally *tally)
{
	SCOPED_BUFFER struct buffer totals = { 0 };
	tally_describe(tally, &totals);
	if (tally->guessed_stacks)
		buffer_printf(&totals, ", %s with a guessed frame", format_count(tally->guessed_stacks).text);
	log_notice("%s", buffer_text(&totals));
	if (tally->lost_ring)
		log_more("a ring overflowed: try a larger -m, a lower rate or smaller stack dumps");
	if (tally->lost_kernel)
		log_more("the kernel lost samples though no ring was full: try a lower rate");
	if (tally->lost_queue > tally->abandoned)
		log_more("the stages after capture fell behind: raise -j or --max-queued, or lower the rate");
	print_count("mapping, task or scheduling records lost, so that names or waits may be missing",
		    tally->lost_sideband);
	print_count("times that the kernel throttled sampling (try a lower rate)", tally->throttles);
	print_count("records that came late and are out of time order", tally->late);
	print_count("records of unknown types that were skipped", tally->skipped_records);
}

void summary_print_files(struct outputs *outputs)
{
	const char *names = buffer_text(&outputs->finished_names);
	if (outputs->finished_count > outputs->list.count)
		log_notice("wrote %s files, ending with %s", format_count(outputs->finished_count).text,
			   names);
	else if (*names)
		log_notice("wrote %s", names);
}

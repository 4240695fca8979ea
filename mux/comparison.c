#include "mux/comparison.h"

#include "common/profile/counterpart.h"
#include "common/stream/interrupt.h"
#include "mux/memory_cap.h"

enum { ITEMS_BETWEEN_MEASUREMENTS = 1024 };

static bool check_events(const struct recording *old, const struct recording *new, struct error *err)
{
	bool has_any = false;
	ARRAY_EACH (event, &new->events) {
		const struct event *before =
			event_is_profiled(event) ? event_counterpart(event, new, old) : NULL;
		if (before && !events_can_be_compared(before, event, err))
			return false;
		has_any |= before != NULL;
	}
	return has_any || fail(err, "the two profiles have no event in common");
}

static bool pass_old_items(struct outputs *outputs, struct profile *profile, struct selector *selector,
			   const struct writer_context *context, struct tally *tally,
			   uint64_t max_memory_bytes, struct error *err)
{
	struct item item;
	for (uint64_t count = 1; profile_await(profile, &item); count++) {
		bool is_kept = selector_apply(selector, &item) && !is_of_other_event(context, &item);
		if (is_kept)
			tally_add(tally, &item);
		tally->filtered += !is_kept;
		ARRAY_EACH (output, &outputs->list)
			if (is_kept && output->writer)
				output->format->write_old(output->writer, context, &item);
		if (count % ITEMS_BETWEEN_MEASUREMENTS)
			continue;
		if (is_at_memory_cap(outputs, 0, max_memory_bytes))
			return fail(err,
				    "stopped at the memory cap of %s: raise --max-memory, or select less",
				    format_size(max_memory_bytes).text);
	}
	return selector_check(selector, err) && (!stage_interrupted || fail(err, "interrupted"));
}

bool compare_with_old(struct outputs *outputs, const struct recording *new, const struct endpoint *old_input,
		      uint64_t max_memory_bytes, struct ending *ending, struct error *err)
{
	const struct output_options *options = outputs->options;
	SCOPED(profile_deinit) struct profile profile = { 0 };
	SCOPED(selector_deinit) struct selector selector = { 0 };
	if (!profile_open(&profile, old_input, err) || !check_events(profile.recording, new, err) ||
	    !selector_init(&selector, &options->criteria, &profile, err))
		return false;
	struct tally tally = { 0 };
	struct writer_context context = { .profile = selector.profile,
					  .weight = options->criteria.weight,
					  .tally = &tally };
	if ((options->event &&
	     !recording_find_event(profile.recording, options->event, &context.only_event, err)) ||
	    !pass_old_items(outputs, &profile, &selector, &context, &tally, max_memory_bytes, err))
		return false;
	const struct ending *old_ending = stream_reader_ending(profile.reader);
	if (ending_is_failure(old_ending))
		return ending_is_complete(old_ending, err);
	if (ending->outcome == UNSPOOL__END__OUTCOME__COMPLETE)
		*ending = *old_ending;
	return true;
}

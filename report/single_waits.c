#include "report/single_waits.h"

struct joined_wait {
	struct single_wait wait;
	uint64_t last_time; // That of its latest part.
	bool began_earlier, goes_on;
};

// A part that ends at a cut is dated a nanosecond early, to stay in its file, and each further cut may add
// one.
#define DATING_ERROR_NS UINT64_C(100)

void single_waits_deinit(struct single_waits *waits)
{
	TABLE_EACH (entry, &waits->joining)
		free(entry->pointer);
	table_deinit(&waits->joining);
	ARRAY_DEINIT(&waits->longest);
	intern_deinit(&waits->wakeup_keys);
	sums_deinit(&waits->wakeups);
}

static int compare_single_waits(const void *left, const void *right)
{
	const struct single_wait *a = left, *b = right;
	if (a->length_ns != b->length_ns)
		return COMPARE(b->length_ns, a->length_ns);
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->wakeup.woken, b->wakeup.woken);
}

static void keep(struct single_waits *waits, struct single_wait wait)
{
	waits->count++;
	if (wait.blocked_ns) {
		uint64_t *sums = sums_for(&waits->wakeups, intern_bytes(&waits->wakeup_keys, &wait.wakeup,
									sizeof(wait.wakeup)));
		sums[SUM_COUNT]++;
		sums[SUM_WEIGHT] += wait.blocked_ns;
	}
	if (!waits->most_kept)
		return;
	ARRAY_PUSH(&waits->longest, wait);
	if (waits->longest.count / 2 > waits->most_kept) {
		ARRAY_SORT(&waits->longest, compare_single_waits);
		waits->longest.count = waits->most_kept;
	}
}

static bool continues(const struct sample *sample, const struct joined_wait *joined)
{
	return joined && joined->goes_on && sample->wait->began_earlier &&
	       sample_start(sample) + DATING_ERROR_NS - joined->last_time <= 2 * DATING_ERROR_NS;
}

// A wait of which a part is missing may be long enough.
static void finish_joining(struct single_waits *waits, struct joined_wait *joined)
{
	if (joined && (joined->began_earlier || joined->goes_on || joined->wait.length_ns >= waits->least_ns))
		keep(waits, joined->wait);
	free(joined);
}

void single_waits_add(struct single_waits *waits, const struct sample *sample, struct single_wait wait)
{
	if (!sample_is_part_of_wait(sample)) {
		keep(waits, wait);
		return;
	}
	struct table_entry *entry = table_put(&waits->joining, sample->tid);
	struct joined_wait *joined = entry->pointer;
	if (!continues(sample, joined)) {
		finish_joining(waits, joined);
		entry->pointer = NEW(struct joined_wait, wait, sample->time, sample->wait->began_earlier,
				     sample->wait->goes_on);
		return;
	}
	joined->last_time = sample->time;
	joined->goes_on = sample->wait->goes_on;
	joined->wait.length_ns += wait.length_ns;
	joined->wait.blocked_ns += wait.blocked_ns;
	joined->wait.runnable_ns += wait.runnable_ns;
	if (wait.wakeup.waker)
		joined->wait.wakeup = wait.wakeup;
}

void single_waits_finish(struct single_waits *waits)
{
	TABLE_EACH (entry, &waits->joining)
		finish_joining(waits, entry->pointer);
	table_deinit(&waits->joining);
	ARRAY_SORT(&waits->longest, compare_single_waits);
}

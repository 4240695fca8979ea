#include "common/pool/blame.h"

#include "common/pool/pool.h"
#include "common/pool/worker.h"

enum {
	// An item or attachment is blamed once the deaths during it weigh enough. A SIGKILL weighs less than
	// a crash, since it comes from outside and says little about the work at hand.
	WEIGHT_OF_CRASH = 3,
	WEIGHT_OF_KILL = 1,
	WEIGHT_TO_BLAME = 3 * WEIGHT_OF_CRASH,      // Three crashes in a row on the same one.
	WEIGHT_TO_BLAME_ANY = 10 * WEIGHT_TO_BLAME, // In one job, wherever they happened.
};

union crash_record crash_record_of(const struct table *records, uint32_t attachment)
{
	const struct table_entry *entry = table_find(records, attachment);
	return (union crash_record){ entry ? entry->number : 0 };
}

static union crash_record *record_to_change(struct table *records, uint32_t attachment)
{
	return (union crash_record *)&table_put(records, attachment)->number;
}

void blame_death(struct table *records, struct job *job, uint32_t item, uint32_t attachment, bool was_killed)
{
	uint32_t weight = was_killed ? WEIGHT_OF_KILL : WEIGHT_OF_CRASH;
	bool can_blame =
		attachment != NO_ATTACHMENT && crash_record_of(records, attachment).crash_count < MAX_CRASHES;
	uint64_t suspect = key_pair(can_blame, can_blame ? attachment : item);
	job->deaths_on_suspect = (suspect == job->suspect ? job->deaths_on_suspect : 0) + weight;
	job->suspect = suspect;
	job->deaths += weight;
	if (job->deaths_on_suspect < WEIGHT_TO_BLAME && job->deaths < WEIGHT_TO_BLAME_ANY)
		return;
	job->deaths = job->deaths_on_suspect = 0;
	if (can_blame) {
		record_to_change(records, attachment)->crash_count++;
		record_to_change(records, attachment)->blamed_for_size = false;
	} else {
		ARRAY_PUSH(&job->abandoned_items, item);
	}
}

bool blame_growth(struct table *records, const struct table *growth)
{
	const struct table_entry *heaviest = NULL;
	TABLE_EACH (attachment, growth)
		if (attachment->number > (heaviest ? heaviest->number : 0))
			heaviest = attachment;
	union crash_record *record = heaviest ? record_to_change(records, (uint32_t)heaviest->key) : NULL;
	if (!record || record->crash_count)
		return false;
	if (++record->times_too_large == 2)
		*record = (union crash_record){ .crash_count = 1, .blamed_for_size = true };
	return true;
}

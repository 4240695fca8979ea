#include "common/profile/sums.h"

void sums_deinit(struct sums *sums)
{
	ARRAY_DEINIT(&sums->keys);
	ARRAY_DEINIT(&sums->totals);
	table_deinit(&sums->rows);
}

uint64_t *sums_for(struct sums *sums, uint64_t key)
{
	struct table_entry *entry = table_put(&sums->rows, key);
	if (!entry->number) {
		ARRAY_PUSH(&sums->keys, key);
		entry->number = sums->keys.count;
		for (size_t i = 0; i < sums->width; i++)
			ARRAY_PUSH(&sums->totals, 0);
	}
	return sums_row(sums, entry->number - 1);
}

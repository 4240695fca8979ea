#include "common/jit/code_index.h"

#include "tests/support/shell.h"

enum { ENTRIES = 2000, ADDRESSES = 1 << 16 };

static uint64_t record_at(const struct code_index *index, uint64_t address, uint64_t time)
{
	const struct code_entry *entry = code_index_find(index, address, 0, time).entry;
	return entry ? entry->record : 0;
}

Test(code_index, every_address_has_the_last_code_laid_over_it_by_each_time)
{
	SCOPED(code_index_deinit) struct code_index index = { 0 };
	for (uint64_t i = 1; i <= ENTRIES; i++)
		code_index_add(&index, (struct code_entry){ .time = i,
							    .start = hash_u64(i) % ADDRESSES,
							    .size = 1 + hash_u64(~i) % (2 << i % 12),
							    .record = i });
	for (uint64_t i = 0; i < 5000; i++) {
		uint64_t address = hash_u64(3 * i) % ADDRESSES, time = hash_u64(5 * i) % ENTRIES,
			 expected = 0;
		ARRAY_EACH (entry, &index.entries)
			if (entry->time <= time && address - entry->start < entry->size)
				expected = entry->record;
		cr_assert_eq(record_at(&index, address, time), expected);
	}
}

Test(code_index, a_compaction_frees_dead_code_and_never_uncovers_what_lay_under_it)
{
	SCOPED(code_index_deinit) struct code_index index = { 0 };
	code_index_add(&index, (struct code_entry){ .time = 1, .start = 0, .size = 100, .record = 1 });
	for (uint64_t time = 2; time <= 9; time++)
		code_index_add(&index,
			       (struct code_entry){ .time = time, .start = 50, .size = 10, .record = time });
	code_index_compact(&index, 8);
	cr_expect_eq(index.entries.count, 3);
	cr_expect_eq(record_at(&index, 0, 5), 1);
	cr_expect_eq(record_at(&index, 50, 5), 0);
	cr_expect_eq(record_at(&index, 50, 8), 8);
	cr_expect_eq(record_at(&index, 50, 9), 9);
}

#include "common/base/cursor.h"
#include "common/base/intern.h"
#include "common/base/table.h"
#include "tests/support/shell.h"

Test(table, agrees_with_an_array_through_random_puts_and_removals)
{
	enum { KEYS = 300 };
	uint64_t model[KEYS] = { 0 };
	struct table table = { 0 };
	unsigned seed = 1;
	for (uint64_t step = 1; step < 100000; step++) {
		uint64_t key = (uint64_t)rand_r(&seed) % KEYS;
		const struct table_entry *entry = table_find(&table, key);
		if ((entry ? entry->number : 0) != model[key])
			cr_assert_fail("key %d differs at step %d", (int)key, (int)step);
		model[key] = rand_r(&seed) % 2 ? step : 0;
		if (model[key])
			table_put(&table, key)->number = step;
		else
			table_remove(&table, key);
	}
	size_t visited = 0, expected = 0;
	TABLE_EACH (entry, &table)
		visited += entry->number == model[entry->key];
	for (size_t key = 0; key < KEYS; key++)
		expected += model[key] != 0;
	cr_expect_eq(visited, expected);
	cr_expect_eq(table.count, expected);
	table_deinit(&table);
}

Test(intern, numbers_by_first_appearance_and_never_moves_text)
{
	struct intern set = { 0 };
	cr_expect_eq(intern_text(&set, ""), 0);
	const char *first = intern_at(&set, intern_text(&set, "first"));
	for (int i = 0; i < 10000; i++)
		intern_text(&set, text_of("name %d", i));
	cr_expect_eq(intern_text(&set, "name 9000"), 9002);
	cr_expect_eq(intern_at(&set, 1), first);
	cr_expect_str_eq(first, "first");
	intern_deinit(&set);
}

Test(cursor, rejects_a_count_whose_byte_size_wraps)
{
	const uint64_t words[2] = { 0 };
	struct cursor in = cursor_over(words, sizeof(words));
	cr_expect_null(cursor_take(&in, (UINT64_C(1) << 61) + 1, 8));
	cr_expect(in.overrun);
}

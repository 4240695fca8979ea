#include "common/profile/tables.h"

#include "common/base/error.h"
#include "common/perf/abi.h"
#include "protos/definitions.pb-c.h"
#include "tests/support/shell.h"

static const struct tables_mark blank = { 1, 1, 1, 1, 1, 1 };

// Adds one row or more to every table, with numbers at the edges of their ranges.
static void add_rows(struct tables *tables, const char *name)
{
	uint32_t text = intern_text(&tables->strings, name), module = tables->modules.count;
	uint32_t mapping = tables->mappings.count, location = tables->locations.count;
	ARRAY_PUSH(&tables->modules, { text, MODULE_KERNEL, MODULE_MISMATCHED, { 3, { 1, 2, 3 } } });
	ARRAY_PUSH(&tables->mappings, { 5, UINT64_MAX, 4096, module, (int32_t)PERF_CONTEXT_KERNEL });
	ARRAY_PUSH(&tables->locations,
		   { UINT64_MAX - 1, 7, 9, module, tables->lines.count, 2, text, PROBLEM_NO_DEBUG_LINK });
	ARRAY_PUSH(&tables->lines, { text, 0, 1, UINT32_MAX });
	ARRAY_PUSH(&tables->lines, { 1, text, 0, 0 });
	ARRAY_PUSH(&tables->locations, { 0, UINT64_MAX, 1, 1, tables->lines.count, 1, 0 });
	ARRAY_PUSH(&tables->lines, { text, 1, text, 3 });
	ARRAY_PUSH(&tables->nodes, { 0, location + 1, mapping, 1 });
	ARRAY_PUSH(&tables->nodes, { tables->nodes.count - 1, 1, 1, 0 });
	ARRAY_PUSH(&tables->nodes, { 1, location, mapping, 1 });
}

static bool transfer(const struct tables *from, struct tables *to, struct error *err)
{
	struct tables_mark old = tables_mark(to), new = tables_mark(from);
	SCOPED_BUFFER struct buffer record = { 0 };
	tables_encode(from, &old, &new, &record);
	return tables_decode(to, record.bytes, record.size, err);
}

#define EXPECT_SAME_ROWS(a, b)                                                          \
	do {                                                                            \
		cr_assert_eq((a).count, (b).count);                                     \
		cr_expect_arr_eq((a).items, (b).items, (a).count * sizeof(*(a).items)); \
	} while (0)

Test(tables, rows_arrive_unchanged_over_several_records)
{
	SCOPED(tables_deinit) struct tables sent, received;
	tables_init(&sent);
	tables_init(&received);
	struct error err;
	for (int i = 0; i < 3; i++) {
		add_rows(&sent, text_of("name %d", i));
		cr_assert(transfer(&sent, &received, &err), "%s", err.message);
	}
	cr_expect_str_eq(tables_text(&received, 3), "name 2");
	cr_expect(build_id_equal(&received.modules.items[3].build_id, &sent.modules.items[3].build_id));
	cr_expect_eq(received.modules.items[3].state, MODULE_MISMATCHED);
	EXPECT_SAME_ROWS(sent.mappings, received.mappings);
	EXPECT_SAME_ROWS(sent.lines, received.lines);
	cr_assert_eq(sent.locations.count, received.locations.count);
	for (size_t i = 0; i < sent.locations.count; i++) // Without the padding at the end of each.
		cr_expect_arr_eq(&sent.locations.items[i], &received.locations.items[i],
				 offsetof(struct location_row, problem_kind) + sizeof(enum problem_kind));
	EXPECT_SAME_ROWS(sent.nodes, received.nodes);
}

static void expect_indexable(const struct tables *tables)
{
	struct tables_mark count = tables_mark(tables);
	bool is_sound = true;
	ARRAY_EACH (row, &tables->modules)
		is_sound &= row->path < count.strings && row->kind <= MODULE_KERNEL;
	ARRAY_EACH (row, &tables->mappings)
		is_sound &= row->module < count.modules;
	ARRAY_EACH (row, &tables->lines)
		is_sound &= MAX(row->name, MAX(row->linkage_name, row->file)) < count.strings;
	ARRAY_EACH (row, &tables->locations)
		is_sound &= row->module < count.modules && row->problem < count.strings && row->line_count &&
			    (uint64_t)row->first_line + row->line_count <= count.lines;
	for (uint32_t i = 1; i < count.nodes; i++) {
		const struct node_row *row = &tables->nodes.items[i];
		is_sound &=
			row->caller < i && row->location < count.locations && row->mapping < count.mappings;
	}
	if (!is_sound)
		cr_assert_fail("a row points outside the tables");
}

Test(tables, no_damaged_byte_yields_a_number_outside_the_tables)
{
	SCOPED(tables_deinit) struct tables sent;
	tables_init(&sent);
	add_rows(&sent, "first");
	add_rows(&sent, "second");
	struct tables_mark all = tables_mark(&sent);
	SCOPED_BUFFER struct buffer record = { 0 };
	tables_encode(&sent, &blank, &all, &record);
	size_t refusals = 0;
	for (size_t bit = 0; bit < record.size * 8; bit++) {
		SCOPED(tables_deinit) struct tables received;
		tables_init(&received);
		struct error err;
		record.bytes[bit / 8] ^= 1 << bit % 8;
		refusals += !tables_decode(&received, record.bytes, record.size, &err);
		record.bytes[bit / 8] ^= 1 << bit % 8;
		expect_indexable(&received);
	}
	cr_expect_gt(refusals, record.size);
}

Test(tables, a_stack_that_names_an_undefined_location_is_refused)
{
	SCOPED(tables_deinit) struct tables sent, received;
	tables_init(&sent);
	tables_init(&received);
	add_rows(&sent, "name");
	sent.nodes.items[2].location = 3;
	struct error err;
	cr_assert_not(transfer(&sent, &received, &err));
	cr_expect_str_eq(err.message, "bad definition of a stack");
	cr_expect_eq(err.kind, ERROR_DAMAGED);
}

Test(tables, a_problem_from_the_first_release_gets_its_kind_from_its_text)
{
	enum { HEAD_BYTES = 16 };
	SCOPED(tables_deinit) struct tables sent, received;
	tables_init(&sent);
	tables_init(&received);
	add_rows(&sent, "no debug file x: install it");
	add_rows(&sent, "debug file x is damaged");
	struct tables_mark all = tables_mark(&sent);
	SCOPED_BUFFER struct buffer record = { 0 };
	tables_encode(&sent, &blank, &all, &record);
	Unspool__Definitions *message =
		unspool__definitions__unpack(NULL, record.size - HEAD_BYTES, record.bytes + HEAD_BYTES);
	message->n_location_problem_kind = 0;
	record.size = HEAD_BYTES + unspool__definitions__pack(message, record.bytes + HEAD_BYTES);
	unspool__definitions__free_unpacked(message, NULL);
	struct error err;
	cr_assert(tables_decode(&received, record.bytes, record.size, &err), "%s", err.message);
	cr_expect_eq(received.locations.items[1].problem_kind, PROBLEM_NO_DEBUG_FILE);
	cr_expect_eq(received.locations.items[3].problem_kind, PROBLEM_OTHER);
}

#include "mux/formats/html/cells.h"

#include "common/base/units.h"
#include "tests/support/shell.h"

static const struct cell_limits ROOMY = { SIZE_MAX, SIZE_MAX, SIZE_MAX };

// Adds the stack app;main;MIDDLE;inner;leaf.
static uint32_t stack_through(struct cells *cells, const char *middle)
{
	const char *const names[] = { "app", "main", middle, "inner", "leaf" };
	uint32_t node = TREE_ROOT;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		node = call_tree_label(&cells->tree, node, names[i]);
	return node;
}

static const char *path_of(const struct call_tree *tree, uint32_t node)
{
	const char *path = "";
	for (; node != TREE_ROOT; node = tree->nodes.items[node].parent)
		path = text_of("/%s%s", call_tree_text(tree, call_tree_frame_of(tree, node)->name), path);
	return path;
}

static const char *stacks_of(const struct cells *cells)
{
	const char *found = "";
	ARRAY_EACH (cell, &cells->list)
		found = text_of("%s%s %lu\n", found, path_of(&cells->tree, cell->node), cell->weight);
	return found;
}

Test(cells, a_longer_recording_of_the_same_stacks_needs_no_more_cells)
{
	SCOPED(cells_deinit) struct cells cells;
	cells_init(&cells, ROOMY);
	uint32_t node = stack_through(&cells, "work");
	for (uint64_t ms = 0; ms < 256 * 1024; ms++)
		cells_add(&cells, (struct cell){ node, .weight = 1 }, ms * NS_PER_MS, false);
	cells_finish(&cells);
	cr_expect_leq(cells.list.capacity, 16384);
	cr_expect_eq(cells.slice_ns, 1024 * NS_PER_MS);
	cr_assert_eq(cells.list.count, 256);
	for (uint32_t i = 0; i < 256; i++)
		cr_expect(cells.list.items[i].slice == i && cells.list.items[i].weight == 1024, "slice %u",
			  i);
}

Test(cells, a_wait_is_spread_over_the_time_that_it_took)
{
	SCOPED(cells_deinit) struct cells cells;
	cells_init(&cells, ROOMY);
	cells_add(&cells, (struct cell){ stack_through(&cells, "nap"), .weight = 2000000 }, 5250000, true);
	cells_finish(&cells);
	const char *found = "";
	ARRAY_EACH (cell, &cells.list)
		found = text_of("%s %u:%lu", found, cell->slice, cell->weight);
	expect_text(found, " 3:750000 4:1000000 5:250000");
}

Test(cells, too_many_cells_cost_time_resolution_first)
{
	SCOPED(cells_deinit) struct cells cells;
	cells_init(&cells, (struct cell_limits){ .cells = 700, .nodes = 1000, .threads = 10 });
	for (uint64_t i = 0; i < 2560; i++)
		cells_add(&cells,
			  (struct cell){ stack_through(&cells, text_of("f%lu", i % 10)), .weight = 1 },
			  i / 10 * NS_PER_MS, false);
	cells_finish(&cells);
	cr_expect_eq(cells.slice_count, 64);
	cr_expect_eq(cells.list.count, 640);
	cr_expect_not(cells.has_shortened_stacks || cells.has_merged_threads);
}

Test(cells, too_many_threads_are_merged_by_name)
{
	SCOPED(cells_deinit) struct cells cells;
	cells_init(&cells, (struct cell_limits){ .cells = 1000, .nodes = 1000, .threads = 10 });
	for (uint32_t pid = 1; pid <= 100; pid++) {
		const char *name = pid <= 70 ? "cc1" : "as";
		uint32_t thread =
			thread_set_add(&cells.threads, (struct sampled_thread){ pid, pid, name, name });
		cells_add(&cells, (struct cell){ stack_through(&cells, "f"), thread, .weight = 1 }, 0, false);
	}
	cells_finish(&cells);
	cr_expect(cells.has_merged_threads);
	cr_assert_eq(cells.list.count, 2);
	expect_text(cells.threads.threads.items[cells.list.items[0].thread].name, "cc1");
	cr_expect_eq(cells.list.items[0].weight, 70);
	cr_expect_eq(cells.list.items[1].weight, 30);
}

Test(cells, too_many_stacks_cost_the_middle_of_those_that_are_rare_for_their_event)
{
	SCOPED(cells_deinit) struct cells cells;
	cells_init(&cells, (struct cell_limits){ .cells = 1000, .nodes = 50, .threads = 10 });
	cells_add(&cells, (struct cell){ stack_through(&cells, "common"), .weight = 9000 }, 0, false);
	cells_add(&cells, (struct cell){ stack_through(&cells, "lone"), .series = 1, .weight = 1 }, 0, false);
	for (int i = 0; i < 500; i++)
		cells_add(&cells, (struct cell){ stack_through(&cells, text_of("f%d", i)), .weight = 2 }, 0,
			  false);
	cells_finish(&cells);
	cr_expect(cells.has_shortened_stacks);
	expect_text(stacks_of(&cells), "/app/main/common/inner/leaf 9000\n"
				       "/app/main/lone/inner/leaf 1\n"
				       "/app/main/[rare calls]/leaf 1000\n");
}

Test(cells, the_tree_stays_within_its_limit_however_many_rare_stacks_come)
{
	SCOPED(cells_deinit) struct cells cells;
	cells_init(&cells, (struct cell_limits){ .cells = 1000, .nodes = 300, .threads = 10 });
	size_t most_nodes = 0;
	for (int i = 0; i < 5000; i++) {
		cells_make_room(&cells);
		uint32_t node = stack_through(&cells, i % 2 ? "common" : text_of("f%d", i));
		cells_add(&cells, (struct cell){ node, .weight = 1 }, 0, false);
		most_nodes = MAX(most_nodes, cells.tree.nodes.count);
	}
	cells_finish(&cells);
	cr_expect_leq(most_nodes, 300 + 3);
	expect_text(stacks_of(&cells),
		    "/app/main/common/inner/leaf 2500\n/app/main/[rare calls]/leaf 2500\n");
}

#include "common/process/spaces.h"

#include <inttypes.h>

#include "common/base/units.h"
#include "common/process/mapping_cache.h"
#include "common/process/mappings.h"
#include "tests/support/shell.h"

static struct spaces *spaces;
static uint64_t now;

static void create(void)
{
	spaces = spaces_create();
}

static void destroy(void)
{
	spaces_destroy(spaces);
}

TestSuite(spaces, .init = create, .fini = destroy);

static void apply(uint32_t type, uint32_t pid, uint32_t tid, struct sideband record, uint32_t module)
{
	record.type = type;
	record.pid = pid;
	record.tid = tid;
	record.time = now;
	spaces_apply(spaces, &record, module);
}

static void map_path(uint32_t pid, uint64_t start, uint64_t end, uint32_t module, const char *path)
{
	apply(PERF_RECORD_MMAP, pid, pid, (struct sideband){ .mmap = { start, end - start, .path = path } },
	      module);
}

static void map(uint32_t pid, uint64_t start, uint64_t end, uint32_t module)
{
	map_path(pid, start, end, module, "/lib/a.so");
}

static void name(uint32_t pid, uint32_t tid, const char *text, bool is_exec)
{
	apply(PERF_RECORD_COMM, pid, tid, (struct sideband){ .comm = { text, is_exec } }, 0);
}

static void spawn(uint32_t parent, uint32_t pid, uint32_t tid)
{
	apply(PERF_RECORD_FORK, pid, tid, (struct sideband){ .task = { parent, parent } }, 0);
}

static void leave(uint32_t pid, uint32_t tid)
{
	apply(PERF_RECORD_EXIT, pid, tid, (struct sideband){ 0 }, 0);
}

static void pass(uint64_t ns)
{
	now += ns;
	apply(PERF_RECORD_SWITCH, 1, 1, (struct sideband){ 0 }, 0);
}

// "START-END+OFFSET:MODULE " for each mapping.
static const char *layout(uint32_t pid)
{
	const char *text = "";
	struct space space = spaces_find(spaces, pid);
	SPACE_EACH (at, &space)
		text = text_of("%s%" PRIu64 "-%" PRIu64 "+%" PRIu64 ":%u ", text, at->start, at->end,
			       at->file_offset, at->module);
	return text;
}

Test(spaces, a_new_mapping_splits_and_trims_those_under_it)
{
	map(10, 100, 200, 1);
	map(10, 120, 140, 2);
	expect_text(layout(10), "100-120+0:1 120-140+0:2 140-200+40:1 ");
	map(10, 110, 150, 3);
	expect_text(layout(10), "100-110+0:1 110-150+0:3 150-200+50:1 ");
	map(10, 105, 160, 0);
	expect_text(layout(10), "100-105+0:1 160-200+60:1 ");
}

Test(spaces, a_space_that_is_held_stays_as_it_was_and_shares_its_nodes_with_later_ones)
{
	enum { MAPPINGS = 20000, HELD = 200 };
	struct space held[HELD];
	for (uint64_t i = 0; i < MAPPINGS; i++) {
		uint64_t page = i * 7919 % MAPPINGS;
		map(10, page * 4096, page * 4096 + 100, 1 + (uint32_t)i);
		if (i % (MAPPINGS / HELD) == 0) {
			held[i / (MAPPINGS / HELD)] = spaces_find(spaces, 10);
			space_hold(&held[i / (MAPPINGS / HELD)]);
		}
	}
	map(10, 0, (uint64_t)MAPPINGS * 4096, MAPPINGS + 1);
	cr_expect_eq(spaces_find(spaces, 10).count, 1);
	for (size_t i = 0; i < HELD; i++) {
		size_t count = 0, newest = 0;
		SPACE_EACH (mapping, &held[i]) {
			count++;
			newest = MAX(newest, mapping->module);
		}
		cr_assert(count == 1 + i * (MAPPINGS / HELD) && held[i].count == count && newest == count);
		space_release(&held[i]);
	}
	size_t whole_copies = (size_t)HELD * MAPPINGS / 2 * sizeof(struct mapping_node);
	cr_expect_lt((size_t)lseek(mapping_memory()->fd, 0, SEEK_END), whole_copies / 5);
}

Test(spaces, every_address_belongs_to_the_last_mapping_laid_over_it)
{
	enum { ADDRESSES = 400 };
	struct {
		uint32_t module;
		uint64_t offset;
	} truth[ADDRESSES] = { 0 };
	unsigned seed = 1;
	map(10, 1000, 2000, 4); // The program, whose text would outlast anonymous memory.
	for (int round = 0; round < 5000; round++) {
		uint64_t start = 1 + rand_r(&seed) % (ADDRESSES - 21), end = start + 1 + rand_r(&seed) % 20;
		uint32_t module = rand_r(&seed) % 4;
		map_path(10, start, end, module, module == 3 ? "//anon" : "/lib/a.so");
		for (uint64_t at = start; at < end; at++) {
			truth[at].module = module;
			truth[at].offset = module == 3 ? at : at - start;
		}
		struct space space = spaces_find(spaces, 10);
		for (uint64_t at = 0; at < ADDRESSES; at++) {
			const struct mapping *found = space_mapping_at(&space, at);
			if (found ? found->module != truth[at].module ||
					    at - found->start + found->file_offset != truth[at].offset
				  : truth[at].module)
				cr_assert_fail("address %" PRIu64 " is wrong in round %d", at, round);
		}
	}
}

static uint32_t module_at(uint32_t pid, uint64_t address)
{
	const struct space space = spaces_find(spaces, pid);
	return space_mapping_at(&space, address)->module;
}

Test(spaces, memory_laid_over_the_programs_text_is_a_copy_of_it)
{
	map(10, 4 * MIB + 4096, 7 * MIB, 1);
	spawn(10, 11, 11);
	map_path(10, 5 * MIB, 6 * MIB, 2, "//anon");
	map_path(11, 4 * MIB, 8 * MIB, 3, "/dev/hugepages/libhugetlbfs.tmp.a1 (deleted)");
	cr_expect_eq(module_at(10, 5 * MIB), 1);
	cr_expect_eq(module_at(11, 5 * MIB), 1);
	map_path(10, 5 * MIB, 9 * MIB, 2, "//anon"); // As when a packed program unpacks itself.
	cr_expect_eq(module_at(10, 5 * MIB), 2);
}

Test(spaces, over_a_library_it_is_one_only_if_it_takes_all_the_huge_pages_there)
{
	map(10, 4096, 8192, 1);
	map(10, 11 * MIB, 19 * MIB, 2);
	map_path(10, 12 * MIB, 18 * MIB, 3, "/anon_hugepage (deleted)");
	cr_expect_eq(module_at(10, 12 * MIB), 2);
	map_path(10, 12 * MIB, 14 * MIB, 4, "//anon"); // A JIT's, after dlclose.
	cr_expect_eq(module_at(10, 12 * MIB), 4);
	map(10, 20 * MIB, 20 * MIB + 4096, 5);
	map_path(10, 20 * MIB, 20 * MIB + 4096, 4, "//anon");
	cr_expect_eq(module_at(10, 20 * MIB), 4);
}

Test(spaces, anonymous_code_between_two_pieces_of_one_text_belongs_to_it)
{
	map(10, 100, 200, 1);
	map_path(10, 200, 300, 2, "//anon");
	apply(PERF_RECORD_MMAP, 10, 10, (struct sideband){ .mmap = { 300, 100, 200, .path = "/lib/a.so" } },
	      1);
	expect_text(layout(10), "100-400+0:1 ");
}

Test(spaces, a_child_shares_its_parents_mappings_until_either_changes_them)
{
	name(10, 10, "parent", true);
	map(10, 100, 200, 1);
	spawn(10, 11, 11);
	cr_expect_eq(spaces_find(spaces, 11).version, spaces_find(spaces, 10).version);
	expect_text(spaces_thread_name(spaces, 11), "parent");
	map(10, 100, 200, 2);
	cr_expect_neq(spaces_find(spaces, 11).version, spaces_find(spaces, 10).version);
	leave(10, 10);
	pass(2 * NS_PER_SECOND);
	expect_text(layout(11), "100-200+0:1 ");
}

Test(spaces, exec_empties_the_space_and_lasts_until_the_process_runs)
{
	map(10, 100, 200, 1);
	uint64_t image = spaces_image(spaces, 10);
	name(10, 10, "renamed", false);
	expect_text(layout(10), "100-200+0:1 ");
	name(10, 10, "next", true);
	cr_expect_eq(spaces_find(spaces, 10).version, 0);
	cr_expect_neq(spaces_image(spaces, 10), image);
	cr_expect(spaces_is_in_exec(spaces, 10));
	spaces_note_running(spaces, 10);
	cr_expect_not(spaces_is_in_exec(spaces, 10));
}

Test(spaces, a_reused_pid_is_a_new_process_that_outlives_the_old_ones_grace)
{
	map(10, 100, 200, 1);
	map(20, 300, 400, 2);
	leave(20, 20);
	spawn(10, 20, 20);
	pass(2 * NS_PER_SECOND);
	expect_text(layout(20), "100-200+0:1 ");
}

Test(spaces, a_process_and_its_name_last_until_shortly_after_its_last_thread)
{
	name(10, 10, "main", true);
	map(10, 100, 200, 1);
	spawn(10, 10, 11);
	leave(10, 10);
	pass(5 * NS_PER_SECOND);
	leave(10, 11);
	pass(NS_PER_SECOND / 2);
	expect_text(layout(10), "100-200+0:1 ");
	expect_text(spaces_thread_name(spaces, 10), "main");
	pass(NS_PER_SECOND);
	expect_text(layout(10), "");
	cr_expect_null(spaces_thread_name(spaces, 10));
	cr_expect_null(spaces_thread_name(spaces, 11));
}

Test(spaces, a_process_that_still_runs_is_kept_though_its_known_threads_are_gone)
{
	map(10, 100, 200, 1);
	leave(10, 10);
	spaces_note_running(spaces, 10);
	pass(NS_PER_SECOND);
	expect_text(layout(10), "100-200+0:1 ");
	pass(NS_PER_SECOND);
	expect_text(layout(10), "");
}

Test(spaces, a_thread_that_execs_does_not_keep_its_process_for_ever)
{
	name(10, 10, "main", true);
	spawn(10, 10, 11);
	leave(10, 10);
	name(10, 10, "next", true);
	map(10, 100, 200, 1);
	pass(2 * NS_PER_SECOND);
	expect_text(layout(10), "100-200+0:1 ");
	leave(10, 10);
	pass(2 * NS_PER_SECOND);
	cr_expect_eq(spaces_image(spaces, 10), 0);
}

Test(spaces, a_synthesized_fork_inherits_nothing)
{
	map(10, 100, 200, 1);
	apply(PERF_RECORD_FORK, 11, 11,
	      (struct sideband){ .misc = PERF_RECORD_MISC_FORK_EXEC, .task = { 10, 10 } }, 0);
	map(11, 300, 400, 2);
	expect_text(layout(11), "300-400+0:2 ");
}

Test(spaces, exited_processes_are_released_even_without_times)
{
	for (uint32_t pid = 10; pid < 20000; pid++) {
		map(pid, 100, 200, 1);
		leave(pid, pid);
	}
	cr_expect_eq(spaces_image(spaces, 10), 0);
	expect_text(layout(19999), "100-200+0:1 ");
}

Test(spaces, scattered_jit_code_stays_mapped_in_bounded_room)
{
	for (uint64_t page = 200000; page; page -= 2)
		map_path(10, page * 4096, (page + 1) * 4096, 1, "//anon");
	struct space space = spaces_find(spaces, 10);
	cr_expect_eq(space.count, 4096);
	for (uint64_t page = 200000; page; page -= 2)
		if (!space_mapping_at(&space, page * 4096))
			cr_assert_fail("page %" PRIu64 " is not mapped", page);
	map_path(10, 8192, 12288, 1, "//anon");
	cr_expect_eq(spaces_find(spaces, 10).version, space.version, "the same code again is no change");
}

// Each mapping takes half a page, so that a slot must tell two of them, or one and a gap, apart.
Test(spaces, the_cache_of_a_large_space_follows_its_changes_and_tells_processes_apart)
{
	enum { HALF = MAPPING_CACHE_PAGE_BYTES / 2, COUNT = 2 * LEAST_MAPPINGS_CACHED };
	for (uint64_t i = 1; i <= COUNT; i++)
		if (i % 5)
			map(10, i * HALF, (i + 1) * HALF, 1 + i % 2);
	spawn(10, 11, 11);
	SCOPED(mapping_cache_deinit) struct mapping_cache cache = { 0 };
	for (uint64_t i = 1; i <= COUNT; i++) {
		const uint32_t before = i % 5 ? 1 + i % 2 : 0, expected[] = { before, 3, before, before };
		for (size_t turn = 0; turn < COUNT_OF(expected); turn++) {
			if (turn == 1)
				map(11, i * HALF, (i + 1) * HALF, 3);
			const struct space space = spaces_find(spaces, turn < 2 ? 11 : 10);
			const struct mapping *found = mapping_cache_find(&cache, &space, i * HALF + 8);
			cr_assert_eq(found ? found->module : 0, expected[turn],
				     "mapping %" PRIu64 ", turn %zu", i, turn);
		}
	}
	cr_expect_not_null(cache.slots);
}

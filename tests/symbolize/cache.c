// What is kept between runs saves work, and never changes a result.
#include "tests/support/shell.h"

#define ENTRY ".cache/unspool/dwarf-$(readelf -n large | awk '/Build ID/ { print $3 }')-*"

// Leaves the right result in ./cold, and the cache empty.
static void record_large_program(void)
{
	require_perf_events();
	run_ok("gcc -O1 -g -gz -Wl,--build-id -fno-toplevel-reorder -DDWARF_BYTES=1000000 \"$SOURCE/tests/fixtures/large_dwarf.c\" -o large &&"
	       "unspool-capture -q -e page-faults:u -c 1 --call-graph dwarf,512 -o raw -- ./large &&"
	       "unspool convert -q -i raw -f script -o cold --no-cache && grep -q inlined cold && ! test -e .cache/unspool");
}

static void expect_same_result(const char *options)
{
	run_ok("unspool convert -q -i raw -f script -o warm %s && cmp cold warm", options);
}

// A rewritten entry has another inode, since it is made before the old one goes.
static const char *entry_inode(void)
{
	return run_ok("stat -c %%i " ENTRY);
}

Test(cache, an_entry_is_used_again_until_it_is_damaged, .init = record_large_program)
{
	expect_same_result("");
	expect_text(run_ok("stat -c %%a .cache/unspool " ENTRY), "700\n600\n");
	static const char *const damages[] = { "printf XXXX | dd of=$1 bs=1 seek=5000 conv=notrunc",
					       "truncate -s 4096 $1", ": >$1" };
	for (size_t i = 0; i < sizeof(damages) / sizeof(*damages); i++) {
		const char *inode = entry_inode();
		expect_same_result("--symbolizers 8");
		expect_text(entry_inode(), inode);
		run_ok("set -- " ENTRY "; %s", damages[i]);
		expect_same_result("");
		cr_expect_str_neq(entry_inode(), inode);
	}
}

Test(cache, a_file_that_changes_but_keeps_its_build_id_is_read_again, .init = record_large_program)
{
	expect_same_result("");
	run_ok("objcopy --decompress-debug-sections large plain && sed -i s/inlined/renamed/g plain &&"
	       "objcopy --compress-debug-sections plain packed && cat packed >large");
	expect_contains(run_ok("unspool convert -q -i raw -o -"), ";renamed");
}

Test(cache, an_index_of_symbols_is_used_again_until_its_debug_file_changes)
{
	require_perf_events();
	run_ok("seq 3000 | sed 's/.*/void unused&(void) {}/' | gcc -S -x c - -o many.s &&"
	       "gcc -O1 -Wl,--build-id -fno-toplevel-reorder \"$SOURCE/tests/fixtures/large_dwarf.c\" many.s -o large &&"
	       "objcopy --only-keep-debug large large.debug && strip large &&"
	       "unspool-capture -q -e page-faults:u -c 1 --call-graph dwarf,512 -o raw -- ./large &&"
	       "unspool convert -q -i raw -f script -o cold --no-cache && grep -q ' f077+' cold");
	const char *show_inode =
		"stat -c %i .cache/unspool/symbols-$(readelf -n large | awk '/Build ID/ { print $3 }')-*";
	expect_same_result("--symbolizers 8");
	const char *inode = run_ok("%s", show_inode);
	expect_same_result("--symbolizers 1");
	expect_text(run_ok("%s", show_inode), inode);
	run_ok("objcopy --redefine-sym f077=g077 --redefine-sym f000=f077 large.debug &&"
	       "unspool convert -q -i raw -f script -o cold --no-cache && grep -q ' g077+' cold");
	expect_same_result("");
}

Test(cache, a_folder_that_others_can_reach_is_left_alone_and_ours_is_bounded, .init = record_large_program)
{
	run_ok("mkdir -p .cache/unspool && cd .cache/unspool && chmod 770 . && truncate -s 512M old newer &&"
	       "touch -d '2 days ago' old && touch -d yesterday newer left.partial");
	expect_same_result("");
	expect_text(run_ok("ls .cache/unspool"), "left.partial\nnewer\nold\n");
	run_ok("chmod 700 .cache/unspool");
	expect_same_result("");
	expect_text(run_ok("ls .cache/unspool | grep -vE '^(dwarf|units|symbols)-'"), "newer\n");
}

Test(cache, kernel_names_are_the_same_from_none_part_or_all_of_the_list)
{
	require_root_profiling();
	run_ok("unspool-capture -q -e page-faults:k -c 1 --call-graph fp -o few -- true &&"
	       "unspool-capture -q -e cpu-clock:k -F 10000 --call-graph fp -o raw -- dd if=/dev/urandom of=/dev/null count=20000 &&"
	       "unspool convert -q -i raw -f script -o cold --no-cache && grep -q vfs_read cold && unspool convert -q -i few -o few.folded");
	expect_same_result("");
	const char *inode = run_ok("stat -c %%i .cache/unspool/kallsyms-*");
	expect_same_result("");
	expect_text(run_ok("stat -c %%i .cache/unspool/kallsyms-*"), inode);
}

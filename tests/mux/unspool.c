#include <zstd.h>

#include "tests/mux/streams.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

Test(unspool, every_format_is_the_same_by_way_of_a_saved_file)
{
	save_varied_stream();
	run_ok("all() { for e in unspool folded data txt pb.gz html; do echo -o $1/p.$e; done; }; mkdir direct saved\n"
	       "unspool-mux -i in $(all direct) && unspool-mux -i direct/p.unspool $(all saved) && diff -r direct saved");
}

Test(unspool, the_bytes_do_not_depend_on_how_the_input_arrives)
{
	save_long_stream(3);
	run_ok("unspool-mux -i in -o a.unspool && dd if=in bs=999 | unspool-mux -f unspool | cmp - a.unspool");
}

Test(unspool, a_cut_file_yields_all_its_whole_frames_which_hold_a_second_at_most)
{
	save_long_stream(4);
	run_ok("unspool-mux -i in -o whole.unspool");
	size_t size;
	const char *whole = scratch_read("whole.unspool", &size);
	double before = 0;
	for (size_t end = ZSTD_findFrameCompressedSize(whole, size); end < size;
	     end += ZSTD_findFrameCompressedSize(whole + end, size - end)) {
		scratch_write("cut", whole, end + 9);
		struct outcome mux = run("rm -f cut.folded; unspool-mux -q -i cut -o cut.folded");
		cr_expect_eq(mux.status, 3);
		cr_expect_eq(count_lines(mux.err), 1);
		double samples = folded_count(scratch_read("cut.folded", NULL), "^helper;main;step");
		cr_expect(samples >= before && samples <= before + 1000, "%g after %g", samples, before);
		before = samples;
	}
	cr_expect_eq(before, 4000);
}

Test(unspool, a_changed_checksum_is_noticed)
{
	save_small_stream();
	run_ok("unspool-mux -i in -o a.unspool");
	size_t size;
	const char *saved = scratch_read("a.unspool", &size);
	SCOPED_FREE char *changed = xmemdup(saved, size);
	changed[size - 1] ^= 1;
	scratch_write("a.unspool", changed, size);
	struct outcome mux = run("unspool-mux -i a.unspool");
	cr_expect_eq(mux.status, 3);
	expect_contains(mux.err, "checksum");
}

Test(unspool, the_partial_file_of_a_killed_mux_lacks_only_the_last_second)
{
	save_long_stream(3);
	run("mkfifo pipe; exec 3<> pipe; unspool-mux -i pipe -o a.unspool -o a.txt 3>&- & mux=$!\n"
	    "head -c -8 in >&3; until [ \"$(grep -cs helper a.txt.partial)\" = 3000 ]; do sleep 0.01; done\n"
	    "kill -KILL $mux; wait");
	struct outcome mux = run("unspool-mux -i a.unspool.partial");
	cr_expect_eq(mux.status, 3);
	cr_expect_geq(folded_count(mux.out, "step"), 2000);
}

// The file is save_varied_stream as the first release wrote it. It must never be made anew.
Test(unspool, a_file_of_version_1_is_still_read)
{
	save_varied_stream();
	cr_expect_str_eq(
		run_ok("base64 -d \"$SOURCE/tests/fixtures/version-1/synthetic.unspool.base64\" | unspool-mux -f script"),
		run_ok("unspool-mux -i in -f script"));
}

// Whole recordings of stacks that begin or end in unusual ways.
#include "tests/support/chains.h"
#include "tests/support/shell.h"

Test(odd_stacks, a_fiber_stops_at_its_entry)
{
	const char *folded = record_odd_stacks("gcc", "fiber");
	expect_chain(folded, "spin", "[^;[]+;plain;");
	// Not all samples, since swapcontext has no true CFI while it changes stacks.
	cr_expect_geq(run_number("jq .stack_ends.root stats"), folded_count(folded, ";spin$"));
}

Test(odd_stacks, a_handler_on_another_stack_stops_at_the_interrupted_instruction)
{
	expect_chain(record_odd_stacks("gcc", "signal_elsewhere"), "spin",
		     "\\[incomplete:(bad_frame|dump_exhausted)\\];_*(GI_+)?kill;[^;]+;handler;");
}

Test(odd_stacks, recursion_2000_deep_has_its_exact_depth)
{
	const char *folded = record_odd_stacks("gcc", "recursion");
	scratch_write("folded", folded, strlen(folded));
	expect_chain(folded, "spin", TO_MAIN "recursion;(descend;)+");
	expect_text(run_ok("awk '/;spin / { print gsub(/descend;/, \"\") }' folded"), "2000\n");
}

Test(odd_stacks, a_frame_larger_than_the_dump_borrows_no_caller_from_its_contents)
{
	expect_chain(record_odd_stacks("gcc", "huge_frame"), "spin",
		     "\\[incomplete:dump_exhausted\\];huge_frame;");
}

Test(odd_stacks, nor_does_such_a_frame_without_cfi)
{
	expect_chain(record_odd_stacks("gcc -fno-asynchronous-unwind-tables", "huge_frame"), "spin",
		     "\\[incomplete:dump_exhausted\\];huge_frame;");
}

Test(odd_stacks, a_page_that_is_not_resident_exhausts_the_dump)
{
	expect_chain(record_odd_stacks("gcc", "untouched_frame"), "spin",
		     "\\[incomplete:dump_exhausted\\];untouched_frame;");
}

#ifdef __x86_64__
Test(odd_stacks, jit_code_is_walked_by_frame_pointer_and_counted_as_guessed)
{
	const char *folded = record_odd_stacks("gcc", "jit");
	expect_chain(folded, "spin", TO_MAIN "jit;[^;]+;[^;]+;plain;");
	cr_expect_geq(run_number("jq .guessed_stacks stats"), folded_count(folded, ";spin$"));
}

Test(odd_stacks, jit_code_that_has_built_no_frame_yet_keeps_its_caller)
{
	expect_chain(record_odd_stacks("gcc -fno-omit-frame-pointer", "frameless_jit"), "\\[jit][^;]*",
		     TO_MAIN "frameless_jit;call_frameless;");
}
#endif

Test(self_sample, both_unwinders_find_its_true_stacks)
{
	sample_self("gcc", "");
	expect_true_stacks("", "_start;[^;]+;[^;]+;");
	expect_true_stacks("--unwinder libunwind", "_start;[^;]+;[^;]+;");
}

Test(self_sample, the_depth_limit_keeps_the_innermost_frames)
{
	sample_self("gcc", "");
	expect_chain(run_ok("unspool convert -q -i raw --max-stack 2 -o -"), "shade",
		     "\\[incomplete:depth_limit\\];render;");
}

Test(self_sample, without_its_file_every_stack_is_one_frame_and_says_no_module)
{
	sample_self("gcc", "");
	const char *folded = run_ok("rm self_sample && unspool convert -q -i raw -o -");
	cr_expect_eq(folded_count(folded, "^self_sample;\\[incomplete:no_module\\];[^;]+$"), 100, "%s",
		     folded);
}

Test(self_sample, cfi_that_is_only_in_a_debug_file_is_found)
{
	sample_self("gcc -g -fno-asynchronous-unwind-tables", "");
	// Written over in place, because the recording knows the file by its inode.
	run_ok("objcopy --only-keep-debug self_sample self_sample.debug && "
	       "objcopy --strip-debug --add-gnu-debuglink=self_sample.debug self_sample stripped && "
	       "cat stripped >self_sample && ! readelf -S self_sample | grep debug_frame");
	expect_true_stacks("", "_start;[^;]+;[^;]+;");
	cr_expect_eq(run_number("jq .guessed_stacks stats"), 0);
}

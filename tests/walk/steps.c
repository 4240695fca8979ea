// The unwinder at every instruction of programs that are single-stepped.
#include "tests/support/shell.h"
#include "tests/support/stepper.h"

// Binding symbols lazily takes most of the steps, so only the first tests do.
#define GCC "gcc -O2 -Wl,-z,now"

EXACT_WHEN_BUILT_BY(steps, gcc_at_O0, "gcc -O0")
EXACT_WHEN_BUILT_BY(steps, gcc_at_O2, "gcc -O2")
EXACT_WHEN_BUILT_BY(steps, gcc_at_O3, "gcc -O3")
EXACT_WHEN_BUILT_BY(steps, clang_at_O0, "clang -O0")
EXACT_WHEN_BUILT_BY(steps, clang_at_O2, "clang -O2")
EXACT_WHEN_BUILT_BY(steps, clang_at_O3, "clang -O3")
EXACT_WHEN_BUILT_BY(steps, an_ibt_plt, "gcc -O2 -fcf-protection -Wl,-z,ibtplt")
EXACT_WHEN_BUILT_BY(steps, a_fixed_address, GCC " -no-pie -fno-pie")
EXACT_WHEN_BUILT_BY(steps, no_eh_frame_hdr, GCC " -Wl,--no-eh-frame-hdr")
EXACT_WHEN_BUILT_BY(steps, debug_frame_alone, GCC " -g -fno-asynchronous-unwind-tables")

Test(steps, exact_in_a_shared_library)
{
	build_steps(GCC " -shared -fPIC");
	run_ok("mv steps libsteps.so && gcc $PWD/libsteps.so -o steps");
	expect_exact_steps((struct stepping){ "steps" });
}

Test(steps, exact_without_section_headers)
{
	build_steps(GCC);
	run_ok("zero() { dd if=/dev/zero of=steps bs=1 seek=$1 count=$2 conv=notrunc status=none; }; zero 40 8; zero 60 4; "
	       "readelf -S steps | grep 'no sections'");
	expect_exact_steps((struct stepping){ "steps" });
}

Test(steps, exact_when_static_although_its_plt_has_no_cfi)
{
	build_steps("gcc -O2 -static");
	expect_exact_steps((struct stepping){ "steps", .may_guess = true });
	expect_exact_steps((struct stepping){ "steps", UNWINDER_LIBUNWIND, .may_guess = true });
}

// libunwind believes gcc's stale rule for rbp in the last two instructions of a realigned function.
Test(steps, exact_with_libunwind)
{
	build_steps("gcc -O2");
	struct step_counts counts = step_through((struct stepping){ "steps", UNWINDER_LIBUNWIND });
	cr_expect_eq(counts.exact, counts.steps, "%s", counts.report);
	cr_expect_leq(counts.guessed, 2, "%s", counts.report);
}

Test(steps, a_short_dump_gives_the_innermost_frames_and_says_so)
{
	build_steps(GCC);
	for (enum unwinder_kind kind = UNWINDER_FAST; kind <= UNWINDER_LIBUNWIND; kind++) {
		struct step_counts counts =
			step_through((struct stepping){ "steps", kind, .dump_limit = 200 });
		cr_expect_gt(counts.steps, 500);
		cr_expect_eq(counts.stopped[END_DUMP_EXHAUSTED], counts.steps, "%s", counts.report);
	}
}

Test(guesses, code_without_any_cfi_is_read_to_its_returns)
{
	for (int level = 0; level <= 2; level += 2) {
		build_steps(text_of(GCC " -O%d -fno-asynchronous-unwind-tables", level));
		struct step_counts counts = step_through((struct stepping){ "steps" });
		cr_expect_eq(counts.wrong, 0, "%s", counts.report);
		cr_expect_eq(counts.guessed, counts.exact);
		// The rest is in the functions that never return.
		cr_expect_geq(counts.exact + 20, counts.steps, "%s", counts.report);
	}
}

Test(guesses, fewer_than_one_in_a_thousand_is_wrong_on_a_littered_stack)
{
	expect_few_wrong_guesses(500);
}

Test(guesses, results_do_not_depend_on_what_is_cached)
{
	run_ok("gcc -O2 -DROUNDS=8 $SOURCE/tests/fixtures/walk/litter.c -o litter");
	struct step_counts counts = step_through((struct stepping){ "litter", .checks_cold = true });
	cr_expect_gt(counts.guessed, 0);
	cr_expect_eq(counts.differ_when_cold, 0);
}

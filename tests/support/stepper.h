// Single-steps an x86 program with ptrace, keeps a shadow stack of its calls and signals, and holds the
// unwinder against that at every instruction. Stepping runs from the program's first int3 to its second.
#pragma once

#include "unwind/worker/unwinder.h"

struct stepping {
	const char *program; // In the scratch folder.
	enum unwinder_kind unwinder;
	bool starts_at_exec;      // Step through the dynamic linker too, up to the first int3.
	bool checks_cold;         // Repeat every walk with a new unwinder.
	bool may_guess;           // For expect_exact_steps.
	bool has_bare_trampoline; // Its signal trampoline has no CFI, so chains hold that address as it is.
	size_t dump_limit;        // Cut the dumps to this size, unless 0.
};

struct step_counts {
	size_t steps;
	size_t exact;                    // The whole chain was right and ended at the root.
	size_t guessed;                  // Of those, how many said that they were guessed.
	size_t stopped[STACK_END_COUNT]; // The chain was right as far as it went, and gave this reason.
	size_t wrong;
	size_t differ_when_cold;
	char report[4096]; // Shows the first walks that were not exact.
};

// Skips the test where ptrace is denied, and on other hosts than x86-64.
struct step_counts step_through(struct stepping stepping);

// Expects every walk to be exact, and a fair number of them.
void expect_exact_steps(struct stepping stepping);

// Compiles tests/fixtures/walk/steps.c into ./steps. The command is a compiler with its options.
void build_steps(const char *command);

#define EXACT_WHEN_BUILT_BY(suite, name, command)                 \
	Test(suite, exact_with_##name)                            \
	{                                                         \
		build_steps(command);                             \
		expect_exact_steps((struct stepping){ "steps" }); \
	}

// Steps through tests/fixtures/walk/litter.c, which needs about six guesses a round, and logs the counts.
void expect_few_wrong_guesses(int rounds);

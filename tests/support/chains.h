// Checks the chains that whole recordings give for programs whose stacks are known.
#pragma once

// Patterns for the frames below main and below a thread's function, whether or not libc has its symbols.
#define TO_MAIN "_start;[^;]+;[^;]+;main;"
#define TO_THREAD "[^;[]+;[^;]+;"

// Records a command's user time with perf's dumps, and returns folded stacks. The figures go to the file
// "stats". If the heaviest stack is whole, a second recording with BPF must give it too.
const char *record_folded(const char *command);

// Expects some stacks to end in `leaf`, and all of those to match `chain` after the thread's name.
// Both are extended regular expressions.
void expect_chain(const char *folded, const char *leaf, const char *chain);

// Compiles tests/fixtures/walk/odd_stacks.c, and records one of its modes.
const char *record_odd_stacks(const char *compiler, const char *mode);

// Compiles examples/self_sample.c and has it write the files "raw" and "truth", through `emulator` unless "".
void sample_self(const char *compiler, const char *emulator);

// Converts "raw" and expects exactly the stacks in "truth", each after frames that match `start`.
void expect_true_stacks(const char *options, const char *start);

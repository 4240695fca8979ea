// Runs unspool-symbolize on synthetic streams, and reads what it writes.
#pragma once

#include "tests/support/shell.h"
#include "tests/support/synth.h"

#define USER PERF_CONTEXT_USER
#define KERNEL PERF_CONTEXT_KERNEL

struct symbolized {
	// A line for each sample: "outermost;...;leaf", then " <- " and the waker's stack if it has one.
	const char *stacks;
	const char *leaves;    // A line for each sample: the leaf's "FILE:LINE".
	const char *addresses; // A line for each sample: its chain as it went in, outermost first.
	const char *problems;  // A line for each distinct "MODULE: problem" among the leaves.
	size_t restarts;
};

// An unwound stream with one event that has call chains.
struct synth unwound_stream(void);

// Saves the stream as ./in and leaves the output in ./out.
struct symbolized symbolize(const struct synth *synth, const char *options);
struct symbolized read_symbolized(const char *name);

// Builds ./NAME.so, whose functions NAME_first and NAME_second are 16 bytes each and adjacent. In every
// such library they lie at the same offsets. Returns that of the first.
uint64_t build_library(const char *name);

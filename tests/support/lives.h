// Records tests/fixtures/processes/lives.c, whose work is exactly 20 page faults under NAME_work >
// NAME_touch.
#pragma once

#include "tests/support/shell.h"

#define RECORD_FAULTS \
	"unspool record -q -e page-faults -c 1 --call-graph dwarf,2048 --no-inline -o out.folded"

// Builds ./NAME.
void build_lives(const char *name, const char *flags);

// Starts a gated process with `start`, runs `meanwhile`, and lets it work under `recorder`, which is a
// command that takes "-- COMMAND". Both can use $pid: the process that `start` became, or its only child.
void record_attached(const char *start, const char *meanwhile, const char *recorder);

// The lines of out.folded that end in the work, with "..." for the C library's frames at the root of a
// stack that is complete, and without the thread's name.
const char *work_stacks(void);

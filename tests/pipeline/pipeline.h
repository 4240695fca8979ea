// What the tests of the whole pipeline share.
#pragma once

#include "tests/support/shell.h"

// Starts a script that uses the functions of processes.sh and stops at its first failure.
#define SCRIPT ". $SOURCE/tests/pipeline/processes.sh; "

// Writes a raw stream of real stacks as "raw", with no need for perf events.
static inline void make_raw_stream(int samples)
{
	run_ok("gcc -O2 -g -fomit-frame-pointer $SOURCE/examples/self_sample.c -o self_sample && "
	       "./self_sample raw true_stacks %d",
	       samples);
}

// Evaluates a jq expression on the file "stats".
static inline double stat_of(const char *expression)
{
	return run_number("jq '%s' stats", expression);
}

// What the tests of probes share.
#pragma once

#include "tests/support/shell.h"

#define TO_MAIN "^shop;_start;[^;]+;[^;]+;main;"
#define SCRIPT "source $SOURCE/tests/pipeline/processes.sh; "

// At a fixed address, so that nm tells where its variables are.
static inline void compile_shop(void)
{
	run_ok("gcc -O2 -g -no-pie $SOURCE/tests/fixtures/probes/shop.c -o shop");
}

static inline void build_shop(void)
{
	require_probes();
	compile_shop();
}

// Adds up a field over the samples of p.unspool.
static inline double sum_of_field(const char *name)
{
	return run_number("unspool convert -q p.unspool -f script -o - | grep -o ' %s=[-0-9]*' | "
			  "awk -F = '{ sum += $2 } END { print sum }'",
			  name);
}

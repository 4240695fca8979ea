// Reports as tests compare them: with each run of spaces as one, and none at the start of a line.
#pragma once

#include "tests/support/shell.h"

// What `unspool report` prints after its heading, which ends at the first empty line.
static inline const char *report_tables(const char *arguments)
{
	return run_ok("unspool report %s | sed -E '1,/^$/d; s/^ +//; s/ +/ /g'", arguments);
}

static inline void expect_failure(const char *command, int status, const char *message)
{
	struct outcome outcome = run("%s", command);
	cr_expect_eq(outcome.status, status, "%s: %d, %s", command, outcome.status, outcome.err);
	cr_expect_eq(count_lines(outcome.err), 1, "%s", outcome.err);
	expect_contains(outcome.err, message);
}

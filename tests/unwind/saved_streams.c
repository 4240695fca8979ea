#include "tests/support/shell.h"

// These files must never be made anew: they stand for what users have saved.
Test(saved_streams, raw_and_unwound_streams_of_version_1_are_still_read_whole)
{
	const char *const kinds[] = { "raw", "unwound" };
	for (size_t i = 0; i < 2; i++) {
		cr_expect_str_eq(
			run_ok("base64 -d $SOURCE/tests/fixtures/version-1.%s.base64 | unspool convert -i - --stats stats",
			       kinds[i]),
			"app;[incomplete:no_module];app+0x1234 1\napp;[incomplete:shed];app+0x1300 1\n");
		cr_expect_eq(run_number("jq .lost.queue stats"), 5);
	}
}

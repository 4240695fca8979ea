// Every CPython from 3.11 on that pyenv has installed, and those that PYTHONS lists, separated by spaces.
#include <string.h>

#include "tests/support/python.h"
#include "tests/support/shell.h"

Test(other_pythons, have_the_known_stacks_and_the_offsets_that_we_expect, .init = require_python)
{
	char *list = (char *)run_ok(
		"shopt -s nullglob; echo -n ${PYENV_ROOT:-~/.pyenv}/versions/3.1[1-5].*/bin/python3 ${PYTHONS-}");
	if (!*list)
		skip_test("pyenv has no Python from 3.11 on, and PYTHONS names none");
	for (const char *python; (python = strsep(&list, " "));) {
		expect_layout_of_headers(python);
		expect_known_python_stacks(python, "", "");
		expect_python_callback_in_place(python);
		expect_nested_interpreters(python);
		expect_timed_python_stacks(python);
		expect_hung_python_stacks(python);
	}
}

// Checks of one CPython, which is given as a command.
#pragma once

// Patterns for the frame that runs Python frames, and for any number of native frames.
#define EVAL "_PyEval_EvalFrameDefault[^;]*;"
#define NATIVE "([^;p][^;]*;|p[^y][^;]*;|py[^:][^;]*;)*"

// Debian's, which scripts/packages/test.txt installs.
#define SYSTEM_PYTHON "/usr/bin/python3"

// Piped into a recording, it holds the fixture back until capture has noticed its interpreter.
#define AWAIT_NOTICE SYSTEM_PYTHON " -IS $SOURCE/tests/fixtures/python/await_notice.py"

// Skips the test unless BPF works and the system's Python is 3.11 or later.
void require_python(void);

// Returns a line for each sample of a .unspool file that has Python frames: "py::outer:LINE;py::inner:LINE".
const char *python_stacks(const char *file);

// Records tests/fixtures/python/known.py, and expects exactly the stacks and lines that CPython itself gave.
// `private_file` is "", or one that only the running process leads to.
void expect_known_python_stacks(const char *python, const char *scenes, const char *private_file);

// Expects a function that C calls back to stand between the right native frames, also after saving.
void expect_python_callback_in_place(const char *python);

// Expects the frames of a subinterpreter, and those that entered it.
void expect_nested_interpreters(const char *python);

// Attaches to tests/fixtures/python/busy.py, and expects 99% of all samples to have one of its chains and
// lines.
void expect_timed_python_stacks(const char *python);

// Expects our layout of its structs to be the one in its headers.
void expect_layout_of_headers(const char *python);

// Attaches to tests/fixtures/python/hung.py once it is deadlocked, and expects the stacks that it printed.
void expect_hung_python_stacks(const char *python);

// Checks of one CPython, which is given as a command.
#pragma once

// Debian's, which scripts/packages/test.txt installs.
#define SYSTEM_PYTHON "/usr/bin/python3"

// Skips the test unless BPF works and the system's Python is 3.11 or later.
void require_python(void);

// Returns a line for each sample of a .unspool file that has Python frames: "py::outer:LINE;py::inner:LINE".
const char *python_stacks(const char *file);

// Records tests/fixtures/python/known.py, and expects exactly the stacks and lines that CPython itself gave.
void expect_known_python_stacks(const char *python, const char *scenes);

// Expects our layout of its structs to be the one in its headers.
void expect_layout_of_headers(const char *python);

// Attaches to tests/fixtures/python/hung.py once it is deadlocked, and expects the stacks that it printed.
void expect_hung_python_stacks(const char *python);

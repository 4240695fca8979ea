// Runs commands as a user would. Each test has a scratch folder, which is the working directory of its
// commands and is removed afterwards. The built programs come first on PATH, $SOURCE is the checkout,
// and $SHARED the shared material beside it. Returned text lasts until the test ends.
#pragma once

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stddef.h>

struct outcome {
	int status; // 128 plus the signal if it was killed.
	const char *out, *err;
};

// Runs a bash script with pipefail set. One that takes five minutes is killed, with its process group.
__attribute__((format(printf, 1, 2))) struct outcome run(const char *format, ...);

// As run, but fails the test unless the status is 0. Returns standard output.
__attribute__((format(printf, 1, 2))) const char *run_ok(const char *format, ...);

// As run_ok, for a script that prints one number.
__attribute__((format(printf, 1, 2))) double run_number(const char *format, ...);

// Formats text that lasts until the test ends.
__attribute__((format(printf, 1, 2))) const char *text_of(const char *format, ...);

const char *scratch_path(const char *name);
const char *source_path(const char *name);
void scratch_write(const char *name, const void *bytes, size_t size);
const char *scratch_read(const char *name, size_t *size); // NUL-terminated; `size` may be NULL.

// Builds tests/fixtures/truth.c as ./truth, optimized, with debug info and without frame pointers.
void build_truth(void);

// Prints why, since Criterion would only when verbose, and skips the test.
__attribute__((format(printf, 1, 2))) void skip_test(const char *format, ...);

// Each skips the test unless the machine has what it names.
void require_perf_events(void);    // Sampling our own processes.
void require_root_profiling(void); // Root, with system-wide events and kernel frames.
void require_probes(void);         // Those, and uprobes.
void require_command(const char *name);
void require_shared(void);
void require_own_allocator(void); // No sanitizer, for tests under a tight memory cap.

size_t count_lines(const char *text);

#define expect_contains(text, part) expect_containment(text, part, true, __FILE__, __LINE__)
#define expect_lacks(text, part) expect_containment(text, part, false, __FILE__, __LINE__)
void expect_containment(const char *text, const char *part, bool wanted, const char *file, int line);

// As cr_expect_str_eq, but a failure shows both texts.
#define expect_text(actual, expected) expect_equal_text(actual, expected, __FILE__, __LINE__)
void expect_equal_text(const char *actual, const char *expected, const char *file, int line);

// Adds up the counts of the folded lines whose stack matches an extended regular expression.
double folded_count(const char *folded, const char *pattern);

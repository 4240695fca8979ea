// Errors that name their cause. Library code returns them; only main prints one and exits with its status.
#pragma once

#include <stdbool.h>

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = 1,
	EXIT_MISUSE = 2,         // A bad option or config.
	EXIT_DAMAGED = 3,        // The input was damaged or cut short; what could be read is written.
	EXIT_NEIGHBOUR_GONE = 4, // Only from a stage to the driver: look to another stage for the cause.
};

// Owned by the caller, so reporting cannot itself fail.
struct error {
	enum exit_status status;
	char message[1024]; // One line. Empty if another process has already named the cause.
};

__attribute__((format(printf, 3, 4))) struct error *error_set(struct error *err, enum exit_status status,
							      const char *format, ...);

// Lets static analysis see that the fail macros yield false.
static inline bool error_as_false(const struct error *err)
{
	(void)err;
	return false;
}

// Each fills *err and yields false, so a failure is one statement.
#define fail(err, ...) error_as_false(error_set(err, EXIT_FAILED, __VA_ARGS__))
#define fail_misuse(err, ...) error_as_false(error_set(err, EXIT_MISUSE, __VA_ARGS__))
#define fail_damaged(err, ...) error_as_false(error_set(err, EXIT_DAMAGED, __VA_ARGS__))
// For when a neighbouring stage has gone: it, or the driver, says why.
#define fail_silently(err) error_as_false(error_set(err, EXIT_NEIGHBOUR_GONE, "%s", ""))

// Puts "CONTEXT: " before the message and returns false.
__attribute__((format(printf, 2, 3))) bool error_prefix(struct error *err, const char *format, ...);

// Prints the message, if there is one, and returns the exit status.
int error_report(const struct error *err);

// Errors that have a kind and name their cause. Library code returns them, and may act on the kind but never
// on the words. Only main prints one, and exits with the status that stands for its kind.
#pragma once

#include <stdbool.h>

enum error_kind {
	ERROR_NONE,
	ERROR_FAILED,
	ERROR_MISUSE,         // A bad option or config.
	ERROR_DAMAGED,        // The input was damaged or cut short; what could be read is written.
	ERROR_READER_GONE,    // Whoever read our output has closed it, as `head` does. That is no fault.
	ERROR_NEIGHBOUR_GONE, // A neighbouring stage has ended early. It, or the driver, says why.
};

// Of those from a stage, the driver passes on all but the last.
enum exit_status { EXIT_OK, EXIT_FAILED, EXIT_MISUSE, EXIT_DAMAGED, EXIT_NEIGHBOUR_GONE };

// Owned by the caller, so reporting cannot itself fail.
struct error {
	enum error_kind kind;
	char message[1024]; // One line. Empty if another process has already named the cause.
};

__attribute__((format(printf, 3, 4))) struct error *error_set(struct error *err, enum error_kind kind,
							      const char *format, ...);

// Lets static analysis see that the fail macros yield false.
static inline bool error_as_false(const struct error *err)
{
	(void)err;
	return false;
}

// Each fills *err and yields false, so a failure is one statement.
#define fail(err, ...) error_as_false(error_set(err, ERROR_FAILED, __VA_ARGS__))
#define fail_misuse(err, ...) error_as_false(error_set(err, ERROR_MISUSE, __VA_ARGS__))
#define fail_damaged(err, ...) error_as_false(error_set(err, ERROR_DAMAGED, __VA_ARGS__))
#define fail_silently(err) error_as_false(error_set(err, ERROR_NEIGHBOUR_GONE, "%s", ""))
#define fail_reader_gone(err) error_as_false(error_set(err, ERROR_READER_GONE, "%s", ""))

// What an errno value means, with the remedy if it stands for a limit that the user can raise.
const char *error_cause(int number);

// Puts "CONTEXT: " before the message and returns false.
__attribute__((format(printf, 2, 3))) bool error_prefix(struct error *err, const char *format, ...);

// The exit status that stands for the error's kind. The second function also prints the message, if any.
int error_exit_status(const struct error *err);
int error_report(const struct error *err);

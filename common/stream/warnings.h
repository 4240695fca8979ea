// Warnings about the result: whatever makes a profile differ from what the user would take it for.
// The stage that notices one prints it, even with -q, and writes it into its stream as a note. So it reaches
// --stats and the saved profile, and is printed again whenever that profile is converted or reported.
// Workers write no stream, and so cannot raise one.
#pragma once

#include "common/perf/note.h"

// Each has a name in warnings.c, which streams store, and a row in docs/warnings.md.
enum warning_kind {
	WARNING_CONFIG,
	WARNING_SOURCE_LEFT_OUT,
	WARNING_TARGET_LEFT_OUT,
	WARNING_CHILDREN_LEFT_OUT,
	WARNING_SLEEPERS_LEFT_OUT,
	WARNING_KERNEL_TIME_LEFT_OUT,
	WARNING_MAPPINGS_LEFT_OUT,
	WARNING_CPU_LEFT_OUT,
	WARNING_PID_NAMESPACE,
	WARNING_RATE_LOWERED,
	WARNING_RING_RESIZED,
	WARNING_DUMP_LOWERED,
	WARNING_NO_INTERPRETED_FRAMES,
	WARNING_NO_COUNTS,
	WARNING_MULTIPLEXED,
	WARNING_NEVER_RAN,
	WARNING_NO_SAMPLES,
	WARNING_UNLIKE_INPUTS,
	WARNING_INPUT_UNUSED,
	WARNING_MODULES_MISSING,
	WARNING_MODULES_UNVERIFIED,
	WARNING_NAMES_LEFT_OUT,
	WARNING_KIND_COUNT,
};

const char *warning_kind_name(enum warning_kind kind);

// Prints the warning and keeps it for this process's stream, unless the same one was raised before.
__attribute__((format(printf, 2, 3))) void warning_raise(enum warning_kind kind, const char *format, ...);

// The same, but only the stage that reads the finished profile prints it.
__attribute__((format(printf, 2, 3))) void warning_raise_quietly(enum warning_kind kind, const char *format,
								 ...);

// Appends a note for each warning that this process has raised since the last call. Every stage does so
// before its End note. Call it earlier, so that rotated files have them, only where timing cannot move the
// place.
void warnings_encode_raised(const struct recording *recording, struct buffer *out);

// The distinct warnings of a stream, in order, or the first hundred of them. All zeros is none.
struct warnings {
	struct intern texts; // Each is the name of its kind, a NUL and the message. Both are untrusted.
};

struct warning {
	const char *kind, *message;
};

void warnings_deinit(struct warnings *warnings);

void warnings_add(struct warnings *warnings, const char *kind, const char *message);

// Ignores notes of other kinds.
void warnings_add_note(struct warnings *warnings, const Note *note);

static inline size_t warnings_count(const struct warnings *warnings)
{
	return warnings->texts.entries.count;
}

struct warning warnings_at(const struct warnings *warnings, size_t index);
void warning_encode(const struct recording *recording, struct warning warning, struct buffer *out);

// Leaves out the kinds that a process of this run has already printed.
void warnings_print(const struct warnings *warnings);

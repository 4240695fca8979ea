// The options that say what a report shows.
#pragma once

#include "common/cli/selection_options.h"

enum report_rows { BY_FUNCTION, BY_LINE, BY_MODULE, BY_THREAD, BY_PROCESS, BY_COMM, BY_FIELD };
enum report_order { SORT_SELF, SORT_TOTAL };

// Whether rows stand for frames, as opposed to something that a whole sample has.
static inline bool rows_are_frames(enum report_rows by)
{
	return by <= BY_MODULE;
}

// All zeros gives the defaults.
struct report_options {
	enum report_rows by;
	const char *by_field;
	enum report_order sort;
	uint64_t top;

	// The views.
	const char *function;
	bool tree, stacks, waits;
	const char *source; // A function.
	text_list source_paths;
	uint64_t interval_ns;
	text_list diff; // The older profile.
	bool normalize;
	uint64_t refresh_ns; // Unless 0, the stage is that of `unspool top`.

	const char *event;
	struct criteria criteria; // For the selection options to fill.
};

// These fill a struct report_options. `unspool top` has the last two.
extern const struct option_group report_options, table_options, refresh_options;

// Fails if options were given that do not go together.
bool report_options_check(const struct report_options *options, struct error *err);
void report_options_deinit(struct report_options *options);

// For the --help of both commands that take these options.
#define REPORT_SUMMARY                                                                                       \
	"Prints the hottest functions of a profile. Self is the weight of the samples taken in a function\n" \
	"itself, and total also includes what it calls. Counter groups get a column for each member, with\n" \
	"their ratios (IPC), and off-CPU time a table of who woke whom."

// The options that say what a report shows.
#pragma once

#include "common/cli/output_options.h"

enum report_rows { BY_FUNCTION, BY_LINE, BY_MODULE, BY_THREAD, BY_PROCESS };
enum report_order { SORT_SELF, SORT_TOTAL };

typedef ARRAY(uint32_t) id_list;

// All zeros gives the defaults.
struct report_options {
	enum report_rows by;
	enum report_order sort;
	uint64_t top;
	const char *function;
	uint64_t interval_ns;
	const char *diff; // The older profile.
	enum weight weight;

	const char *event;
	id_list pids, tids; // Empty for all.
	const char *comm;
	uint64_t from_ns, until_ns; // From the start of the recording; until_ns is 0 for its end.
};

extern const struct option_group report_options; // Fills a struct report_options.

// Fails if options were given that do not go together.
bool report_options_check(const struct report_options *options, struct error *err);
void report_options_deinit(struct report_options *options);

// For the --help of both commands that take these options.
#define REPORT_SUMMARY                                                                                       \
	"Prints the hottest functions of a profile. Self is the weight of the samples taken in a function\n" \
	"itself, and total also includes what it calls. Counter groups get a column for each member, with\n" \
	"their ratios (IPC), and off-CPU time a table of who woke whom."

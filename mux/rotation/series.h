// The names of one rotated output's files, and the list of those that this run has finished.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/array.h"

struct hooks;

// Set `pattern` and `extension`; the rest starts as zeros.
struct series {
	const char *pattern;   // For strftime, in local time.
	const char *extension; // A number that tells equal names apart goes before it.
	char *expansion;       // The pattern as last expanded.
	unsigned next_number;
	ARRAY(char *) finished; // Oldest first.
	ARRAY(char *) folders;  // That were made for it. They are removed again if they end up empty.
};

void series_deinit(struct series *series);

// Returns a name for the file that starts at this time, for the caller to free. It is neither on the disk nor
// the one before. Folders whose names are part of the pattern are made.
char *series_next_name(struct series *series, uint64_t realtime_ns);

// Whether the name last returned also suits this time.
bool series_name_suits(const struct series *series, uint64_t realtime_ns);

void series_add_finished(struct series *series, const char *path);

// Removes finished files but the newest `keep`, sparing for now those that a hook still needs.
void series_prune(struct series *series, uint64_t keep, const struct hooks *hooks);

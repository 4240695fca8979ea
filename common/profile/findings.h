// The closing lines of a summary: in which modules stacks ended early or names were missing, and what would
// help.
#pragma once

#include "common/profile/profile.h"
#include "common/profile/ranking.h"

// Set `profile`; the rest starts as zeros.
struct findings {
	const struct profile *profile;
	uint64_t samples;
	// By the stream's numbers, since its tables last restarted.
	ARRAY(uint16_t) hits; // Samples by leaf node. They are added to the rankings before one overflows.
	struct table early_stacks; // Samples by end and leaf node.
	// By module path.
	struct ranking early_ends;  // The kind is the end.
	struct ranking problems;    // The kind and the detail are the problem's.
	struct ranking debug_files; // Problems that are the lack of one, weighed by own samples.
	struct ranking files;       // Those that are not verified. The kind is the state.
	struct warnings
		warnings; // About those. They follow from the profile's modules, and so are not saved in it.
};

void findings_deinit(struct findings *findings);
void findings_add(struct findings *findings, const struct item *item);

// The memory that findings_finish takes for a moment.
static inline size_t findings_headroom(const struct findings *findings)
{
	return (findings->hits.count + findings->profile->tables.locations.count) * sizeof(uint64_t);
}

// Call it once, while the profile is still open or after an ITEM_RESTART. It fills in the warnings.
void findings_finish(struct findings *findings);

// Call it after that. Rare findings are shown only with -v.
void findings_print(const struct findings *findings);

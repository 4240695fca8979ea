// Narrows down work that keeps killing workers. If they die inside an attachment, its crash count rises,
// which tells workers to do less with it. Otherwise, or at MAX_CRASHES, the item is given up.
#pragma once

#include "common/base/table.h"

struct job;

// How an attachment has fared, as one number for a table.
union crash_record {
	uint64_t number;
	struct {
		uint8_t crash_count;
		bool blamed_for_size;
		uint8_t times_too_large;
	};
};

// In all of these, `records` is a table of crash records by attachment.
union crash_record crash_record_of(const struct table *records, uint32_t attachment);

// Notes that a worker died during this item of the job, and inside this attachment or NO_ATTACHMENT.
void blame_death(struct table *records, struct job *job, uint32_t item, uint32_t attachment, bool was_killed);

// If a worker is too large after only a few jobs, its replacement will be too. The second time that happens,
// the attachment that it grew most in is blamed as for a crash. Returns false if that has been tried.
// `growth` holds bytes by attachment.
bool blame_growth(struct table *records, const struct table *growth);

// An item is one record of a stream, decoded. A process decodes a record once, hands the item from step to
// step, and encodes it at its own output.
#pragma once

#include "common/perf/note.h"
#include "common/perf/sample.h"
#include "common/perf/sideband.h"

enum item_kind {
	ITEM_OTHER, // One of perf's own records, which is only passed on.
	ITEM_SAMPLE,
	ITEM_SIDEBAND, // Any other record of the kernel's.
	ITEM_NOTE,
	ITEM_ROUND,       // FINISHED_ROUND.
	ITEM_DEFINITIONS, // New rows for the tables of a symbolized stream.
	ITEM_RESTART,     // Those tables are emptied.
};

struct item {
	enum item_kind kind;
	uint64_t time; // 0 if it has none.
	// What it was decoded from. Empty if the item was made or changed since, and so has to be encoded.
	struct record record;
	union {
		struct sample sample;
		struct sideband sideband;
		const Note *note;
	};
};

// The item borrows from the record and from the arena. Fails if the record is damaged.
bool item_decode(const struct recording *recording, const struct record *record, struct arena *arena,
		 struct item *out, struct error *err);

// Appends the item's record. Frames for which a sample's record has no room go before it, in OuterFrames
// notes.
void item_encode(const struct recording *recording, const struct item *item, struct buffer *out);

// Makes the item borrow from the arena alone, so that it can be held. A sample loses its user state.
void item_keep(const struct recording *recording, struct item *item, struct arena *arena);

// Returns the sample, for a caller that is going to change it.
static inline struct sample *item_change_sample(struct item *item)
{
	item->record = (struct record){ 0 };
	return &item->sample;
}

static inline struct item item_of_note(const Note *note)
{
	return (struct item){ ITEM_NOTE, note->time, .note = note };
}

static inline bool item_is_note(const struct item *item, Unspool__Note__BodyCase body)
{
	return item->kind == ITEM_NOTE && item->note->body_case == body;
}

static inline bool item_is_sideband(const struct item *item, uint32_t type)
{
	return item->kind == ITEM_SIDEBAND && item->sideband.type == type;
}

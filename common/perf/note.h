// Notes (protos/notes.proto) as records of a perf stream.
#pragma once

#include "common/perf/recording.h"
#include "protos/notes.pb-c.h"

typedef Unspool__Note Note;

bool record_is_note(const struct record *record);

// Returns NULL if the note is damaged. One from a later release may have no body that we know.
Note *note_parse(const struct record *record);
void note_release(Note **note);
#define SCOPED_NOTE SCOPED(note_release)

// Appends the note's record. Returns false, appending nothing, if it is too large for one.
bool note_encode(const struct recording *recording, const Note *note, struct buffer *out);

// `reason` may be NULL.
void note_encode_end(const struct recording *recording, Unspool__End__Outcome outcome, const char *reason,
		     struct buffer *out);

// Appends a Counts note that has no time.
void note_encode_counts(const struct recording *recording, Unspool__Counts *counts, struct buffer *out);

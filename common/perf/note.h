// Notes (protos/notes.proto) as records of a perf stream.
#pragma once

#include "common/base/arena.h"
#include "common/base/protobuf.h"
#include "common/perf/recording.h"
#include "protos/notes.pb-c.h"

typedef Unspool__Note Note;

// A note with this body and these fields, as in NOTE_OF(END, .end = &end).
#define NOTE_OF(body, ...) MESSAGE(unspool__note, .body_case = UNSPOOL__NOTE__BODY_##body, __VA_ARGS__)

bool record_is_note(const struct record *record);

// Returns NULL if the note is damaged. One from a later release may have no body that we know.
Note *note_parse(const struct record *record, struct arena *arena);

// Appends the note's record. Returns false, appending nothing, if it is too large for one.
bool note_encode(const struct recording *recording, const Note *note, struct buffer *out);

// `reason` may be NULL.
void note_encode_end(const struct recording *recording, Unspool__End__Outcome outcome, const char *reason,
		     struct buffer *out);

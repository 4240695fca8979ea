// Builds a recording from the untrusted parts of a file's header or the records of a pipe's preamble.
// Each function that fails leaves an error of kind ERROR_DAMAGED, unless a later release wrote the stream.
#pragma once

#include "common/perf/note.h"

enum { STREAM_VERSION = 1, EVENT_UPDATE_NAME = 2 };

// Set `recording` to an empty one and the rest to zero.
struct preamble {
	struct recording *recording;
	uint64_t feature_bytes;
	bool is_from_simpleperf;
	struct arena notes;
	Note *announcement; // Once it has come, the preamble is over.
};

void preamble_deinit(struct preamble *preamble);

bool preamble_add_event(struct preamble *preamble, const uint8_t *attr, size_t attr_size, const uint8_t *ids,
			size_t id_count, struct error *err);

// Features that perf 6.1 does not know are dropped.
bool preamble_add_feature(struct preamble *preamble, uint64_t feature, const uint8_t *payload, size_t size,
			  struct error *err);

// Whether preamble_absorb takes this record.
bool record_describes_recording(const struct record *record);
bool preamble_absorb(struct preamble *preamble, const struct record *record, struct error *err);

// Completes the recording from the announcement, or for a foreign one from the evidence.
bool preamble_finish(struct preamble *preamble, struct error *err);

// Appends the end of every preamble that we write: the events' names and the announcement.
void preamble_encode_closing(const struct recording *recording, bool is_live, struct buffer *out);

// As recording_encode. Only a queue may say `is_live`, since any other stream may be saved and read later.
void preamble_encode(const struct recording *recording, bool is_live, struct buffer *out);

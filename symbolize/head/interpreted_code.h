// The names of interpreted code, as the stream's InterpretedCode notes give them.
#pragma once

#include "common/base/table.h"
#include "common/perf/note.h"
#include "symbolize/head/catalog.h"

// All zeros is an empty set.
struct interpreted_codes {
	struct table by_number;
	uint64_t redefinitions; // Capture uses a number again once its code has long been out of use.
};

void interpreted_codes_deinit(struct interpreted_codes *codes);

// Ignores notes of other kinds.
void interpreted_codes_apply_note(struct interpreted_codes *codes, const Note *note);

// Fills in the node's location and mapping for an interpreted frame, and names the location if it is new.
void interpreted_codes_locate(struct interpreted_codes *codes, uint64_t frame, struct catalog *catalog,
			      struct lookups *lookups, struct node_row *node);

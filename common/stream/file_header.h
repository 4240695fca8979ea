// The header of perf's file format, which says where the attrs, the records and the features lie.
#pragma once

#include "common/perf/preamble.h"

struct file_section {
	uint64_t offset, size;
};

struct file_header {
	char magic[STREAM_MAGIC_BYTES];
	uint64_t size;
	uint64_t attr_entry_size; // An attr, and the section that holds its ids.
	struct file_section attrs, data, event_types;
	uint64_t feature_bits[4]; // A section for each bit follows the data.
};

struct file_layout {
	struct file_section data; // Cut to what the file holds.
	const char *damage;       // Why the file is not whole, such as "is cut short"; else NULL.
	bool heads_directory;     // Most records are in files beside this one.
};

// Reads the attrs and features of an untrusted file. Fails only if its records cannot be read at all.
bool file_header_parse(const uint8_t *bytes, size_t size, struct preamble *preamble, struct file_layout *out,
		       struct error *err);

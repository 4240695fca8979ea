// Finds ELF files that lie inside a larger file: stored in an archive, as Android keeps an app's libraries,
// or appended to a launcher. A loader can map them from there if they start on a page. Only their magic is
// read.
#pragma once

#include "common/base/table.h"

// All zeros is a file that holds no others.
struct archive {
	uint64_t first_page;        // The lowest on which one can start; 0 if none can.
	struct table start_by_page; // For each page that has been searched from.
};

void archive_init(struct archive *archive, int fd);
void archive_deinit(struct archive *archive);

// This is false for the code of an ordinary ELF file, which therefore costs no search.
bool archive_may_hold(const struct archive *archive, uint64_t offset);

// Returns where the last ELF file that begins at or before the offset does so, or 0 if none does nearby.
uint64_t archive_find(struct archive *archive, int fd, uint64_t offset);

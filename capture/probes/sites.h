// The places where a probe can go: an ELF file's functions or USDT markers, or the kernel's functions.
#pragma once

#include "common/base/array.h"
#include "common/ipc/probe_site.h"

struct error;

// All zeros is an empty one.
struct sites {
	uint16_t machine; // EM_*
	bool is_go;
	ARRAY(struct site) list;
	struct buffer texts; // What the list borrows from.
};

// Reads the markers, or else the functions, which include those that the file's debug file names.
bool sites_read(int fd, bool wants_markers, struct sites *out, struct error *err);

// Gives the kernel's functions, by their names alone.
void sites_read_kernel(struct sites *out);

void sites_deinit(struct sites *sites);

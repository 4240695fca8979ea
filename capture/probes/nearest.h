// Finds the few names, among a file's or the kernel's thousands, that someone probably meant.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct error;

enum { NEAREST_COUNT = 3 };

// Set `typed`, and offer every name. The names are borrowed.
struct nearest_names {
	const char *typed;
	struct near_name {
		const char *name; // NULL in places that are not yet filled.
		size_t distance;
	} best[NEAREST_COUNT];
};

void nearest_names_offer(struct nearest_names *nearest, const char *name);

// Fails with "OWNER has no KIND 'TYPED'", and the nearest names.
bool fail_with_nearest(struct error *err, const char *owner, const char *kind,
		       const struct nearest_names *nearest);

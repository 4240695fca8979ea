// Memory that several workers would each fill alike from one attachment, such as a module's unpacked DWARF.
// The first worker that needs it fills it, the others wait, and then all map it read-only. This is the
// worker's side; shared_store.h is the head's. Where there is nobody to share with, it is ordinary memory. A
// large part is also kept in the cache, where later runs and replaced workers find it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/buffer.h"
#include "common/pool/cache_entry.h"

enum { MAX_SHARED_PARTS = 4 }; // For each attachment.

// Set the first three and the key; the rest starts as zeros.
struct shared_part {
	uint32_t attachment, number;
	bool is_shared; // Whether other workers may need it at all.
	struct cache_key key;

	bool is_mapped; // Rather than allocated.
	void *bytes;
	size_t size;
	int fd; // While it is being filled.
};

// Returns true if another worker or run has filled the part. Otherwise it is this worker's turn. Others may
// wait for it, so it must call shared_part_finish even if it cannot fill the part.
bool shared_part_find(struct shared_part *part);

// Returns memory to fill, which is also in `bytes`, or NULL.
void *shared_part_allocate(struct shared_part *part, size_t size);

// Publishes the part, which may move `bytes`, or frees it. Returns whether it can now be used.
bool shared_part_finish(struct shared_part *part, bool is_filled);

// Does both for contents that are ready, and takes them over. The part can then always be used.
void shared_part_publish(struct shared_part *part, struct buffer contents);

// Frees a part that was found or published.
void shared_part_deinit(struct shared_part *part);

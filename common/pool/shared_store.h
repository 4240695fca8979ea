// The head's side of the memory that its workers share (see shared_part.h). The head never reads it. A part
// counts as memory of the worker that filled it and lasts only as long, so ending that worker still frees all
// that it was charged with, provided that the part's other users are ended too. All zeros is an empty store.
#pragma once

#include "common/base/array.h"
#include "common/ipc/file_request.h"
#include "common/ipc/run_stats.h"

// Workers go by their place in the pool.
struct stored_part {
	uint32_t attachment, number;
	int fd;
	bool is_filled;
	size_t filler;
	bool is_used_by[MAX_WORKERS]; // Those that wait count, lest each in turn repeat what ended the
				      // filler.
};

struct shared_store {
	ARRAY(struct stored_part) parts;
};

// Answers a request of one of the FILE_SHARED_PART kinds, as a file_opener does.
int shared_store_answer(struct shared_store *store, size_t worker, const struct file_request *request,
			struct file_reply *reply);

// The memory in the parts that this worker has filled or is filling.
uint64_t shared_store_bytes(const struct shared_store *store, size_t worker);

// Forgets a worker that has ended, and its parts. Sets the flags of the others that use one of those.
void shared_store_drop_worker(struct shared_store *store, size_t worker, bool must_end[MAX_WORKERS]);

void shared_store_deinit(struct shared_store *store);

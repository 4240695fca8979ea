// A run of ordered items on its way through a worker. Only samples that need unwinding go into the job;
// the other items wait beside them, so writing batches in the order of their making restores order.
#pragma once

#include "common/pool/pool.h"
#include "common/process/mappings.h"
#include "common/process/spaces.h"
#include "unwind/head/output.h"
#include "unwind/head/stack_parts.h"

struct batch_entry {
	struct item item;
	struct kept_record record;  // Empty for an item of our own making.
	struct sample_parts *parts; // Or NULL.
	bool is_in_job;
};

// All zeros is an empty batch.
struct batch {
	struct batch *next;
	ARRAY(struct batch_entry) entries;
	struct arena arena; // For the entries' items.
	ARRAY(struct job_item) items;
	ARRAY(struct job_range) ranges;
	ARRAY(struct job_jitdumps) jitdumps;
	ARRAY(struct space) spaces; // Held for the job.
	size_t dump_bytes;
	struct job job;
};

void batch_deinit(struct batch *batch);

bool batch_is_full(const struct batch *batch);

// The memory that the batch has filled, without the records.
size_t batch_bytes(const struct batch *batch);

// Decodes a record that was checked on arrival. The entry lasts until the next is added.
struct batch_entry *batch_add_record(struct batch *batch, const struct recording *recording,
				     const struct kept_record *record);
void batch_add_own(struct batch *batch, const struct recording *recording, struct item item);

// Has a worker walk the stack of the entry's sample.
void batch_add_to_job(struct batch *batch, const struct store *store, struct batch_entry *entry,
		      enum arch arch, const struct space *space);

// Lets the worker use these for the sample that was last added to the job.
void batch_add_jitdumps(struct batch *batch, struct jitdump_views views, const struct jit_clocks *clocks,
			uint64_t time);

// Hands the job to the pool, or marks it done if there is nothing to walk.
void batch_submit(struct batch *batch, struct pool *pool);

// Gives the samples of a batch whose job is done their user frames, and writes all its items.
void batch_write(struct batch *batch, struct unwind_output *output);

// Drops the records and empties the batch for reuse.
void batch_clear(struct batch *batch, struct store *store);

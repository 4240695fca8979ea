// A run of ordered records on its way through a worker. Only samples that need unwinding go into the job;
// the other records wait beside them, so writing batches in the order of their making restores order.
#pragma once

#include "common/pool/pool.h"
#include "common/process/spaces.h"
#include "unwind/head/output.h"
#include "unwind/head/store.h"
#include "unwind/job.h"

enum treatment {
	TREAT_COPY,     // The record goes out as it came.
	TREAT_REENCODE, // A sample whose chain stays, but not its layout.
	TREAT_NO_WALK,  // A sample with a dump that cannot be unwound, for the reason in `end`.
	TREAT_WALK,
};

struct batch_entry {
	struct kept_record record;
	uint64_t time; // 0 if the record has none.
	enum treatment treatment;
	enum stack_end end;
};

// All zeros is an empty batch.
struct batch {
	struct batch *next;
	ARRAY(struct batch_entry) entries;
	ARRAY(struct job_item) items;
	ARRAY(struct mapping) mappings;
	struct table first_mapping_by_version;
	size_t dump_bytes;
	struct job job;
};

void batch_deinit(struct batch *batch);

bool batch_is_full(const struct batch *batch);

void batch_add(struct batch *batch, struct batch_entry entry);

// Adds a sample, parsed from `record`, whose dump a worker is to walk.
void batch_add_walk(struct batch *batch, const struct store *store, const struct kept_record *record,
		    const struct sample *sample, enum arch arch, const struct space *space);

// Hands the job to the pool, or marks it done if there is nothing to walk.
void batch_submit(struct batch *batch, struct pool *pool);

// Writes the records of a batch whose job is done.
void batch_write(const struct batch *batch, const struct recording *input, struct unwind_output *output);

// Drops the records and empties the batch for reuse.
void batch_clear(struct batch *batch, struct store *store);

// Joins stack parts (common/perf/stack_part.h) to their sample. That is done on arrival, while they are still
// directly before it, and they then wait here until the sample's turn comes.
#pragma once

#include "common/base/table.h"
#include "unwind/head/store.h"

struct sample_parts {
	ARRAY(struct kept_record) records;
	uint64_t time;
	uint32_t tid;
	size_t bytes;
	bool is_shed; // The store had no room for some.
};

// All zeros holds none.
struct stack_parts {
	struct sample_parts *arriving; // Those whose sample is yet to come, or NULL.
	struct table by_sample;        // By the address at which the sample is kept.
};

void stack_parts_deinit(struct stack_parts *parts, struct store *store);

// Fails if the record is damaged.
bool stack_parts_add(struct stack_parts *parts, struct store *store, const struct record *record,
		     struct error *err);

// Call it for each sample that arrives.
void stack_parts_close(struct stack_parts *parts, const struct kept_record *sample);

// Adds the sample's parts to its user state, and returns them, or NULL. They must be released once the sample
// is written. Parts that name another time or thread, as after damage, are not used.
struct sample_parts *stack_parts_join(struct stack_parts *parts, const struct kept_record *record,
				      struct arena *arena, struct sample *sample);
void sample_parts_release(struct sample_parts *parts, struct store *store);

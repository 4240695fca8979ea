// Follows modules and address spaces, and decides what each record needs. Modules are opened as their
// records arrive, while their files still exist; address spaces change in time order.
#pragma once

#include "common/process/module_table.h"
#include "unwind/head/batch.h"
#include "unwind/head/order.h"

struct module_tracker {
	const struct recording *recording;
	enum arch arch;
	struct store *store;
	struct module_table *modules;
	struct spaces *spaces;
	struct jit_clocks clocks;
	// Whether the input is from `perf record --overwrite`, which writes each ring's newest record first,
	// and only then lists the threads and mappings. Its round markers and its order tell nothing.
	bool is_snapshot;
	uint64_t last_time;  // Of the latest kernel record to arrive; 0 in a snapshot.
	bool gives_hints;    // Tell the next stage where we hold each module open.
	struct table hinted; // By module.
	struct arena arena;
	struct stack_parts parts;
};

void tracker_init(struct module_tracker *tracker, const struct recording *recording, struct store *store,
		  const struct search_paths *search, bool gives_hints);
void tracker_deinit(struct module_tracker *tracker);

// Checks a record that has just arrived, finds its time and keeps it. The store must have room.
bool tracker_admit(struct module_tracker *tracker, const struct record *record, struct pending *out,
		   struct error *err);

// Decodes a record whose turn has come into the batch, and applies it.
void tracker_apply(struct module_tracker *tracker, const struct pending *pending, struct batch *batch);

// As pool_config.describe; the context is the tracker.
int tracker_describe_attachment(void *context, uint32_t attachment, struct buffer *description);

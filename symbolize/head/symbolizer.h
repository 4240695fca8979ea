// Turns the items of an unwound stream into those of a symbolized one, and writes them.
#pragma once

#include "common/cli/pool_options.h"
#include "common/perf/held_items.h"
#include "symbolize/head/segments.h"
#include "symbolize/head/stacks.h"

struct symbolizer {
	const struct recording *recording;
	struct module_table *modules;
	struct spaces *spaces;
	struct kernel_space *kernel;
	struct jit *jit;
	struct interpreted_codes interpreted;
	struct catalog catalog;
	struct stack_interner *stacks;
	struct segments segments;
	// Items that wait for a JIT to write the names of its code. An MMAP's tag is its module.
	struct held_items backlog;
	size_t max_backlog_bytes;
};

// Borrows its arguments, and must not be moved afterwards. `argv` is for starting workers.
void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct pool_options *options, char **argv, struct stream_writer *writer);
void symbolizer_deinit(struct symbolizer *symbolizer);

// May change the item.
void symbolizer_take(struct symbolizer *symbolizer, struct item *item);

// Writes out all that was taken and ends the workers. Returns the pool's failure, or NULL.
const struct ending *symbolizer_finish(struct symbolizer *symbolizer);

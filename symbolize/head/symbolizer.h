// Turns the records of an unwound stream into those of a symbolized one, and writes them to a stream writer.
#pragma once

#include "common/cli/pool_options.h"
#include "symbolize/head/backlog.h"
#include "symbolize/head/segments.h"
#include "symbolize/head/stacks.h"

struct symbolizer {
	const struct recording *recording;
	struct module_table *modules;
	struct spaces *spaces;
	struct kernel_space *kernel;
	struct jit *jit;
	struct catalog catalog;
	struct stack_interner *stacks;
	struct segments segments;
	struct backlog backlog;
	size_t max_backlog_bytes;
};

// Borrows its arguments, and must not be moved afterwards. `argv` is for starting workers.
void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct pool_options *options, char **argv, struct stream_writer *writer);
void symbolizer_deinit(struct symbolizer *symbolizer);

// Fails if the record is damaged.
bool symbolizer_take(struct symbolizer *symbolizer, const struct record *record, struct error *err);

// Writes out all that was taken and ends the workers. Returns the pool's failure, or NULL.
const struct ending *symbolizer_finish(struct symbolizer *symbolizer);

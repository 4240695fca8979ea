// Turns stacks into nodes of the catalog's tree, and asks for the name of each location that is new.
#pragma once

#include "common/perf/callchain.h"
#include "common/process/module_table.h"
#include "symbolize/head/catalog.h"
#include "symbolize/head/interpreted_code.h"
#include "symbolize/head/jit/jit.h"
#include "symbolize/head/kernel_space.h"

// What tells where an address lies. All borrowed.
struct address_sources {
	const struct spaces *spaces;
	const struct module_table *modules;
	struct kernel_space *kernel;
	struct jit *jit;
	struct interpreted_codes *interpreted;
};

struct stack_query {
	const struct frame *frames; // The innermost first.
	size_t depth;
	uint32_t pid, tid;
	uint64_t time; // Must not go back from one query to the next, for the sake of JIT code.
};

struct stack_interner;

struct stack_interner *stacks_create(struct catalog *catalog, const struct address_sources *sources);
void stacks_destroy(struct stack_interner *stacks);

// Returns the leaf's node, or 0 for a stack without frames.
uint32_t stacks_intern(struct stack_interner *stacks, const struct stack_query *query,
		       struct lookups *lookups);

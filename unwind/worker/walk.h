// One walk up one stack: the loop over frames, which both unwinders share.
#pragma once

#include "common/perf/sample.h"
#include "unwind/worker/jit_unwinder.h"
#include "unwind/worker/rule_cache.h"

struct libunwind;

struct walk {
	struct rule_cache *cache;
	struct libunwind *libunwind; // Takes the steps that CFI describes, unless NULL.
	struct dump dump;
	struct space space;
	const struct mapping *mapping; // The last one hit, or NULL.
	struct jit_unwinder *jit;
	const struct job_jitdumps *jitdumps; // NULL if the process has none.

	// A quick walk keeps only three registers and takes CFI at its word. If it then misses another
	// register, or returns to nowhere, it is made again with care.
	bool is_careful;
	bool needs_care;

	uint64_t *addresses;
	uint64_t *stack_pointers; // As many, or NULL if they are not wanted.
	size_t depth, most;
	bool is_guessed;

	// For guesses.
	unsigned trials;
	uint64_t checks_calls_below; // A stack address; 0 outside a trial.
	uint64_t inexact_sp;         // A stack pointer that is only a lower bound, or 0.
};

// Appends the frame and its callers, and uses the frame up.
enum stack_end walk_from(struct walk *walk, struct register_state *frame);

// Fails for an address in no mapping.
static inline bool walk_locate(struct walk *walk, uint64_t pc, bool is_return, struct module_address *out)
{
	uint64_t address = pc - is_return;
	if (!walk->mapping || address < walk->mapping->start || address >= walk->mapping->end)
		walk->mapping = mapping_cache_find(&walk->cache->mappings, &walk->space, address);
	if (walk->mapping)
		*out = place_in(walk->mapping, pc, is_return);
	return walk->mapping;
}

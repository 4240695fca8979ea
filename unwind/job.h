// An unwinder's job: samples by their place in shared memory, each with the address space that was in force
// for it, which lies there too. So any worker can take any batch, and one hot thread spreads over all.
//
// Request: a job_header, its job_items, its job_ranges, then its job_jitdumps.
// Reply: for each item a job_result, then that many addresses, and as many stack pointers if it wants them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/jit/jit_clocks.h"

// Attachments are modules, by their numbers, then the memory of all mappings, then the store's regions.
#define MAPPINGS_ATTACHMENT (UINT32_C(1) << 31)
#define FIRST_REGION_ATTACHMENT (MAPPINGS_ATTACHMENT + 1)

struct region_description {
	uint64_t size;
	uint64_t is_file;
};

struct job_header {
	uint32_t item_count, range_count;
};

// Bytes in one of the store's regions.
struct job_bytes {
	uint64_t offset;
	uint32_t size, region;
};

struct job_range {
	uint64_t address; // As in struct stack_range.
	struct job_bytes bytes;
};

// For a sample of a process that has jitdumps: what it takes to find the code of that moment in them.
struct job_jitdumps {
	uint64_t time;
	struct jit_clocks clocks;
	uint64_t view_count;
	struct jitdump_view views[MAX_JITDUMP_VIEWS];
};

struct job_item {
	uint64_t register_mask;
	struct job_bytes registers;
	uint64_t space_version;
	uint64_t leaf_pc; // Without ranges, all that is asked for is the caller of the code here.
	uint32_t space_root, mapping_count; // The root by its place in the memory of all mappings.
	uint32_t first_range, range_count;
	uint16_t arch, wants_stack_pointers;
	uint32_t jitdumps; // Its place among the job's, from 1; or 0.
};

struct job_result {
	uint32_t depth;
	uint16_t end;
	uint16_t is_guessed;
};

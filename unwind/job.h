// An unwinder's job: samples by their place in shared memory, with a copy of the mappings that were in
// force for each. The copy is what lets any worker take any batch, so that one hot thread spreads over all.
//
// Request: a job_header, that many job_items, then mappings.
// Reply: for each item a job_result, then that many addresses.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Attachments are modules, by their numbers, and the store's regions, from here on.
#define FIRST_REGION_ATTACHMENT (UINT32_C(1) << 31)

struct region_description {
	uint64_t size;
	uint64_t is_file;
};

struct job_header {
	uint64_t item_count;
};

struct job_item {
	uint64_t register_mask;
	uint64_t record_offset; // In the region.
	uint64_t space_version;
	uint32_t first_mapping, mapping_count;
	uint16_t registers_offset, dump_offset, dump_size; // In the record.
	uint16_t region;
	uint64_t arch;
};

struct job_result {
	uint32_t depth;
	uint16_t end;
	uint16_t is_guessed;
};

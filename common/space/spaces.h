// The executable mappings and thread names of every process, followed through mmap, fork, exec and exit.
// Records must be applied in time order. A process is forgotten shortly after its last thread exits,
// in record time.
#pragma once

#include "common/perf/sideband.h"

struct mapping {
	uint64_t start, end, file_offset;
	uint32_t module;
	uint32_t unused;
};

// Borrowed until the next record is applied.
struct space {
	const struct mapping *mappings; // Sorted and disjoint.
	size_t count;
	uint64_t version; // Equal versions mean equal mappings, across all processes. 0 if empty.
};

struct spaces;

struct spaces *spaces_create(void);
void spaces_destroy(struct spaces *spaces);

// Takes any record and ignores those that do not matter. `module` is an MMAP's number in the caller's
// own numbering; 0 unmaps the range.
void spaces_apply(struct spaces *spaces, const struct sideband *record, uint32_t module);

// Empty for an unknown process.
struct space spaces_find(const struct spaces *spaces, uint32_t pid);

// NULL for an unknown thread. Borrowed until the next record is applied.
const char *spaces_thread_name(const struct spaces *spaces, uint32_t tid);

// Whether the process has exec'd and has not been seen running since: its samples then carry the old
// image's registers.
bool spaces_is_in_exec(const struct spaces *spaces, uint32_t pid);
void spaces_note_running(struct spaces *spaces, uint32_t pid);

// Visits every live thread, each process's main thread first, in an order that depends on the records alone.
void spaces_each_thread(const struct spaces *spaces, void (*visit)(void *context, uint32_t pid, uint32_t tid),
			void *context);

static inline const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->mappings[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < space->count && space->mappings[low].start <= address ? &space->mappings[low] : NULL;
}

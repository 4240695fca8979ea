// Writes what the kernel sends no record of: whatever was there before the recording began.
#pragma once

#include "capture/bpf/interpreter_watch.h"
#include "capture/drain/nonblocking_writer.h"
#include "capture/tasks/tasks.h"

struct describer {
	struct nonblocking_writer *writer;
	const struct event *event;              // The sideband's.
	struct interpreter_watch *interpreters; // Or NULL.
	bool has_32_bit_vdso;
};

// The kernel's mappings, if their addresses are visible, and our own vDSO.
void describe_kernel(struct describer *describer, bool with_mappings);

void describe_clocks(struct describer *describer, uint64_t time);

// Writes a Process note.
void describe_image(struct describer *describer, uint32_t pid, const struct process_image *image,
		    uint64_t time);

void describe_thread_name(struct describer *describer, uint32_t pid, uint32_t tid, const char *name,
			  uint64_t time);

// The events of a command start in the middle of its exec, just before the kernel's own record of that.
void describe_command_name(struct describer *describer, uint32_t pid, const char *name);

// Writes the threads and mappings of a running process. A time other than 0 means that the stream may
// have an outdated picture of it, which is then replaced.
void describe_process(struct describer *describer, uint32_t pid, const struct process_image *image,
		      const number_list *tids, uint64_t time);

// To be called before any mapping is written. Returns whether a reader has a use for it, and if it is
// the first 32-bit vDSO, writes its image.
bool describe_before_mapping(struct describer *describer, const struct sideband *mapping);

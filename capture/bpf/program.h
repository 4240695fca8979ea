// The BPF program in the kernel. Only descriptors hold it there, so nothing is left however capture ends.
// Only program.c and kernel_types.c use libbpf. A build without it has program_absent.c instead.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "capture/bpf/layout.h"
#include "common/base/buffer.h"
#include "common/base/number_list.h"

struct copy_program;
struct system_finding;

struct program_shape {
	uint32_t ring_count, block_count;
	bool has_tracepoints; // Other than those of probes.
	bool has_probes;
	bool has_other_events;
	bool lists_sleepers;
};

// Returns NULL, with what is missing, where it cannot be loaded.
struct copy_program *program_load(const struct program_shape *shape, struct system_finding *finding);
void program_close(struct copy_program *program);

// The shared memory, which starts as zeros.
struct copy_ring *program_rings(const struct copy_program *program);
const struct copy_block *program_blocks(const struct copy_program *program);

// The functions from here to program_list_sleepers leave the cause of a failure in errno.

// Starts to fill a copy ring with the stacks of the samples that go to this ring of perf's.
bool program_connect(struct copy_program *program, uint32_t ring_index, int sample_ring_fd);

// For any event but a tracepoint. Its inherited copies run the program too.
bool program_attach_to_event(struct copy_program *program, int event_fd);

// A hit on CPU n goes to the ring `first_ring` + n. A tracepoint can be attached only once.
bool program_attach_to_tracepoint(struct copy_program *program, uint64_t id, bool is_probe,
				  uint32_t first_ring);

// Stores a value in the named map under the key of a process. Any thread may call it.
bool program_describe_process(struct copy_program *program, const char *map, const struct image_key *key,
			      const void *value);

// Fetches what program_describe_process has stored.
bool program_find_process(struct copy_program *program, const char *map, const struct image_key *key,
			  struct buffer *value);

// Returns a descriptor from which a struct sleeping_thread can be read for each of the threads that is off
// the CPU at that moment, and perhaps for some of an earlier call; or -1.
int program_list_sleepers(struct copy_program *program, const number_list *tids);

// Readable when a copy ring wants to be emptied, until it is answered.
int program_doorbell(const struct copy_program *program);
void program_answer_doorbell(struct copy_program *program);

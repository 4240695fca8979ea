// Stands in for program.c in a build without BPF. Loading fails, so nothing else is ever called.
#include "capture/bpf/program.h"

#include <stdlib.h>

#include "common/system/bpf_access.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

struct copy_program *program_load(const struct program_shape *shape, struct system_finding *finding)
{
	bpf_access_probe(finding);
	return NULL;
}

void program_close(struct copy_program *program)
{
}

struct copy_ring *program_rings(const struct copy_program *program)
{
	abort();
}

const struct copy_block *program_blocks(const struct copy_program *program)
{
	abort();
}

bool program_connect(struct copy_program *program, uint32_t ring_index, int sample_ring_fd)
{
	abort();
}

bool program_attach_to_event(struct copy_program *program, int event_fd)
{
	abort();
}

bool program_attach_to_tracepoint(struct copy_program *program, uint64_t id, bool is_probe,
				  uint32_t first_ring)
{
	abort();
}

bool program_describe_process(struct copy_program *program, const char *map, const struct image_key *key,
			      const void *value)
{
	abort();
}

bool program_find_process(struct copy_program *program, const char *map, const struct image_key *key,
			  struct buffer *value)
{
	abort();
}

int program_list_sleepers(struct copy_program *program, const number_list *tids)
{
	abort();
}

int program_doorbell(const struct copy_program *program)
{
	abort();
}

void program_answer_doorbell(struct copy_program *program)
{
	abort();
}

// NOLINTEND(misc-unused-parameters)

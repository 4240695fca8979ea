// Lays out the copy rings. A source has one for each possible CPU, so that the program finds it by the CPU's
// number, but only those of its own CPUs take memory.
#pragma once

#include "capture/bpf/program.h"
#include "capture/plan.h"

typedef ARRAY(struct data_source *) source_list;
typedef ARRAY(struct copy_ring) copy_ring_list;

// How much the program copies of a stack whose end is not known.
uint32_t most_fiber_bytes(const struct data_source *source);

// Makes what capture has to say in each ring, for the sources whose bpf.most_bytes is set, and fills in their
// bpf.first_ring. Returns how many blocks the rings take.
uint32_t plan_copy_rings(const source_list *sources, bool samples_all_tasks, copy_ring_list *rings);

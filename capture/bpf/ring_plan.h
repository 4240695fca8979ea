// Lays out the copy rings. A source has one for each possible CPU, so that the program finds it by the CPU's
// number, but only those of its own CPUs take memory.
#pragma once

#include "capture/bpf/program.h"
#include "capture/perf/target.h"

typedef ARRAY(struct data_source *) source_list;
typedef ARRAY(struct copy_ring) copy_ring_list;

// How much the program copies of a stack whose end is not known.
uint32_t most_fiber_bytes(const struct data_source *source);

// Adds the rings of the sources whose bpf.most_bytes is set, with the fields that capture writes, and sets
// those sources' bpf.first_ring. Returns how many blocks the rings take.
uint32_t plan_copy_rings(const source_list *sources, const struct target *target, copy_ring_list *rings);

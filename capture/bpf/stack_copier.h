// Copies stacks with BPF, for the sources that can have it. The others keep perf's dump.
#pragma once

#include "capture/bpf/copy_reader.h"
#include "capture/bpf/interpreter_watch.h"
#include "capture/bpf/ring_plan.h"
#include "capture/perf/ring.h"
#include "capture/perf/target.h"

// All zeros is a closed one.
struct stack_copier {
	struct copy_program *program;    // NULL if no source uses it.
	struct interpreter_watch *watch; // NULL if interpreted frames are not wanted.
	struct copy_reader *readers;     // By the index of their rings.
	size_t ring_count;
	struct code_table codes;
	uint64_t told_epoch;
	struct stack_copy copy; // Of the sample in hand.
	struct buffer pieces;   // What that points into, if its thread was read from outside.
};

// Decides for each of the resolved sources, and fills in its `bpf`. Fails only if the options ask for what
// cannot be had.
bool stack_copier_open(struct stack_copier *copier, const source_list *sources, const struct target *target,
		       struct error *err);
void stack_copier_close(struct stack_copier *copier);

// Call it for each event that has a ring, and again if that ring is opened only later.
bool stack_copier_attach(struct stack_copier *copier, const struct data_source *source,
			 const struct member *member, int event_fd, struct ring *ring, struct error *err);

// Readable when a copy ring is filling up; -1 if there are none.
int stack_copier_fd(const struct stack_copier *copier);

// Call it after the sideband has been read, and before the samples are.
void stack_copier_begin_pass(struct stack_copier *copier);

// Returns the copy for the sample that the ring has just given, which lasts until the next call. If that
// could not be made, it is an empty one that is marked as shed.
struct stack_copy *stack_copier_take(struct stack_copier *copier, const struct ring *ring,
				     const struct sample *sample, size_t record_size);

// Call it when the ring has been emptied.
void stack_copier_end_ring(struct stack_copier *copier, const struct ring *ring);

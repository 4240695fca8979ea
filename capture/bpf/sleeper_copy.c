#include "capture/bpf/sleeper_copy.h"

#include "capture/bpf/kernel/stack.h"
#include "common/base/units.h"

static void copy_interpreted_frames(struct stack_copier *copier, struct copy_writer *writer,
				    const struct sleeping_thread *thread, const struct image_key *image)
{
	struct copy_header *header = &copier->copy.header;
	for (size_t i = 0; i < INTERPRETER_COUNT; i++) {
		SCOPED_BUFFER struct buffer process = { 0 };
		if (!program_find_process(copier->program, interpreters[i]->process_map, image, &process))
			continue;
		header->interpreter = (uint8_t)i;
		header->frames_end = interpreters[i]->copy_sleeper(writer, process.bytes, thread,
								   hash_u64(clock_ns(CLOCK_MONOTONIC)));
		return;
	}
}

struct stack_copy *copy_sleeper(struct stack_copier *copier, const struct sleeping_thread *thread,
				const struct image_key *image)
{
	struct copy_writer writer = outside_begin(thread->tid, &copier->pieces);
	struct stack_copy *copy = &copier->copy;
	struct stack_clues clues = thread->clues;
	copy->header = (struct copy_header){ .sp = clues.sp };
	if (copier->program && thread->native_id)
		copy_interpreted_frames(copier, &writer, thread, image);
	copy_stack(&writer, &clues);
	copy->header.is_shed = writer.is_full;
	stack_copy_from_pieces(copy, &copier->pieces, &copier->codes);
	return copy;
}

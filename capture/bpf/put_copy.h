// Writes a sample together with the stack that the BPF program copied for it. As much as fits becomes the
// sample's dump, just as if perf had made it, and the rest goes before it in parts
// (common/perf/stack_part.h).
#pragma once

#include "capture/bpf/copy_reader.h"
#include "capture/drain/nonblocking_writer.h"
#include "common/perf/sample.h"

// Writes the names that the copy's frames need and the stream lacks. Returns whether there were any, which
// may have raised the pressure.
bool put_code_names(struct nonblocking_writer *writer, const struct stack_copy *copy);

// The sample has no dump, and the pressure is below PRESSURE_NO_SAMPLES. The copy's stack is cut to what the
// queue has room for. Returns the sample's record in the queue.
uint8_t *put_with_copy(struct nonblocking_writer *writer, const struct sample_layout *layout, uint32_t tid,
		       struct stack_copy *copy);

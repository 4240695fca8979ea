// Converts a recording's times to those of a jitdump. Runtimes stamp theirs with whichever clock they like,
// and the file says only whether that is the processor's cycle counter, so the stamps themselves must tell.
#pragma once

#include "common/jit/log_file.h"
#include "common/model/jitdump_view.h"
#include "common/perf/note.h"

#define UNKNOWN_JIT_TIME UINT64_MAX

// In order of likelihood.
enum jit_clock {
	JIT_MONOTONIC,
	JIT_BOOTTIME,
	JIT_MONOTONIC_RAW,
	JIT_REALTIME,
	JIT_CPU_CYCLES,
	JIT_CLOCK_COUNT
};

// Each clock that is known, as a function of record time. It is plain data, which heads send to workers.
struct jit_clocks {
	struct jit_clock_reading {
		uint64_t time, value;
		uint64_t ticks_per_second; // 0 if the clock is unknown.
	} readings[JIT_CLOCK_COUNT];
	uint64_t own; // The recording's clock; JIT_CLOCK_COUNT if it is none of these.
};

void jit_clocks_init(struct jit_clocks *clocks, const struct recording *recording);

// Takes snapshots of the clocks, and ignores other notes.
void jit_clocks_apply_note(struct jit_clocks *clocks, const Note *note);

// Returns the stamp up to which the file describes the code that the view's process had at a time. That is
// UNKNOWN_JIT_TIME, which is later than any, if the file's clock is not one that we know.
uint64_t jitdump_view_time(const struct jitdump_view *view, const struct jit_clocks *clocks,
			   const struct log_position *file, uint64_t time);

// Returns the writer that the view's entries have in the file's index.
static inline uint32_t jitdump_view_writer(const struct jitdump_view *view, const struct log_position *file)
{
	return view->writer == file->first_writer ? 0 : view->writer;
}

// Puts a sample's interpreted frames among its native ones, each run of them directly inside the native frame
// that runs it.
#pragma once

#include "common/model/sample.h"
#include "common/perf/callchain.h"

// `interpreted` is as in struct user_state, and each native frame has an entry in `stack_pointers`. Frames
// whose place the walk did not reach come last. `out` has room for both kinds; returns how many it got.
size_t merge_interpreted_frames(struct chain native, struct chain stack_pointers, struct bytes interpreted,
				struct frame *out);

// A group's samples carry running totals, and readers take the difference from the sample before. What was
// counted up to a sample that is filtered belongs to that sample, so it is taken off the later totals.
#pragma once

#include "capture/tasks/tasks.h"
#include "common/perf/sample.h"

// All zeros has seen no sample.
struct counter_rebase {
	struct table by_counter;
};

void counter_rebase_deinit(struct counter_rebase *rebase);

// Every sample with counters goes to one of these two. The second takes what was skipped off its values.
void counter_rebase_skip(struct counter_rebase *rebase, const struct sample *sample);
void counter_rebase_apply(struct counter_rebase *rebase, struct sample *sample);

// Forgets the counters of threads that are not among the tasks.
void counter_rebase_sweep(struct counter_rebase *rebase, const struct tasks *tasks);

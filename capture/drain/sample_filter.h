// Decides which samples are wanted: those in their source's scope, and none of our own processes'.
#pragma once

#include "capture/tasks/scope.h"
#include "capture/tasks/tracker.h"
#include "common/perf/sample.h"
#include "common/perf/tracepoints.h"

struct sample_filter {
	struct task_tracker *tracker;
	struct scope **scopes; // By source.
	size_t source_count;
	struct tracepoint_field woken_thread, waking_flags;
	struct table named_wakers;
};

void sample_filter_init(struct sample_filter *filter, struct task_tracker *tracker);
void sample_filter_deinit(struct sample_filter *filter);

enum filter_result {
	FILTER_KEEP,
	FILTER_KEEP_WITHOUT_USER_STACK, // A wake-up by an interrupt, or by a task outside the target.
	FILTER_OUT_OF_SCOPE,            // It is dropped, and counted as filtered.
	FILTER_IRRELEVANT,              // It is dropped uncounted, being about a task outside the target.
};

// If it keeps a wake-up by a thread that the stream does not know, it first writes that thread's name.
enum filter_result sample_filter_apply(struct sample_filter *filter, const struct sample *sample);

// Whether to keep a SWITCH record or a deferred call chain, which is of use only with its thread's samples.
bool sample_filter_wants_record(struct sample_filter *filter, const struct sideband *record);

// Call it now and then: names and thread ids change.
void sample_filter_forget_wakers(struct sample_filter *filter);

// Decides which samples are wanted: those in their source's scope, and none of our own processes'.
#pragma once

#include "capture/tasks/scope.h"
#include "capture/tasks/tracker.h"
#include "common/perf/sample.h"
#include "common/perf/tracepoints.h"

struct sieve {
	struct tracker *tracker;
	struct scope **scopes; // By source.
	size_t source_count;
	struct tracepoint_field woken_thread;
	struct table named_wakers;
};

void sieve_init(struct sieve *sieve, struct tracker *tracker);
void sieve_deinit(struct sieve *sieve);

enum sieve_result {
	SIEVE_KEEP,
	SIEVE_FILTERED,
	SIEVE_IRRELEVANT, // The wake-up of a thread that is not profiled, which nobody asked to sample.
};

// If it keeps a wake-up by a thread that the stream does not know, it first writes that thread's name.
enum sieve_result sieve_sample(struct sieve *sieve, const struct sample *sample);

// For a switch or a deferred call chain, which is of use only with its thread's samples.
bool sieve_wants_companion(struct sieve *sieve, const struct sideband *record);

// Call it now and then: names and thread ids change.
void sieve_forget_wakers(struct sieve *sieve);

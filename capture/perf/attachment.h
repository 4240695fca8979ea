// Chooses whether the events for running tasks are attached to their threads or to CPUs. See target.h.
#pragma once

#include "capture/perf/target.h"

// Whether this user may sample whole CPUs, and the target's share could be picked out afterwards.
bool attachment_may_sample_cpus(const struct capture_options *options, const struct plan *plan);

// Sets samples_cpus and follows_cpus for a target whose threads are listed. Fails, saying how many it would
// take, if there are too few descriptors for any way that is allowed.
bool attachment_choose(struct target *target, const struct plan *plan, struct error *err);

// What capture learns by reading events, rather than from their rings.
#pragma once

#include "capture/drain/counts.h"
#include "capture/perf/session.h"

// Writes a sample for each CPU of a polled sampler, with its group's counts summed over the target's threads.
void counters_poll(const struct session *session, const struct sampler *sampler,
		   struct nonblocking_writer *writer, struct counts *counts);

// The kernel writes a LOST record only ahead of the next record that fits. Once the events are stopped and
// the rings empty, this counts the losses for which none was written.
void counters_add_unreported_losses(const struct session *session, struct counts *counts);

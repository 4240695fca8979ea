// Turns the samples of ROLE_SCHED_TRACE events into ftrace events, from which Perfetto draws scheduling
// tracks. A payload's fields are copied by name into the message that protos/perfetto_ftrace.proto has for
// the event.
//
// Perfetto needs each switch on a CPU to start where the one before ended, but some kernels report no
// tracepoint while certain tasks run. Such a gap is closed with one switch, at the time of the kernel's
// switch-in record for the task that was seen next.
#pragma once

#include "mux/formats/perfetto/trace.h"

struct scheduling;

struct scheduling *scheduling_create(struct trace *trace);
void scheduling_destroy(struct scheduling *scheduling);

// Ignores a sample whose event has no message or no known format.
void scheduling_write_sample(struct scheduling *scheduling, const struct sample *sample);

void scheduling_follow_sideband(struct scheduling *scheduling, const struct sideband *sideband);

// Marks a gap in one CPU's events.
void scheduling_write_loss(struct scheduling *scheduling, uint32_t cpu);

// The perf sessions of a trace: one for each event that takes samples, named after it. A sample cannot say
// which member of its group fired, so a follower that triggers has a session of its own, where it is the
// timebase and the other members follow.
#pragma once

#include "mux/formats/perfetto/trace.h"

struct sessions;

struct sessions *sessions_create(struct trace *trace);
void sessions_destroy(struct sessions *sessions);

bool sessions_show_event(const struct sessions *sessions, const struct event *event);
void sessions_write_sample(struct sessions *sessions, const struct sample *sample);

// `event` may be NULL, and `cpu` UINT32_MAX.
void sessions_write_loss(struct sessions *sessions, const struct event *event, uint32_t cpu, uint64_t count);

// Records that the memory cap ended the recording.
void sessions_write_guardrail(struct sessions *sessions);

// Forgets all stacks, and has the importer do the same.
void sessions_restart(struct sessions *sessions);

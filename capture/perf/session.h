// Everything that is open in the kernel for one recording, and its description for the stream.
#pragma once

#include "capture/events/catalog.h"
#include "capture/perf/sampler.h"
#include "common/base/units.h"

// All zeros is a closed session.
struct session {
	struct sampler_context context;
	// In the plan's order, less those that could not start, so the last is the sideband. An event's
	// `source` in the recording is its sampler's index here.
	ARRAY(struct sampler *) samplers;
	struct stack_copier *copier;
	struct recording recording; // Only its events and their tracing data are filled in.
};

// The plan and the target must outlive the session. An optional source that fails is left out with a
// warning, unless no other starts. `is_read_by_perf` adds the records that only perf's unwinder needs.
bool session_open(struct session *session, struct plan *plan, struct event_catalog *catalog,
		  const struct target *target, bool is_read_by_perf, struct error *err);
void session_close(struct session *session);

static inline struct sampler *session_sideband(const struct session *session)
{
	return session->samplers.items[session->samplers.count - 1];
}

static inline const struct event *session_sideband_event(const struct session *session)
{
	return &session->recording.events.items[session_sideband(session)->first_event];
}

static inline uint64_t session_now(const struct session *session)
{
	return clock_ns(session->context.settings.clock);
}

// The two that start leave alone the events that the command's exec will switch on.
void session_start_sideband(const struct session *session);
void session_start_sampling(const struct session *session);
void session_pause_sampling(const struct session *session);
void session_stop(const struct session *session);

// The payloads of perf's features, which are the same in a file's sections and in a pipe's records.
// Payloads are untrusted: of a damaged one, what comes before the damage counts.
#pragma once

#include "common/base/cursor.h"
#include "common/perf/recording.h"

static inline struct cursor feature_cursor(const struct recording *recording, enum feature feature)
{
	return cursor_over(recording->features[feature].bytes, recording->features[feature].size);
}

// One moment by the recording's clock and by the time of day, which `perf record -k` leaves in a file.
struct clock_data {
	uint32_t clock_id;
	uint64_t realtime, time;
};

// All zeros if there is none.
struct clock_data feature_clock_data(const struct recording *recording);

// A string is a u32 size, then that many bytes with a NUL among them. A damaged one yields "".
const char *feature_take_string(struct cursor *in);
void feature_append_string(struct buffer *out, const char *text);

// Appends WRITTEN_ATTR_BYTES.
void attr_encode(const struct perf_event_attr *attr, struct buffer *out);

// Replaces the event's name, unless the new one is empty.
void event_rename(struct event *event, const char *name);

// Once events and payloads are all there: moves names, groups and build ids to their own fields, and drops
// what described the container. Fails beyond MAX_BUILD_IDS.
bool features_digest(struct recording *recording, struct error *err);

// Appends the payload to write for a feature, or nothing if the recording has none.
void feature_encode(const struct recording *recording, enum feature feature, struct buffer *out);

// Writes the preamble of a stream in pipe format, in the order that perf 6.1 needs: tracing data and
// groups refer to the attrs, so those come first.
#include "common/perf/preamble.h"

#include "common/perf/features.h"
#include "common/perf/framing.h"

enum {
	IDS_PER_ATTR = (RECORD_MAX_BYTES - RECORD_HEADER_BYTES - WRITTEN_ATTR_BYTES) / sizeof(uint64_t),
	IDS_PER_NOTE = 6000, // Each takes up to 10 bytes.
	FEATURE_BYTES_PER_NOTE = 60 * 1024,
};

static void encode_attr(const struct event *event, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_ATTR, 0);
	attr_encode(&event->attr, out);
	buffer_append(out, event->ids.items, MIN(event->ids.count, IDS_PER_ATTR) * sizeof(uint64_t));
	record_finish(out, start);
}

static void encode_extra_ids(const struct recording *recording, const struct event *event, struct buffer *out)
{
	for (size_t done = IDS_PER_ATTR; done < event->ids.count; done += IDS_PER_NOTE) {
		Unspool__EventIds ids = UNSPOOL__EVENT_IDS__INIT;
		ids.has_event = true;
		ids.event = event->index;
		ids.ids = event->ids.items + done;
		ids.n_ids = MIN(event->ids.count - done, IDS_PER_NOTE);
		note_encode(recording, &NOTE_OF(EVENT_IDS, .event_ids = &ids), out);
	}
}

static bool encode_feature_record(enum feature feature, const struct buffer *payload, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_FEATURE, 0);
	buffer_append_u64(out, feature);
	buffer_append(out, payload->bytes, payload->size);
	return record_finish(out, start);
}

static void encode_feature_parts(const struct recording *recording, enum feature feature,
				 const struct buffer *payload, struct buffer *out)
{
	for (size_t done = 0; done < payload->size; done += FEATURE_BYTES_PER_NOTE) {
		Unspool__FeaturePart part = UNSPOOL__FEATURE_PART__INIT;
		part.has_feature = part.has_payload = true;
		part.feature = feature;
		part.payload.data = payload->bytes + done;
		part.payload.len = MIN(payload->size - done, FEATURE_BYTES_PER_NOTE);
		note_encode(recording, &NOTE_OF(FEATURE_PART, .feature_part = &part), out);
	}
}

static void encode_tracing_data(const struct buffer *payload, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_TRACING_DATA, 0);
	buffer_append_u32(out, (uint32_t)payload->size);
	record_finish(out, start);
	buffer_append(out, payload->bytes, payload->size);
}

static void encode_feature(const struct recording *recording, enum feature feature, struct buffer *out)
{
	SCOPED_BUFFER struct buffer payload = { 0 };
	feature_encode(recording, feature, &payload);
	if (!payload.size)
		return;
	buffer_pad(&payload, 8);
	if (feature == FEATURE_TRACING_DATA)
		encode_tracing_data(&payload, out);
	else if (feature == FEATURE_BUILD_ID)
		buffer_append(out, payload.bytes, payload.size);
	else if (!encode_feature_record(feature, &payload, out))
		encode_feature_parts(recording, feature, &payload, out);
}

static void encode_name(const struct event *event, struct buffer *out)
{
	if (event->index && !event->ids.count) // Id 0 would rename the first event.
		return;
	size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);
	buffer_append_u64(out, EVENT_UPDATE_NAME);
	buffer_append_u64(out, event_first_id(event));
	buffer_append(out, event->name, strlen(event->name) + 1);
	record_finish(out, start);
}

static Unspool__EventDetails event_details(const struct event *event)
{
	Unspool__EventDetails details = UNSPOOL__EVENT_DETAILS__INIT;
	details.has_role = details.has_source = details.has_leader = true;
	details.role = event->role;
	details.source = event->source;
	details.leader = event->leader;
	details.has_shares_ring = details.shares_ring = event->shares_ring;
	details.has_bpf_copy_bytes = event->bpf_copy_bytes != 0;
	details.bpf_copy_bytes = event->bpf_copy_bytes;
	return details;
}

static void encode_announcement(const struct recording *recording, bool is_live, struct buffer *out)
{
	size_t count = recording->events.count;
	SCOPED_FREE Unspool__EventDetails *details = xcalloc(count, sizeof(*details));
	SCOPED_FREE Unspool__EventDetails **pointers = xcalloc(count, sizeof(*pointers));
	for (size_t i = 0; i < count; i++) {
		details[i] = event_details(&recording->events.items[i]);
		pointers[i] = &details[i];
	}
	Unspool__Announcement body = UNSPOOL__ANNOUNCEMENT__INIT;
	body.has_version = body.has_kind = body.has_chain_style = body.has_boot_id = true;
	body.has_max_memory_bytes = body.has_max_queued_bytes = body.has_clear_state_ns = true;
	body.has_is_live = body.is_live = is_live;
	body.version = STREAM_VERSION;
	body.kind = recording->kind;
	body.chain_style = recording->chain_style;
	body.n_events = count;
	body.events = pointers;
	body.max_memory_bytes = recording->limits.max_memory_bytes;
	body.max_queued_bytes = recording->limits.max_queued_bytes;
	body.clear_state_ns = recording->limits.clear_state_ns;
	body.boot_id = (ProtobufCBinaryData){ strlen(recording->boot_id), (uint8_t *)recording->boot_id };
	note_encode(recording, &NOTE_OF(ANNOUNCEMENT, .announcement = &body), out);
}

void preamble_encode_closing(const struct recording *recording, bool is_live, struct buffer *out)
{
	ARRAY_EACH (event, &recording->events)
		encode_name(event, out);
	if (recording->kind != STREAM_FOREIGN)
		encode_announcement(recording, is_live, out);
}

void preamble_encode(const struct recording *recording, bool is_live, struct buffer *out)
{
	buffer_append(out, STREAM_MAGIC, STREAM_MAGIC_BYTES);
	buffer_append_u64(out, PIPE_HEADER_BYTES);
	ARRAY_EACH (event, &recording->events)
		encode_attr(event, out);
	ARRAY_EACH (event, &recording->events)
		encode_extra_ids(recording, event, out);
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURE_LIMIT; feature++)
		encode_feature(recording, feature, out);
	// perf would end its features here with an empty one, numbered one above the last that it knows. We
	// leave that out, because no number suits all its versions: an older one refuses a higher number, and
	// a newer one reads a lower one as that feature.
	preamble_encode_closing(recording, is_live, out);
}

void recording_encode(const struct recording *recording, struct buffer *out)
{
	preamble_encode(recording, false, out);
}

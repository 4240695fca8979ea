#include "common/perf/preamble.h"

#include <inttypes.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/perf/event_names.h"
#include "common/perf/features.h"
#include "common/perf/limits.h"

enum { FIRST_SIMPLEPERF_FEATURE = 128, TRACING_RECORD_BYTES = 16 };

void preamble_deinit(struct preamble *preamble)
{
	arena_deinit(&preamble->notes);
}

static bool add_ids(struct recording *recording, uint32_t event, const void *ids, size_t count,
		    struct error *err)
{
	if (count > MAX_EVENT_IDS - recording->event_by_id.count)
		return fail_damaged(err, "it has more event ids than the limit of %s",
				    format_count(MAX_EVENT_IDS).text);
	for (size_t i = 0; i < count; i++)
		recording_add_id(recording, event, load_u64((const uint8_t *)ids + i * sizeof(uint64_t)));
	return true;
}

bool preamble_add_event(struct preamble *preamble, const uint8_t *attr, size_t attr_size, const uint8_t *ids,
			size_t id_count, struct error *err)
{
	if (attr_size < PERF_ATTR_SIZE_VER0 || attr_size > MAX_ATTR_BYTES)
		return fail_damaged(err, "an attr of %zu bytes is outside the limits of %d to %d", attr_size,
				    PERF_ATTR_SIZE_VER0, MAX_ATTR_BYTES);
	if (preamble->recording->events.count == MAX_EVENTS)
		return fail_damaged(err, "it has more events than the limit of %d", MAX_EVENTS);
	struct perf_event_attr known = { 0 };
	memcpy(&known, attr, MIN(attr_size, sizeof(known)));
	const struct event *event = recording_add_event(preamble->recording, &known, NULL);
	return add_ids(preamble->recording, event->index, ids, id_count, err);
}

static bool extend_feature(struct preamble *preamble, enum feature feature, const uint8_t *bytes, size_t size,
			   struct error *err)
{
	if (size > MAX_FEATURE_BYTES - preamble->feature_bytes)
		return fail_damaged(err, "its feature sections are larger than the limit of %s",
				    format_size(MAX_FEATURE_BYTES).text);
	preamble->feature_bytes += size;
	buffer_append(&preamble->recording->features[feature], bytes, size);
	return true;
}

bool preamble_add_feature(struct preamble *preamble, uint64_t feature, const uint8_t *payload, size_t size,
			  struct error *err)
{
	preamble->is_from_simpleperf |= feature >= FIRST_SIMPLEPERF_FEATURE;
	if (!feature || feature >= FEATURE_LIMIT)
		return true;
	struct buffer *stored = &preamble->recording->features[feature];
	stored->size = 0;
	if (feature == FEATURE_BRANCH_STACK && !size) // It says all by being there.
		buffer_append_u64(stored, 0);
	return extend_feature(preamble, (enum feature)feature, payload, size, err);
}

bool record_describes_recording(const struct record *record)
{
	switch (record->type) {
	case RECORD_ATTR:
	case RECORD_EVENT_TYPE:
	case RECORD_TRACING_DATA:
	case RECORD_BUILD_ID:
	case RECORD_FEATURE:
		return true;
	case RECORD_EVENT_UPDATE: {
		struct cursor in = record_fields(record);
		return cursor_u64(&in) == EVENT_UPDATE_NAME || record_is_note(record);
	}
	default:
		return false;
	}
}

static bool absorb_attr(struct preamble *preamble, struct cursor in, struct error *err)
{
	struct cursor head = in;
	cursor_u32(&head);
	uint32_t size = cursor_u32(&head);
	if (!size)
		size = PERF_ATTR_SIZE_VER0;
	const uint8_t *attr = cursor_take(&in, size, 1);
	if (!attr)
		return fail_damaged(err, "an attr of %" PRIu32 " bytes does not fit into its record", size);
	return preamble_add_event(preamble, attr, size, in.next, in.left / sizeof(uint64_t), err);
}

// Old simpleperf keeps the payload inside the record, where perf has padding.
static bool absorb_tracing_data(struct preamble *preamble, const struct record *record, struct error *err)
{
	struct cursor in = record_fields(record);
	uint32_t size = cursor_u32(&in);
	if (load_u16(record->bytes + offsetof(struct perf_event_header, size)) == TRACING_RECORD_BYTES)
		cursor_u32(&in);
	return preamble_add_feature(preamble, FEATURE_TRACING_DATA, in.next, MIN(size, in.left), err);
}

static void absorb_name(struct recording *recording, struct cursor in)
{
	cursor_u64(&in);
	uint64_t id = cursor_u64(&in);
	const struct event *event = recording_event_by_id(recording, id);
	if (event || recording->events.count == 1 || (recording->events.count && !id))
		event_rename(&recording->events.items[event ? event->index : 0], cursor_text(&in));
}

static bool absorb_note(struct preamble *preamble, const struct record *record, struct error *err)
{
	arena_reset(&preamble->notes);
	Note *note = note_parse(record, &preamble->notes);
	if (!note)
		return fail_damaged(err, "a note cannot be decoded");
	switch (note->body_case) {
	case UNSPOOL__NOTE__BODY_ANNOUNCEMENT:
		preamble->announcement = note;
		return true;
	case UNSPOOL__NOTE__BODY_EVENT_IDS:
		if (note->event_ids->event >= preamble->recording->events.count)
			return fail_damaged(err, "it has ids for an event that it does not describe");
		return add_ids(preamble->recording, note->event_ids->event, note->event_ids->ids,
			       note->event_ids->n_ids, err);
	case UNSPOOL__NOTE__BODY_FEATURE_PART: {
		const Unspool__FeaturePart *part = note->feature_part;
		return !part->feature || part->feature >= FEATURE_LIMIT ||
		       extend_feature(preamble, part->feature, part->payload.data, part->payload.len, err);
	}
	default:
		return true;
	}
}

bool preamble_absorb(struct preamble *preamble, const struct record *record, struct error *err)
{
	struct cursor in = record_fields(record);
	switch (record->type) {
	case RECORD_ATTR:
		return absorb_attr(preamble, in, err);
	case RECORD_TRACING_DATA:
		return absorb_tracing_data(preamble, record, err);
	case RECORD_BUILD_ID:
		return extend_feature(preamble, FEATURE_BUILD_ID, record->bytes, record->size, err);
	case RECORD_FEATURE: {
		uint64_t feature = cursor_u64(&in);
		return preamble_add_feature(preamble, feature, in.next, in.left, err);
	}
	case RECORD_EVENT_UPDATE:
		if (record_is_note(record))
			return absorb_note(preamble, record, err);
		absorb_name(preamble->recording, in);
		return true;
	default: // An EVENT_TYPE says nothing that the attr and the tracing data do not.
		return true;
	}
}

static bool apply_announcement(struct recording *recording, const Unspool__Announcement *announcement,
			       struct error *err)
{
	if (announcement->version > STREAM_VERSION)
		return fail(err,
			    "it is in version %" PRIu32
			    " of unspool's format and this release reads version %d: use a later one",
			    announcement->version, STREAM_VERSION);
	if (announcement->kind < STREAM_RAW || announcement->kind > STREAM_SYMBOLIZED ||
	    announcement->chain_style > CHAINS_ALL_REDUCED ||
	    announcement->n_events != recording->events.count)
		return fail_damaged(err, "its announcement does not fit its events");
	ARRAY_EACH (event, &recording->events) {
		const Unspool__EventDetails *details = announcement->events[event->index];
		if (details->role > ROLE_WAKING || details->leader >= recording->events.count)
			return fail_damaged(err, "its announcement gives %s an impossible role or leader",
					    event->name);
		event->role = details->role;
		event->leader = details->leader;
		event->source = details->source;
		event->shares_ring = details->shares_ring;
		event->bpf_copy_bytes = details->bpf_copy_bytes;
	}
	recording->kind = announcement->kind;
	recording->is_live = announcement->is_live;
	recording->chain_style = announcement->chain_style;
	recording->limits = (struct limits){ announcement->max_memory_bytes, announcement->max_queued_bytes,
					     announcement->clear_state_ns };
	if (announcement->boot_id.len)
		memcpy(recording->boot_id, announcement->boot_id.data,
		       MIN(announcement->boot_id.len, sizeof(recording->boot_id) - 1));
	return true;
}

// Nothing in a file says that perf inject --convert-callchain made its chains, but that leaves the
// command line asking for dumps which the attrs no longer have.
static enum chain_style guess_chain_style(const struct preamble *preamble)
{
	struct cursor in = feature_cursor(preamble->recording, FEATURE_COMMAND_LINE);
	uint32_t count = cursor_u32(&in);
	const char *argument = feature_take_string(&in);
	if (preamble->is_from_simpleperf || starts_with(base_name(argument), "simpleperf"))
		return CHAINS_ALL_REDUCED;
	ARRAY_EACH (event, &preamble->recording->events)
		if (event_has_dumps(event))
			return CHAINS_RETURN_ADDRESSES;
	for (uint32_t i = 1; i < count && !in.overrun && strcmp(argument, "--") != 0; i++) {
		bool follows_option = !strcmp(argument, "--call-graph");
		argument = feature_take_string(&in);
		if ((follows_option && starts_with(argument, "dwarf")) ||
		    strstr(argument, "call-graph=dwarf") || !strcmp(argument, "--convert-callchain"))
			return CHAINS_USER_REDUCED;
	}
	return CHAINS_RETURN_ADDRESSES;
}

bool preamble_finish(struct preamble *preamble, struct error *err)
{
	struct recording *recording = preamble->recording;
	if (!recording->events.count)
		return fail_damaged(err, "it describes no event");
	if (!recording_ids_line_up(recording))
		return fail_damaged(err, "its events' samples keep their ids in different places");
	if (!features_digest(recording, err))
		return false;
	for (size_t i = 0; i < FEATURE_LIMIT; i++)
		if (recording->features[i].size)
			buffer_pad(&recording->features[i], 8);
	name_unnamed_events(recording);
	if (preamble->announcement)
		return apply_announcement(recording, preamble->announcement->announcement, err);

	recording->chain_style = guess_chain_style(preamble);
	ARRAY_EACH (event, &recording->events) {
		if (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY) {
			event->role = ROLE_SIDEBAND;
			event->shares_ring = true;
		}
	}
	return true;
}

#include "common/perf/recording.h"

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/perf/features.h"
#include "common/perf/limits.h"

void recording_deinit(struct recording *recording)
{
	ARRAY_EACH (event, &recording->events) {
		free(event->name);
		ARRAY_DEINIT(&event->ids);
	}
	ARRAY_DEINIT(&recording->events);
	table_deinit(&recording->event_by_id);
	for (size_t i = 0; i < FEATURE_LIMIT; i++)
		buffer_deinit(&recording->features[i]);
	ARRAY_DEINIT(&recording->build_ids);
	intern_deinit(&recording->build_id_paths);
	*recording = (struct recording){ 0 };
}

void recording_copy(struct recording *out, const struct recording *recording)
{
	*out = (struct recording){ .kind = recording->kind,
				   .chain_style = recording->chain_style,
				   .is_live = recording->is_live,
				   .limits = recording->limits };
	memcpy(out->boot_id, recording->boot_id, sizeof(out->boot_id));
	ARRAY_EACH (event, &recording->events) {
		struct event *copy = recording_add_event(out, &event->attr, event->name);
		copy->role = event->role;
		copy->leader = event->leader;
		copy->source = event->source;
		copy->shares_ring = event->shares_ring;
		copy->bpf_copy_bytes = event->bpf_copy_bytes;
		ARRAY_EACH (id, &event->ids)
			recording_add_id(out, copy->index, *id);
	}
	for (size_t i = 0; i < FEATURE_LIMIT; i++)
		buffer_append(&out->features[i], recording->features[i].bytes, recording->features[i].size);
	ARRAY_EACH (entry, &recording->build_ids)
		recording_add_build_id(out, entry->path, &entry->id, entry->is_kernel);
}

struct event *recording_add_event(struct recording *recording, const struct perf_event_attr *attr,
				  const char *name)
{
	uint32_t index = (uint32_t)recording->events.count;
	struct event event = { .attr = *attr, .index = index, .leader = index, .source = index };
	event.attr.size = sizeof(event.attr);
	event.name = name ? xstrndup(name, MAX_EVENT_NAME_BYTES) : NULL;
	ARRAY_PUSH(&recording->events, event);
	return &recording->events.items[index];
}

void recording_add_id(struct recording *recording, uint32_t event_index, uint64_t id)
{
	if (table_find(&recording->event_by_id, id))
		return;
	table_put(&recording->event_by_id, id)->number = event_index;
	ARRAY_PUSH(&recording->events.items[event_index].ids, id);
}

void recording_add_build_id(struct recording *recording, const char *path, const struct build_id *id,
			    bool is_kernel)
{
	uint32_t number = intern_text(&recording->build_id_paths, path);
	if (number == recording->build_ids.count)
		ARRAY_PUSH(&recording->build_ids,
			   (struct recorded_build_id){ intern_at(&recording->build_id_paths, number), *id,
						       is_kernel });
	else if (!is_kernel && !build_id_equal(&recording->build_ids.items[number].id, id))
		recording->build_ids.items[number].id = (struct build_id){ 0 };
}

// Padded as in a pipe, so that a recording is the same after any number of trips through one.
void recording_set_feature(struct recording *recording, enum feature feature, const void *payload,
			   size_t size)
{
	struct buffer *stored = &recording->features[feature];
	buffer_deinit(stored);
	buffer_append(stored, payload, size);
	buffer_pad(stored, 8);
}

void recording_set_text(struct recording *recording, enum feature feature, const char *text)
{
	SCOPED_BUFFER struct buffer payload = { 0 };
	feature_append_string(&payload, text);
	recording_set_feature(recording, feature, payload.bytes, payload.size);
}

void recording_set_command_line(struct recording *recording, char *const *argv)
{
	uint32_t count = 0;
	while (argv[count])
		count++;
	SCOPED_BUFFER struct buffer payload = { 0 };
	buffer_append_u32(&payload, count);
	for (uint32_t i = 0; i < count; i++)
		feature_append_string(&payload, argv[i]);
	recording_set_feature(recording, FEATURE_COMMAND_LINE, payload.bytes, payload.size);
}

const struct event *recording_event_by_id(const struct recording *recording, uint64_t id)
{
	const struct table_entry *entry = table_find(&recording->event_by_id, id);
	return entry ? &recording->events.items[entry->number] : NULL;
}

// How many words lie between the id and the start of a sample's fields, or the end of a trailer.
static size_t words_outside_id(uint64_t sample_type, bool is_sample)
{
	const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return 0;
	return (size_t)__builtin_popcountll(sample_type & (is_sample ? before : after));
}

// SIZE_MAX if the event's samples have no id.
static size_t words_before_id(const struct event *event)
{
	uint64_t type = event->attr.sample_type;
	return type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID) ? words_outside_id(type, true) : SIZE_MAX;
}

bool recording_copies_with_bpf(const struct recording *recording)
{
	ARRAY_EACH (event, &recording->events)
		if (event->bpf_copy_bytes)
			return true;
	return false;
}

bool recording_ids_line_up(const struct recording *recording)
{
	ARRAY_EACH (event, &recording->events)
		if (words_before_id(event) != words_before_id(recording->events.items))
			return false;
	return true;
}

// All events of a recording keep the id in the same place, so the first one tells where.
const struct event *recording_event_of(const struct recording *recording, const struct record *kernel_record)
{
	if (recording->events.count <= 1)
		return recording->events.count ? recording->events.items : NULL;
	const struct event *first = recording->events.items;
	bool is_sample = kernel_record->type == PERF_RECORD_SAMPLE;
	if (!(first->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
	    (!is_sample && !first->attr.sample_id_all))
		return first;
	size_t reach = RECORD_HEADER_BYTES + 8 * words_outside_id(first->attr.sample_type, is_sample);
	if (kernel_record->size < reach + 8)
		return NULL;
	uint64_t id = load_u64(kernel_record->bytes + (is_sample ? reach : kernel_record->size - reach));
	const struct event *event = recording_event_by_id(recording, id);
	return event || id ? event : first; // What perf makes up itself has id 0.
}

const char *recording_text(const struct recording *recording, enum feature feature)
{
	struct cursor in = feature_cursor(recording, feature);
	const char *text = feature_take_string(&in);
	return *text ? text : NULL;
}

const struct build_id *recording_build_id(const struct recording *recording, const char *path)
{
	uint32_t number;
	if (!intern_find(&recording->build_id_paths, path, strlen(path), &number) ||
	    !recording->build_ids.items[number].id.size)
		return NULL;
	return &recording->build_ids.items[number].id;
}

void recording_command_line(const struct recording *recording, struct buffer *out)
{
	struct cursor in = feature_cursor(recording, FEATURE_COMMAND_LINE);
	for (uint32_t i = 0, count = cursor_u32(&in); i < count; i++) {
		const char *argument = feature_take_string(&in);
		if (in.overrun)
			return;
		buffer_printf(out, "%s%s", i ? " " : "", argument);
	}
}

// Whether the event's name is `name` followed by modifiers or terms, as in cpu-clock:u or cycles/period=9/.
static bool is_variant_of(const struct event *event, const char *name)
{
	if (!starts_with(event->name, name))
		return false;
	const char *rest = event->name + strlen(name);
	return *rest == '/' || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWe")]);
}

bool recording_find_event(const struct recording *recording, const char *name, const struct event **out,
			  struct error *err)
{
	const struct event *exact = NULL, *variant = NULL, *counted = NULL;
	size_t variant_count = 0;
	SCOPED_BUFFER struct buffer names = { 0 };
	ARRAY_EACH (event, &recording->events) {
		if (event->role == ROLE_COUNTED && (!strcmp(event->name, name) || is_variant_of(event, name)))
			counted = event;
		if (!event_is_profiled(event) && event->role != ROLE_POLLED)
			continue;
		if (!exact && !strcmp(event->name, name))
			exact = event;
		if (is_variant_of(event, name)) {
			variant = event;
			variant_count++;
		}
		buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
	}
	if (!exact && !variant && counted)
		return fail_misuse(err, "%s takes no samples; it is counted with those of %s", counted->name,
				   recording->events.items[counted->leader].name);
	if (!exact && variant_count != 1)
		return fail_misuse(err, "no event is named '%s'; the recording has %s", name,
				   names.size ? buffer_text(&names) : "none");
	*out = exact ? exact : variant;
	return true;
}

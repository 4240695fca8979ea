#include "common/perf/features.h"

#include <limits.h>

#include "common/base/error.h"
#include "common/perf/framing.h"
#include "common/perf/limits.h"
#include "common/perf/tracing_data.h"

enum { MISC_BUILD_ID_HAS_SIZE = 1 << 15 };

struct clock_data feature_clock_data(const struct recording *recording)
{
	struct cursor in = feature_cursor(recording, FEATURE_CLOCK_DATA);
	struct clock_data data;
	cursor_u32(&in); // The version.
	data.clock_id = cursor_u32(&in);
	data.realtime = cursor_u64(&in);
	data.time = cursor_u64(&in);
	return in.overrun ? (struct clock_data){ 0 } : data;
}

const char *feature_take_string(struct cursor *in)
{
	uint32_t size = cursor_u32(in);
	const uint8_t *text = cursor_take(in, size, 1);
	return text && memchr(text, 0, size) ? (const char *)text : "";
}

void feature_append_string(struct buffer *out, const char *text)
{
	size_t size = strlen(text) + 1;
	buffer_append_u32(out, (uint32_t)ALIGN_UP(size, 8));
	buffer_append(out, text, size);
	pad_since(out, out->size - size);
}

void attr_encode(const struct perf_event_attr *attr, struct buffer *out)
{
	struct perf_event_attr sized = *attr;
	sized.size = WRITTEN_ATTR_BYTES;
	uint8_t *bytes = memset(buffer_extend(out, WRITTEN_ATTR_BYTES), 0, WRITTEN_ATTR_BYTES);
	memcpy(bytes, &sized, MIN(sizeof(sized), WRITTEN_ATTR_BYTES));
}

void event_rename(struct event *event, const char *name)
{
	if (!*name)
		return;
	free(event->name);
	event->name = xstrndup(name, MAX_EVENT_NAME_BYTES);
}

static void digest_names(struct recording *recording)
{
	struct cursor in = feature_cursor(recording, FEATURE_EVENT_DESC);
	uint32_t count = cursor_u32(&in), attr_size = cursor_u32(&in);
	for (size_t i = 0; i < MIN(count, recording->events.count); i++) {
		cursor_take(&in, attr_size, 1);
		uint32_t id_count = cursor_u32(&in);
		const char *name = feature_take_string(&in);
		cursor_take(&in, id_count, sizeof(uint64_t));
		if (!recording->events.items[i].name)
			event_rename(&recording->events.items[i], name);
	}
}

static void encode_names(const struct recording *recording, struct buffer *out)
{
	buffer_append_u32(out, (uint32_t)recording->events.count);
	buffer_append_u32(out, WRITTEN_ATTR_BYTES);
	ARRAY_EACH (event, &recording->events) {
		// Here, unlike elsewhere, perf 6.1 objects to flags that it does not know.
		struct perf_event_attr attr = event->attr;
		attr_set_flag(&attr, ATTR_DEFER_CALLCHAIN, false);
		attr_set_flag(&attr, ATTR_DEFER_OUTPUT, false);
		attr_encode(&attr, out);
		buffer_append_u32(out, (uint32_t)event->ids.count);
		feature_append_string(out, event->name);
		buffer_append(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	}
}

static void digest_groups(struct recording *recording)
{
	struct cursor in = feature_cursor(recording, FEATURE_GROUP_DESC);
	uint64_t end = 0;
	for (uint32_t count = cursor_u32(&in); count; count--) {
		feature_take_string(&in);
		uint32_t leader = cursor_u32(&in), members = cursor_u32(&in);
		if (in.overrun || leader < end || (uint64_t)leader + members > recording->events.count)
			return;
		end = leader + members;
		for (size_t i = leader; i < end; i++)
			recording->events.items[i].leader = recording->events.items[i].source = leader;
	}
}

// perf can only describe a group whose members follow their leader directly.
static void encode_groups(const struct recording *recording, struct buffer *out)
{
	SCOPED_BUFFER struct buffer groups = { 0 };
	uint32_t count = 0;
	for (uint32_t leader = 0, end; leader < recording->events.count; leader = end) {
		end = leader + 1;
		while (end < recording->events.count && recording->events.items[end].leader == leader)
			end++;
		if (end - leader == 1)
			continue;
		feature_append_string(&groups, "{anon_group}");
		buffer_append_u32(&groups, leader);
		buffer_append_u32(&groups, end - leader);
		count++;
	}
	if (count)
		buffer_append_u32(out, count);
	buffer_append(out, groups.bytes, groups.size);
}

static void digest_build_id(struct recording *recording, struct cursor in, uint16_t misc)
{
	cursor_u32(&in); // The pid of a virtual machine, or -1.
	const uint8_t *bytes = cursor_take(&in, BUILD_ID_MAX_BYTES + sizeof(uint32_t), 1);
	const char *path = cursor_text(&in);
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (!bytes || !*path || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	struct build_id id = build_id_from(bytes, misc & MISC_BUILD_ID_HAS_SIZE ? bytes[BUILD_ID_MAX_BYTES]
										: BUILD_ID_MAX_BYTES);
	if (id.size)
		recording_add_build_id(recording, path, &id, mode == PERF_RECORD_MISC_KERNEL);
}

static bool digest_build_ids(struct recording *recording, struct error *err)
{
	for (struct cursor in = feature_cursor(recording, FEATURE_BUILD_ID); in.left;) {
		cursor_u32(&in);
		uint16_t misc = cursor_u16(&in);
		size_t size = (size_t)cursor_u16(&in) - RECORD_HEADER_BYTES;
		const uint8_t *fields = cursor_take(&in, size, 1);
		if (fields)
			digest_build_id(recording, cursor_over(fields, size), misc);
		if (recording->build_ids.count > MAX_BUILD_IDS)
			return fail_damaged(err, "it has more build ids than the limit of %s",
					    format_count(MAX_BUILD_IDS).text);
	}
	return true;
}

// The feature is a run of these records.
static void build_id_record_encode(const struct recorded_build_id *entry, struct buffer *out)
{
	uint16_t mode = entry->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = record_begin(out, RECORD_BUILD_ID, mode | MISC_BUILD_ID_HAS_SIZE);
	buffer_append_u32(out, UINT32_MAX);
	buffer_append(out, entry->id.bytes, BUILD_ID_MAX_BYTES);
	buffer_append_u32(out, entry->id.size);
	buffer_append(out, entry->path, strnlen(entry->path, PATH_MAX - 1));
	buffer_append_u8(out, 0);
	record_finish(out, start);
}

static void skip_strings(struct cursor *in)
{
	for (uint32_t count = cursor_u32(in); count && !in->overrun; count--)
		feature_take_string(in);
}

// perf tells the older, shorter forms by their exact size, so it would choke on one that we have padded.
static bool has_full_topology(const struct recording *recording)
{
	struct cursor counts = feature_cursor(recording, FEATURE_CPU_COUNTS);
	uint32_t cpus = cursor_u32(&counts);
	struct cursor in = feature_cursor(recording, FEATURE_CPU_TOPOLOGY);
	skip_strings(&in); // Siblings by socket,
	skip_strings(&in); // and by core.
	cursor_take(&in, cpus, 2 * sizeof(uint32_t));
	skip_strings(&in); // Siblings by die.
	cursor_take(&in, cpus, sizeof(uint32_t));
	return cpus && !in.overrun;
}

bool features_digest(struct recording *recording, struct error *err)
{
	digest_names(recording);
	digest_groups(recording);
	if (!digest_build_ids(recording, err))
		return false;
	static const enum feature spent[] = {
		FEATURE_EVENT_DESC,     FEATURE_GROUP_DESC, FEATURE_BUILD_ID,
		FEATURE_AUXTRACE_INDEX, FEATURE_DIRECTORY,  FEATURE_COMPRESSION
	};
	for (size_t i = 0; i < COUNT_OF(spent); i++)
		buffer_deinit(&recording->features[spent[i]]);
	if (!has_full_topology(recording))
		buffer_deinit(&recording->features[FEATURE_CPU_TOPOLOGY]);
	return true;
}

void feature_encode(const struct recording *recording, enum feature feature, struct buffer *out)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		tracing_data_for_perf(recording, out);
		break;
	case FEATURE_BUILD_ID:
		ARRAY_EACH (entry, &recording->build_ids)
			if (entry->id.size)
				build_id_record_encode(entry, out);
		break;
	case FEATURE_EVENT_DESC:
		encode_names(recording, out);
		break;
	case FEATURE_GROUP_DESC:
		encode_groups(recording, out);
		break;
	default:
		buffer_append(out, recording->features[feature].bytes, recording->features[feature].size);
	}
}

#include "driver/merge/merged_recording.h"

#include "common/stream/warnings.h"

#define COMMON_FIELDS                                                                                     \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)
#define OPTIONAL_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_READ | PERF_SAMPLE_RAW)

static const char *keep_string(struct merged_recording *merged, const char *text)
{
	return arena_copy(&merged->texts, text, strlen(text) + 1);
}

static struct tracing_text keep_text(struct merged_recording *merged, struct tracing_text text)
{
	return (struct tracing_text){ arena_copy(&merged->texts, text.bytes, text.size), text.size };
}

// The machine is described as the first input has it.
static void describe_as(struct recording *recording, const struct recording *first)
{
	recording->kind = STREAM_SYMBOLIZED;
	recording->chain_style = first->chain_style;
	recording->limits = first->limits;
	static const enum feature features[] = { FEATURE_HOSTNAME, FEATURE_OS_RELEASE, FEATURE_VERSION,
						 FEATURE_ARCH, FEATURE_CPU_COUNTS };
	for (const enum feature *feature = features; feature < features + COUNT_OF(features); feature++)
		recording_set_feature(recording, *feature, first->features[*feature].bytes,
				      first->features[*feature].size);
}

// Each of two events with one name in an input needs a merged event of its own.
static struct event *find_counterpart(const struct recording *merged, const struct event *event,
				      const struct table *taken)
{
	ARRAY_EACH (other, &merged->events)
		if (!strcmp(other->name, event->name) && !table_find(taken, other->index) &&
		    (other->role == event->role || (event_is_profiled(other) && event_is_profiled(event))))
			return other;
	return NULL;
}

static struct event *add_event(struct merged_recording *merged, const struct event *event, const char *input)
{
	struct perf_event_attr attr = event->attr;
	attr_set_flag(&attr, ATTR_DEFER_CALLCHAIN, false);
	attr_set_flag(&attr, ATTR_DEFER_OUTPUT, false);
	attr.sample_type = COMMON_FIELDS;
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	attr.sample_id_all = true;
	attr.branch_sample_type = attr.sample_regs_user = attr.sample_regs_intr = attr.sample_stack_user = 0;
	struct event *added = recording_add_event(&merged->recording, &attr, event->name);
	added->role = event->role;
	added->shares_ring = event->shares_ring;
	if (attr.type == PERF_TYPE_TRACEPOINT) // Their numbers differ from one boot to the next.
		added->attr.config = added->index + 1;
	recording_add_id(&merged->recording, added->index, added->index + 1);
	ARRAY_PUSH(&merged->origins, { keep_string(merged, input) });
	return added;
}

// What follows the lines with the name and the id, which tracing_data_init has checked.
static struct tracing_text after_heading(struct tracing_text text)
{
	const char *end = text.bytes + text.size, *next = text.bytes;
	for (int line = 0; line < 2 && next; line++)
		next = memchr(next + 1, '\n', (size_t)(end - next - 1));
	return next ? (struct tracing_text){ next, (size_t)(end - next) } : (struct tracing_text){ end, 0 };
}

static struct tracing_text fields_of(struct tracing_text text)
{
	struct tracing_text fields = after_heading(text);
	const char *print_format = memmem(fields.bytes, fields.size, "\nprint fmt:", strlen("\nprint fmt:"));
	return (struct tracing_text){ fields.bytes,
				      print_format ? (size_t)(print_format - fields.bytes) : fields.size };
}

static void adopt_format(struct merged_recording *merged, const struct event *event,
			 const struct tracing_data *data, const struct tracepoint_format *format)
{
	if (!merged->tracing.formats.count) {
		merged->tracing.long_size = data->long_size;
		merged->tracing.header_event = keep_text(merged, data->header_event);
	}
	const char *bytes = format->text.bytes, *name_end = memchr(bytes, '\n', format->text.size);
	struct tracing_text rest = after_heading(format->text);
	SCOPED_BUFFER struct buffer text = { 0 };
	buffer_append(&text, bytes, (size_t)(name_end - bytes));
	buffer_printf(&text, "\nID: %u", (unsigned)event->attr.config);
	buffer_append(&text, rest.bytes, rest.size);
	const struct tracepoint_format adopted = {
		keep_string(merged, format->system),
		keep_text(merged, (struct tracing_text){ (const char *)text.bytes, text.size })
	};
	merged->origins.items[event->index].format = adopted;
	ARRAY_PUSH(&merged->tracing.formats, adopted);
}

// Returns whether the payloads of an input's event can be read by the merged event's format.
static bool match_format(struct merged_recording *merged, const struct event *event,
			 const struct tracing_data *data, const struct tracepoint_format *format,
			 const char *input)
{
	struct event_origin *origin = &merged->origins.items[event->index];
	if (format && !origin->format.text.size)
		adopt_format(merged, event, data, format);
	if (!origin->format.text.size)
		return event->attr.type != PERF_TYPE_TRACEPOINT;
	struct tracing_text ours = fields_of(origin->format.text),
			    theirs = format ? fields_of(format->text) : (struct tracing_text){ "" };
	bool is_same = ours.size == theirs.size && !memcmp(ours.bytes, theirs.bytes, ours.size);
	if (!is_same && !origin->has_mixed_formats && event_has_fields(event))
		warning_raise(WARNING_UNLIKE_INPUTS,
			      "%s has other fields in %s than before, so its samples there lose their fields",
			      event->name, input);
	origin->has_mixed_formats |= !is_same;
	return is_same;
}

static bool check_agreement(struct event_origin *origin, const struct event *merged,
			    const struct event *event, const char *input, struct error *err)
{
	if (!event_measures_the_same(merged, event))
		return fail(err, "cannot merge %s: it measures %s in %s, but %s in %s", event->name,
			    event_measure_name(merged), origin->input, event_measure_name(event), input);
	bool differs = merged->attr.freq != event->attr.freq ||
		       merged->attr.sample_period != event->attr.sample_period;
	if (!differs || origin->has_mixed_rates || !event_is_profiled(event) ||
	    event_is_weighted_by_period(merged, WEIGHT_DEFAULT))
		return true;
	origin->has_mixed_rates = true;
	warning_raise(
		WARNING_UNLIKE_INPUTS,
		"%s was sampled at another rate in %s than in %s, so only --weight period adds it up fairly",
		event->name, input, origin->input);
	return true;
}

// Ratios such as IPC would set one member's count from all inputs against another's from only some.
static void check_group(struct merged_recording *merged, const struct event *match,
			const struct recording *input, const struct event *event, const char *name)
{
	SCOPED_BUFFER struct buffer members = { 0 };
	ARRAY_EACH (member, &input->events)
		if (member->leader == event->leader)
			buffer_printf(&members, "%s,", member->name);
	struct event_origin *origin = &merged->origins.items[match->index];
	origin->group = origin->group ?: keep_string(merged, buffer_text(&members));
	if (origin->has_mixed_groups || !event_is_profiled(event) ||
	    !strcmp(origin->group, buffer_text(&members)))
		return;
	origin->has_mixed_groups = true;
	warning_raise(
		WARNING_UNLIKE_INPUTS,
		"%s is grouped with other counters in %s than in %s, so their ratios, such as IPC, are right only for each file alone",
		event->name, name, origin->input);
}

bool merged_recording_add(struct merged_recording *merged, const struct recording *input, const char *name,
			  event_matches *out, struct error *err)
{
	struct recording *recording = &merged->recording;
	if (!merged->input_count++)
		describe_as(recording, input);
	ARRAY_EACH (entry, &input->build_ids)
		recording_add_build_id(recording, entry->path, &entry->id, entry->is_kernel);
	SCOPED_TRACING_DATA struct tracing_data data;
	tracing_data_init(&data, input);
	SCOPED(table_deinit) struct table taken = { 0 };
	size_t first_added = recording->events.count;
	ARRAY_EACH (event, &input->events) {
		struct event *match =
			find_counterpart(recording, event, &taken) ?: add_event(merged, event, name);
		if (!check_agreement(&merged->origins.items[match->index], match, event, name, err))
			return false;
		if (event_records_every_occurrence(match)) { // It does so only if every input does.
			match->attr.freq = event->attr.freq;
			match->attr.sample_period = event->attr.sample_period;
		}
		check_group(merged, match, input, event, name);
		table_put(&taken, match->index);
		match->bpf_copy_bytes = MAX(match->bpf_copy_bytes, event->bpf_copy_bytes);
		match->attr.sample_type |= event->attr.sample_type & OPTIONAL_FIELDS;
		if (match->index >= first_added && event->leader < event->index) {
			match->leader = out->items[event->leader].index;
			match->source = recording->events.items[match->leader].source;
		}
		ARRAY_PUSH(out, { match->index, match_format(merged, match, &data,
							     tracing_data_format(&data, event), name) });
	}
	return true;
}

void merged_recording_finish(struct merged_recording *merged)
{
	if (!merged->tracing.formats.count)
		return;
	SCOPED_BUFFER struct buffer payload = { 0 };
	tracing_data_encode(&merged->tracing, &payload);
	recording_set_feature(&merged->recording, FEATURE_TRACING_DATA, payload.bytes, payload.size);
}

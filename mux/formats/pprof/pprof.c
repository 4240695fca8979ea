// The pprof format: a sample type for each event, and a sample for each distinct stack of each thread.
// A group member that never fires gets the increase of its counter at the samples of its group.
#include "common/profile/sums.h"
#include "mux/formats/pprof/encoder.h"
#include "mux/formats/thread_set.h"
#include "mux/formats/totals.h"

struct sample_type {
	const struct event *event;
	bool is_by_period;
	uint64_t samples, period_sum;
};

struct pprof {
	const struct writer_context *context;
	ARRAY(struct sample_type) types;
	uint32_t *type_of_event; // By the event's index: the place in `types` plus one, or 0.
	struct call_tree tree;
	struct thread_set threads;
	struct sums values; // By thread and node: one for each type.
	struct time_span span;
};

static bool follows_shown_event(const struct writer_context *context, const struct event *event)
{
	const struct event *leader = &context->profile->recording->events.items[event->leader];
	return event->role == ROLE_COUNTED && !context->only_event && event_is_profiled(leader) &&
	       leader->attr.sample_type & PERF_SAMPLE_READ;
}

static void *pprof_open(const struct writer_context *context)
{
	const struct recording *recording = context->profile->recording;
	struct pprof *pprof = xcalloc(1, sizeof(*pprof));
	pprof->context = context;
	pprof->type_of_event = xcalloc(recording->events.count, sizeof(*pprof->type_of_event));
	ARRAY_EACH (event, &recording->events) {
		if (!writer_shows_event(context, event) && !follows_shown_event(context, event))
			continue;
		ARRAY_PUSH(&pprof->types,
			   { event, event->role == ROLE_COUNTED ||
					    event_is_weighted_by_period(event, context->weight) });
		pprof->type_of_event[event->index] = (uint32_t)pprof->types.count;
	}
	pprof->values.width = pprof->types.count;
	call_tree_init(&pprof->tree, DETAIL_ADDRESS);
	return pprof;
}

static void add_sample(struct pprof *pprof, const struct sample *sample)
{
	uint32_t thread = thread_set_add(&pprof->threads, thread_of_sample(sample));
	uint32_t node =
		call_tree_add(&pprof->tree, TREE_ROOT, &pprof->context->profile->tables, &sample->stack);
	uint64_t *values = sums_for(&pprof->values, key_pair(thread, node));
	uint32_t place = pprof->type_of_event[sample->event->index] - 1;
	struct sample_type *type = &pprof->types.items[place];
	type->samples++;
	type->period_sum += sample->period;
	values[place] += sample_weight(sample, pprof->context->weight);
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct event *member = sample->counters[i].event;
		if (member && member->role == ROLE_COUNTED && pprof->type_of_event[member->index])
			values[pprof->type_of_event[member->index] - 1] += sample->counters[i].delta;
	}
}

static void pprof_take(void *writer, const struct item *item)
{
	struct pprof *pprof = writer;
	time_span_add(&pprof->span, item->time);
	if (item->kind == ITEM_RESTART)
		call_tree_restart(&pprof->tree);
	else if (item->kind == ITEM_SAMPLE && writer_shows_event(pprof->context, item->sample.event))
		add_sample(pprof, &item->sample);
}

static Pprof__ValueType value_type(struct pprof_encoder *encoder, const struct event *event, bool is_period)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	bool is_time = is_period && event_unit(event) == UNIT_NANOSECONDS;
	type.type = pprof_string(encoder, event->name);
	type.unit = pprof_string(encoder, is_time ? "nanoseconds" : "count");
	return type;
}

static void write_types(const struct pprof *pprof, struct pprof_encoder *encoder)
{
	const struct sample_type *first_sampled = NULL;
	ARRAY_EACH (type, &pprof->types) {
		Pprof__ValueType value = value_type(encoder, type->event, type->is_by_period);
		PPROF_WRITE_ONE(encoder, sample_type, &value);
		if (!first_sampled && type->samples)
			first_sampled = type;
	}
	if (!first_sampled)
		return;
	Pprof__ValueType period_type = value_type(encoder, first_sampled->event, true);
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	piece.period_type = &period_type;
	piece.has_period = piece.has_default_sample_type = true;
	piece.period = (int64_t)(first_sampled->period_sum / first_sampled->samples);
	piece.default_sample_type = period_type.type;
	pprof_write(encoder, &piece);
}

static void write_circumstances(const struct pprof *pprof, struct pprof_encoder *encoder,
				const struct ending *ending)
{
	const struct profile *profile = pprof->context->profile;
	SCOPED_BUFFER struct buffer losses = { 0 };
	tally_describe(pprof->context->tally, &losses);
	int64_t comments[2] = { pprof_string(encoder, buffer_text(&losses)) };
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	piece.comment = comments;
	piece.n_comment = 1;
	if (ending->outcome != UNSPOOL__END__OUTCOME__COMPLETE && ending->reason[0])
		comments[piece.n_comment++] = pprof_string(encoder, ending->reason);
	piece.has_time_nanos = profile->clocks.realtime && pprof->span.first;
	piece.time_nanos = (int64_t)clocks_realtime_at(&profile->clocks, pprof->span.first);
	piece.has_duration_nanos = true;
	piece.duration_nanos = (int64_t)(pprof->span.last - pprof->span.first);
	pprof_write(encoder, &piece);
}

static void write_warnings(const struct warnings *warnings, struct pprof_encoder *encoder)
{
	for (size_t i = 0; i < warnings_count(warnings); i++)
		PPROF_WRITE_ONE(encoder, comment, pprof_string(encoder, warnings_at(warnings, i).message));
}

static Pprof__Label text_label(struct pprof_encoder *encoder, const char *key, const char *text)
{
	Pprof__Label label = PPROF__LABEL__INIT;
	label.key = pprof_string(encoder, key);
	label.has_str = true;
	label.str = pprof_string(encoder, text);
	return label;
}

static Pprof__Label id_label(struct pprof_encoder *encoder, const char *key, uint32_t id)
{
	Pprof__Label label = PPROF__LABEL__INIT;
	label.key = pprof_string(encoder, key);
	label.has_num = true;
	label.num = (int32_t)id;
	return label;
}

static void write_row(const struct pprof *pprof, struct pprof_encoder *encoder, size_t index)
{
	uint64_t key = pprof->values.keys.items[index];
	const struct sampled_thread *thread = &pprof->threads.threads.items[key >> 32];
	Pprof__Label labels[4];
	labels[0] = text_label(encoder, "process", thread->process_name);
	labels[1] = text_label(encoder, "thread", thread->name);
	labels[2] = id_label(encoder, "pid", thread->pid);
	labels[3] = id_label(encoder, "tid", thread->tid);
	Pprof__Label *pointers[] = { &labels[0], &labels[1], &labels[2], &labels[3] };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	sample.n_label = COUNT_OF(pointers);
	sample.label = pointers;
	sample.n_value = pprof->types.count;
	uint64_t *values = sums_row(&pprof->values, index);
	for (size_t i = 0; i < pprof->types.count; i++)
		if (pprof->types.items[i].is_by_period)
			values[i] = profile_scale(pprof->context->profile, pprof->types.items[i].event->index,
						  values[i]);
	sample.value = (int64_t *)values;
	pprof_write_sample(encoder, &sample, (uint32_t)key);
}

static void pprof_finish(void *writer, const struct ending *ending)
{
	struct pprof *pprof = writer;
	call_tree_restart(&pprof->tree);
	struct pprof_encoder *encoder = pprof_encoder_create(pprof->context->file, &pprof->tree);
	write_types(pprof, encoder);
	write_circumstances(pprof, encoder, ending);
	write_warnings(&pprof->context->profile->warnings, encoder);
	write_warnings(pprof->context->findings, encoder);
	for (size_t i = 0; i < pprof->values.keys.count && !pprof->context->file->write_errno; i++)
		write_row(pprof, encoder, i);
	pprof_encoder_finish(encoder);
}

static void pprof_destroy(void *writer)
{
	struct pprof *pprof = writer;
	call_tree_deinit(&pprof->tree);
	thread_set_deinit(&pprof->threads);
	ARRAY_DEINIT(&pprof->types);
	sums_deinit(&pprof->values);
	free(pprof->type_of_event);
	free(pprof);
}

static size_t pprof_headroom(const void *writer)
{
	const struct pprof *pprof = writer;
	return call_tree_growth_bytes(&pprof->tree) + table_growth_bytes(&pprof->values.rows) +
	       pprof_encoder_bytes(&pprof->tree);
}

const struct format pprof_format = {
	.name = "pprof",
	.extension = ".pb.gz",
	.is_binary = true,
	.open = pprof_open,
	.write = pprof_take,
	.finish = pprof_finish,
	.destroy = pprof_destroy,
	.headroom = pprof_headroom,
};

// perf.data: the stream as it was before it was symbolized, with each call chain rebuilt from its nodes.
#include "common/base/units.h"
#include "common/stream/perf_file.h"
#include "mux/formats/writer.h"

// perf holds records until a round ends. Rounds are made here, so that they follow the records alone.
enum { ROUND_RECORDS = 4096 };
#define ROUND_NS (100 * NS_PER_MS)

struct perf {
	const struct writer_context *context;
	struct recording recording;
	struct table noted_modules; // Those whose build ids are in the recording, by their row.
	struct arena frames;
	struct buffer record;
	uint64_t round_time;
	size_t round_records;
};

static void *perf_open(const struct writer_context *context)
{
	struct perf *perf = NEW(struct perf, context);
	recording_copy(&perf->recording, context->profile->recording);
	perf->recording.kind = STREAM_UNWOUND;
	perf_file_begin(context->file, &perf->recording);
	return perf;
}

static void note_module(struct perf *perf, uint32_t number)
{
	const struct tables *tables = &perf->context->profile->tables;
	const struct module_row *module = &tables->modules.items[number];
	if (table_put(&perf->noted_modules, number)->number++ || !module->build_id.size)
		return;
	recording_add_build_id(&perf->recording, tables_text(tables, module->path), &module->build_id,
			       module->kind == MODULE_KERNEL);
}

static void rebuild_frames(struct perf *perf, struct stack *stack)
{
	const struct tables *tables = &perf->context->profile->tables;
	stack->depth = 0;
	for (uint32_t node = stack->node; node; node = tables->nodes.items[node].caller)
		stack->depth++;
	struct frame *frame = stack->frames = arena_take(&perf->frames, stack->depth * sizeof(*frame));
	uint32_t last_mapping = 0;
	for (const struct node_row *node; stack->node; stack->node = node->caller) {
		node = &tables->nodes.items[stack->node];
		const struct mapping_row *mapping = &tables->mappings.items[node->mapping];
		if (node->mapping != last_mapping)
			note_module(perf, mapping->module);
		last_mapping = node->mapping;
		*frame++ = (struct frame){ tables_chain_address(tables, node) - node->is_return_address,
					   frame_kind_of_context((uint64_t)(int64_t)mapping->context),
					   node->is_return_address };
	}
}

static void write_record(struct perf *perf)
{
	output_file_write(perf->context->file, perf->record.bytes, perf->record.size);
	perf->record.size = 0;
}

static void encode_sample(struct perf *perf, struct item item)
{
	struct sample *sample = item_change_sample(&item);
	arena_reset(&perf->frames);
	rebuild_frames(perf, &sample->stack);
	if (sample->wait) {
		sample->wait = arena_copy(&perf->frames, sample->wait, sizeof(struct wait));
		rebuild_frames(perf, &sample->wait->waker_stack);
	}
	item_encode(&perf->recording, &item, &perf->record);
}

static void end_round_if_due(struct perf *perf, uint64_t time)
{
	if (++perf->round_records < ROUND_RECORDS &&
	    (time < perf->round_time || time - perf->round_time < ROUND_NS))
		return;
	marker_encode(RECORD_FINISHED_ROUND, &perf->record);
	write_record(perf);
	perf->round_time = MAX(perf->round_time, time);
	perf->round_records = 0;
}

static void perf_write(void *writer, const struct item *item)
{
	struct perf *perf = writer;
	if (item->kind == ITEM_RESTART)
		table_deinit(&perf->noted_modules);
	if (item->kind == ITEM_RESTART || item->kind == ITEM_DEFINITIONS || item->kind == ITEM_ROUND)
		return;
	if (item->kind == ITEM_SAMPLE)
		encode_sample(perf, *item);
	else
		item_encode(&perf->recording, item, &perf->record);
	write_record(perf);
	if (item->time)
		end_round_if_due(perf, item->time);
}

static void perf_finish(void *writer, const struct ending *ending)
{
	struct perf *perf = writer;
	note_encode_end(&perf->recording, ending->outcome, ending->reason, &perf->record);
	write_record(perf);
	perf_file_finish(perf->context->file, &perf->recording);
}

static void perf_destroy(void *writer)
{
	struct perf *perf = writer;
	recording_deinit(&perf->recording);
	table_deinit(&perf->noted_modules);
	arena_deinit(&perf->frames);
	buffer_deinit(&perf->record);
	free(perf);
}

const struct format perf_format = {
	.name = "perf",
	.extension = ".data",
	.is_binary = true,
	.open = perf_open,
	.write = perf_write,
	.finish = perf_finish,
	.destroy = perf_destroy,
};

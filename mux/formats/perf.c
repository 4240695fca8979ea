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
	struct perf_file *file;
	struct table noted_modules; // Those whose build ids are in the recording, by their row.
	struct buffer chain, waker_chain, record;
	uint64_t round_time;
	size_t round_records;
};

static void *perf_open(const struct writer_context *context)
{
	struct perf *perf = xcalloc(1, sizeof(*perf));
	perf->context = context;
	recording_copy(&perf->recording, context->profile->recording);
	perf->recording.kind = STREAM_UNWOUND;
	perf->file = perf_file_begin(context->file, &perf->recording);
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

static struct chain rebuild_chain(struct perf *perf, uint32_t stack, struct buffer *entries)
{
	const struct tables *tables = &perf->context->profile->tables;
	entries->size = 0;
	int32_t context = 0;
	uint32_t last_mapping = 0;
	for (const struct node_row *node; stack && entries->size < RECORD_MAX_BYTES; stack = node->caller) {
		node = &tables->nodes.items[stack];
		const struct mapping_row *mapping = &tables->mappings.items[node->mapping];
		if (node->mapping != last_mapping)
			note_module(perf, mapping->module);
		last_mapping = node->mapping;
		if (mapping->context && mapping->context != context)
			buffer_append_u64(entries, (uint64_t)(int64_t)mapping->context);
		context = mapping->context;
		buffer_append_u64(entries, tables_chain_address(tables, node));
	}
	return (struct chain){ entries->bytes, entries->size / sizeof(uint64_t) };
}

static void write_record(struct perf *perf)
{
	perf_file_write(perf->file, perf->record.bytes, perf->record.size);
	perf->record.size = 0;
}

static void write_sample(struct perf *perf, struct sample sample)
{
	sample.chain = rebuild_chain(perf, sample.tail.stack, &perf->chain);
	sample.tail.stack = 0;
	if (sample.tail.flags & TAIL_OFF_CPU) {
		sample.waker_chain = rebuild_chain(perf, sample.off_cpu.waker_stack, &perf->waker_chain);
		sample.off_cpu.waker_stack = 0;
		sample.off_cpu.waker_depth = sample.waker_chain.depth;
	}
	sample_encode(&sample, sample.event->attr.sample_type, &perf->record);
	write_record(perf);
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

static void perf_write(void *writer, const struct profile_item *item)
{
	struct perf *perf = writer;
	if (item->kind == ITEM_RESTART)
		table_deinit(&perf->noted_modules);
	if (item->kind == ITEM_RESTART || item->kind == ITEM_DEFINITIONS ||
	    item->record.type == RECORD_FINISHED_ROUND)
		return;
	if (item->kind == ITEM_SAMPLE)
		write_sample(perf, item->sample.fields);
	else
		perf_file_write(perf->file, item->record.bytes, item->record.size);
	if (item->time)
		end_round_if_due(perf, item->time);
}

static void perf_close(void *writer, const struct ending *ending)
{
	struct perf *perf = writer;
	note_encode_end(&perf->recording, ending->outcome, *ending->reason ? ending->reason : NULL,
			&perf->record);
	write_record(perf);
	perf_file_finish(perf->file);
	recording_deinit(&perf->recording);
	table_deinit(&perf->noted_modules);
	buffer_deinit(&perf->chain);
	buffer_deinit(&perf->waker_chain);
	buffer_deinit(&perf->record);
	free(perf);
}

const struct format perf_format = { "perf", ".data", true, perf_open, perf_write, perf_close };

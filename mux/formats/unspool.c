// The .unspool format: the symbolized stream in checksummed zstd frames, each of whole records and of at
// most half a second of record time, so that a file cut anywhere is good up to its last whole frame.
//
// Definitions are not copied from the input. A frame starts with one record of the rows that its samples are
// the first to need, which compresses far better and does not depend on how the input was batched.
#include <errno.h>
#include <zstd.h>

#include "common/base/units.h"
#include "mux/formats/writer.h"

enum { COMPRESSION_LEVEL = 1, FRAME_BYTES = 1024 * 1024 };
#define FRAME_NS (500 * NS_PER_MS) // With the delay of the earlier stages, a killed run loses under a second.

struct unspool {
	const struct writer_context *context;
	ZSTD_CCtx *compressor;
	struct tables_mark sent;
	uint32_t highest_node; // That a sample has named.
	uint64_t frame_time;   // Of the frame's first timed record.
	struct buffer records, definitions, frame;
};

static const struct tables_mark blank_rows = { 1, 1, 1, 1, 1, 1 };

static void include_row(uint32_t *count, uint32_t row)
{
	*count = MAX(*count, row + 1);
}

// Extends the rows that were sent by those that the nodes up to the highest one refer to.
static struct tables_mark needed_rows(const struct tables *tables, const struct tables_mark *sent,
				      uint32_t highest_node)
{
	struct tables_mark needed = *sent;
	include_row(&needed.nodes, highest_node);
	for (uint32_t i = sent->nodes; i < needed.nodes; i++) {
		include_row(&needed.locations, tables->nodes.items[i].location);
		include_row(&needed.mappings, tables->nodes.items[i].mapping);
	}
	for (uint32_t i = sent->locations; i < needed.locations; i++) {
		const struct location_row *location = &tables->locations.items[i];
		include_row(&needed.lines, location->first_line + location->line_count - 1);
		include_row(&needed.modules, location->module);
		include_row(&needed.strings, location->problem);
	}
	for (uint32_t i = sent->lines; i < needed.lines; i++) {
		const struct line_row *line = &tables->lines.items[i];
		include_row(&needed.strings, MAX(line->name, MAX(line->linkage_name, line->file)));
	}
	for (uint32_t i = sent->mappings; i < needed.mappings; i++)
		include_row(&needed.modules, tables->mappings.items[i].module);
	for (uint32_t i = sent->modules; i < needed.modules; i++)
		include_row(&needed.strings, tables->modules.items[i].path);
	return needed;
}

// Each part ends a block, so that definitions and samples get entropy tables of their own.
static void compress_part(struct unspool *unspool, struct buffer *part, ZSTD_EndDirective directive)
{
	struct output_file *file = unspool->context->file;
	ZSTD_inBuffer in = { part->bytes, part->size };
	for (size_t left = 1; left && !file->write_errno;) {
		buffer_reserve(&unspool->frame, ZSTD_CStreamOutSize());
		ZSTD_outBuffer out = { unspool->frame.bytes, unspool->frame.capacity };
		left = ZSTD_compressStream2(unspool->compressor, &out, &in, directive);
		if (ZSTD_isError(left))
			file->write_errno = ENOMEM; // Nothing else can go wrong with these parameters.
		output_file_write(file, out.dst, out.pos);
	}
	part->size = 0;
}

static void end_frame(struct unspool *unspool)
{
	if (!unspool->records.size)
		return;
	const struct tables *tables = &unspool->context->profile->tables;
	struct tables_mark needed = needed_rows(tables, &unspool->sent, unspool->highest_node);
	tables_encode(tables, &unspool->sent, &needed, &unspool->definitions);
	unspool->sent = needed;
	ZSTD_CCtx_setPledgedSrcSize(unspool->compressor, unspool->definitions.size + unspool->records.size);
	if (unspool->definitions.size)
		compress_part(unspool, &unspool->definitions, ZSTD_e_flush);
	compress_part(unspool, &unspool->records, ZSTD_e_end);
	unspool->frame_time = 0;
}

static void *unspool_open(const struct writer_context *context)
{
	struct unspool *unspool = NEW(struct unspool, context, ZSTD_createCCtx(), blank_rows);
	if (!unspool->compressor) {
		context->file->write_errno = ENOMEM;
		return unspool;
	}
	ZSTD_CCtx_setParameter(unspool->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(unspool->compressor, ZSTD_c_checksumFlag, 1);
	recording_encode(context->profile->recording, &unspool->records);
	end_frame(unspool);
	return unspool;
}

static void unspool_write(void *writer, const struct item *item)
{
	struct unspool *unspool = writer;
	if (item->kind == ITEM_DEFINITIONS || item->kind == ITEM_ROUND || !unspool->compressor)
		return;
	if (unspool->frame_time && item->time > unspool->frame_time &&
	    item->time - unspool->frame_time >= FRAME_NS)
		end_frame(unspool);
	if (!unspool->frame_time)
		unspool->frame_time = item->time;
	item_encode(unspool->context->profile->recording, item, &unspool->records);
	if (item->kind == ITEM_SAMPLE)
		unspool->highest_node = MAX(unspool->highest_node, sample_highest_node(&item->sample));
	// A clock snapshot may be the last record for a second, so nothing is left waiting behind it.
	bool is_snapshot = item_is_note(item, UNSPOOL__NOTE__BODY_CLOCKS);
	if (is_snapshot || item->kind == ITEM_RESTART || unspool->records.size >= FRAME_BYTES)
		end_frame(unspool);
	if (item->kind == ITEM_RESTART) {
		unspool->sent = blank_rows;
		unspool->highest_node = 0;
	}
}

static void unspool_finish(void *writer, const struct ending *ending)
{
	struct unspool *unspool = writer;
	if (!unspool->compressor)
		return;
	end_frame(unspool);
	note_encode_end(unspool->context->profile->recording, ending->outcome, ending->reason,
			&unspool->records);
	end_frame(unspool);
}

static void unspool_destroy(void *writer)
{
	struct unspool *unspool = writer;
	ZSTD_freeCCtx(unspool->compressor);
	buffer_deinit(&unspool->records);
	buffer_deinit(&unspool->definitions);
	buffer_deinit(&unspool->frame);
	free(unspool);
}

const struct format unspool_format = {
	.name = "unspool",
	.extension = ".unspool",
	.is_binary = true,
	.open = unspool_open,
	.write = unspool_write,
	.finish = unspool_finish,
	.destroy = unspool_destroy,
};

// Any perf stream or file. Whatever can be read must be written as a stream that reads back whole.
#include "common/stream/reader.h"
#include "common/stream/tally.h"
#include "tests/fuzz/fuzz.h"

static void check_trimming(const struct recording *recording, const struct record *record)
{
	struct sample_layout layout;
	struct error err;
	REQUIRE(sample_scan(recording, record, &layout, &err));
	size_t size = sample_trimmed_size(&layout);
	SCOPED_FREE uint8_t *copy = xcalloc(size, 1);
	REQUIRE(size <= record->size && sample_copy_trimmed(&layout, copy) == size);
}

// Each record is copied to the heap, where ASan can see a read beyond it.
static bool copy_record(const struct recording *recording, const struct record *mapped, struct tally *tally,
			struct buffer *out, struct error *err)
{
	SCOPED_FREE uint8_t *bytes = xmemdup(mapped->bytes, mapped->size);
	struct record record = record_view(bytes, mapped->size);
	SCOPED(arena_deinit) struct arena arena = { 0 };
	struct item item;
	if (!item_decode(recording, &record, &arena, &item, err))
		return false;
	tally_add(tally, &item);
	size_t start = out->size;
	if (item.kind == ITEM_SAMPLE) {
		check_trimming(recording, &record);
		sample_encode(&item.sample, out);
		REQUIRE((out->size - start) % 8 == 0 && out->size - start <= RECORD_MAX_BYTES);
	} else if (item.kind != ITEM_DEFINITIONS && item.kind != ITEM_RESTART) {
		item_encode(recording, &item, out);
	}
	return true;
}

// Returns false if it is no stream.
static bool copy_stream(const void *bytes, size_t size, struct tally *tally, struct buffer *out)
{
	enum { MAX_OUTPUT_BYTES = 16 << 20 }; // A small input can inflate to much more.
	struct endpoint input = file_holding(bytes, size);
	struct error err;
	struct stream_reader *reader = stream_reader_open(&input, &err);
	if (!reader) {
		REQUIRE(err.message[0] && err.kind != ERROR_READER_GONE);
		return false;
	}
	const struct recording *recording = stream_reader_recording(reader);
	SCOPED(recording_deinit) struct recording unwound;
	recording_copy(&unwound, recording);
	unwound.kind = STREAM_UNWOUND;
	recording_encode(&unwound, out);
	recording_arch(recording);

	struct record record;
	while (out->size < MAX_OUTPUT_BYTES && stream_reader_next(reader, &record) == READ_RECORD)
		if (!copy_record(recording, &record, tally, out, &err))
			stream_reader_reject(reader, &err);
	note_encode_end(&unwound, UNSPOOL__END__OUTCOME__COMPLETE, NULL, out);
	stream_reader_close(reader);
	return out->size < MAX_OUTPUT_BYTES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_BUFFER struct buffer once = { 0 }, twice = { 0 };
	struct tally first = { 0 }, second = { 0 };
	if (copy_stream(data, size, &first, &once)) {
		REQUIRE(copy_stream(once.bytes, once.size, &second, &twice));
		REQUIRE(second.samples == first.samples);
	}
	return 0;
}

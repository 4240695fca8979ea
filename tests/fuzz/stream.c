// Any perf stream or file. Whatever can be read must be written as a stream that reads back whole.
#include "common/stream/reader.h"
#include "common/stream/tally.h"
#include "tests/fuzz/fuzz.h"

static void check_trimming(const struct sample *sample)
{
	size_t size = sample_trimmed_size(sample);
	SCOPED_FREE uint8_t *copy = xcalloc(size, 1);
	REQUIRE(size <= sample->record.size && sample_copy_trimmed(sample, copy) == size);
}

static bool copy_sample(const struct recording *recording, const struct record *record, struct tally *tally,
			struct buffer *out, struct error *err)
{
	struct sample sample;
	if (!sample_parse(recording, record, &sample, err))
		return false;
	tally_add_sample(tally, &sample);
	for (size_t i = 0; i < sample.counter_count; i++)
		REQUIRE(sample_counter(&sample, i).value_offset < sample.chain_offset);
	check_trimming(&sample);

	sample.has_tail = true;
	size_t start = out->size;
	sample_encode(&sample, sample.event->attr.sample_type, out);
	REQUIRE((out->size - start) % 8 == 0 && out->size - start <= RECORD_MAX_BYTES);
	return true;
}

// Each record is copied to the heap, where ASan can see a read beyond it.
static bool copy_record(const struct recording *recording, const struct record *mapped, struct tally *tally,
			struct buffer *out, struct error *err)
{
	SCOPED_FREE uint8_t *bytes = xmemdup(mapped->bytes, mapped->size);
	struct record record = record_view(bytes, mapped->size);
	if (record.type == PERF_RECORD_SAMPLE)
		return copy_sample(recording, &record, tally, out, err);
	struct sideband sideband;
	if (!sideband_parse(recording, &record, &sideband, err))
		return false;
	tally_add_sideband(tally, &sideband);
	if (record.type != RECORD_DEFINITIONS && record.type != RECORD_RESTART)
		buffer_append(out, record.bytes, record.size);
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

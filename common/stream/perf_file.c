#include "common/stream/perf_file.h"

#include "common/base/output_file.h"
#include "common/perf/features.h"
#include "common/stream/file_header.h"

struct perf_file {
	struct output_file *file;
	const struct recording *recording;
	struct file_header header;
};

static bool can_seek(const struct perf_file *writer)
{
	return writer->file->partial_path != NULL;
}

// The header, the ids and the attrs. A data size of 0 marks the file as unfinished for now.
static void encode_front(struct perf_file *writer, struct buffer *out)
{
	SCOPED_BUFFER struct buffer attrs = { 0 };
	buffer_extend(out, sizeof(writer->header));
	ARRAY_EACH (event, &writer->recording->events) {
		struct file_section ids = { out->size, event->ids.count * sizeof(uint64_t) };
		buffer_append(out, event->ids.items, ids.size);
		attr_encode(&event->attr, &attrs);
		buffer_append(&attrs, &ids, sizeof(ids));
	}
	writer->header = (struct file_header){
		.size = sizeof(writer->header),
		.attr_entry_size = WRITTEN_ATTR_BYTES + sizeof(struct file_section),
		.attrs = { out->size, attrs.size },
		.data = { out->size + attrs.size, 0 },
	};
	memcpy(writer->header.magic, STREAM_MAGIC, STREAM_MAGIC_BYTES);
	memcpy(out->bytes, &writer->header, sizeof(writer->header));
	buffer_append(out, attrs.bytes, attrs.size);
}

struct perf_file *perf_file_begin(struct output_file *file, const struct recording *recording)
{
	struct perf_file *writer = xmemdup(&(struct perf_file){ file, recording }, sizeof(*writer));
	SCOPED_BUFFER struct buffer front = { 0 };
	if (can_seek(writer)) {
		encode_front(writer, &front);
		preamble_encode_closing(recording, false, &front);
	} else {
		recording_encode(recording, &front);
	}
	output_file_write(file, front.bytes, front.size);
	return writer;
}

void perf_file_write(struct perf_file *writer, const void *records, size_t size)
{
	output_file_write(writer->file, records, size);
}

static void write_features(struct perf_file *writer)
{
	SCOPED_BUFFER struct buffer payloads = { 0 };
	struct file_section sections[FEATURE_LIMIT];
	size_t count = 0;
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURE_LIMIT; feature++) {
		size_t start = payloads.size;
		feature_encode(writer->recording, feature, &payloads);
		buffer_pad(&payloads, 8);
		if (payloads.size == start)
			continue;
		sections[count++] = (struct file_section){ start, payloads.size - start };
		writer->header.feature_bits[0] |= UINT64_C(1) << feature;
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset += writer->file->size + count * sizeof(sections[0]);
	output_file_write(writer->file, sections, count * sizeof(sections[0]));
	output_file_write(writer->file, payloads.bytes, payloads.size);
}

void perf_file_finish(struct perf_file *writer)
{
	if (can_seek(writer)) {
		writer->header.data.size = writer->file->size - writer->header.data.offset;
		write_features(writer);
		output_file_patch(writer->file, 0, &writer->header, sizeof(writer->header));
	}
	free(writer);
}

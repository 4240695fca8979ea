#include "common/stream/perf_file.h"

#include "common/base/output_file.h"
#include "common/perf/features.h"
#include "common/stream/file_header.h"

static bool can_seek(const struct output_file *file)
{
	return file->partial_path != NULL;
}

// The header, the ids and the attrs. A data size of 0 marks the file as unfinished for now.
static struct file_header encode_front(const struct recording *recording, struct buffer *out)
{
	SCOPED_BUFFER struct buffer attrs = { 0 };
	buffer_extend(out, sizeof(struct file_header));
	ARRAY_EACH (event, &recording->events) {
		struct file_section ids = { out->size, event->ids.count * sizeof(uint64_t) };
		buffer_append(out, event->ids.items, ids.size);
		attr_encode(&event->attr, &attrs);
		buffer_append(&attrs, &ids, sizeof(ids));
	}
	struct file_header header = {
		.size = sizeof(struct file_header),
		.attr_entry_size = WRITTEN_ATTR_BYTES + sizeof(struct file_section),
		.attrs = { out->size, attrs.size },
		.data = { out->size + attrs.size, 0 },
	};
	memcpy(header.magic, STREAM_MAGIC, STREAM_MAGIC_BYTES);
	memcpy(out->bytes, &header, sizeof(header));
	buffer_append(out, attrs.bytes, attrs.size);
	return header;
}

void perf_file_begin(struct output_file *file, const struct recording *recording)
{
	SCOPED_BUFFER struct buffer front = { 0 };
	if (can_seek(file)) {
		encode_front(recording, &front);
		preamble_encode_closing(recording, false, &front);
	} else {
		recording_encode(recording, &front);
	}
	output_file_write(file, front.bytes, front.size);
}

static void write_features(struct output_file *file, const struct recording *recording,
			   struct file_header *header)
{
	SCOPED_BUFFER struct buffer payloads = { 0 };
	struct file_section sections[FEATURE_LIMIT];
	size_t count = 0;
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURE_LIMIT; feature++) {
		size_t start = payloads.size;
		feature_encode(recording, feature, &payloads);
		buffer_pad(&payloads, 8);
		if (payloads.size == start)
			continue;
		sections[count++] = (struct file_section){ start, payloads.size - start };
		header->feature_bits[0] |= UINT64_C(1) << feature;
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset += file->size + count * sizeof(sections[0]);
	output_file_write(file, sections, count * sizeof(sections[0]));
	output_file_write(file, payloads.bytes, payloads.size);
}

void perf_file_finish(struct output_file *file, const struct recording *recording)
{
	if (!can_seek(file))
		return;
	SCOPED_BUFFER struct buffer front = { 0 };
	struct file_header header = encode_front(recording, &front);
	header.data.size = file->size - header.data.offset;
	write_features(file, recording, &header);
	output_file_patch(file, 0, &header, sizeof(header));
}

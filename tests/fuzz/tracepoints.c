// A stream's tracepoint formats, and the payloads that are printed by them.
#include "common/perf/tracepoints.h"

#include "common/stream/reader.h"
#include "tests/fuzz/fuzz.h"

// The library leaks a few bytes over some damaged formats.
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct endpoint input = file_holding(data, size);
	struct error err;
	struct stream_reader *reader = stream_reader_open(&input, &err);
	if (!reader)
		return 0;
	const struct recording *recording = stream_reader_recording(reader);
	struct tracepoints *tracepoints = tracepoints_create(recording);
	SCOPED_BUFFER struct buffer text = { 0 };
	for (struct item item; stream_reader_next_item(reader, &item) == READ_RECORD;) {
		if (item.kind != ITEM_SAMPLE)
			continue;
		const struct sample sample = item.sample;
		char name[16];
		struct tracepoint_field field = tracepoints_field(tracepoints, sample.event, "path");
		tracepoint_number(&sample, field);
		tracepoint_text(&sample, field, name, sizeof(name));
		text.size = 0;
		tracepoints_print(tracepoints, &sample, &text);
	}
	tracepoints_destroy(tracepoints);
	stream_reader_close(reader);
	return 0;
}

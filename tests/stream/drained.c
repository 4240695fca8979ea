#include "tests/stream/drained.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/base/files.h"

static bool is_in_region(const struct stream_reader *reader, const struct record *record)
{
	const struct region *regions;
	for (size_t i = stream_reader_regions(reader, &regions); i--;)
		if ((uintptr_t)record->bytes - (uintptr_t)regions[i].base < regions[i].size)
			return true;
	return false;
}

static bool count_record(struct drained *drained, const struct record *record, struct error *err)
{
	SCOPED(arena_deinit) struct arena arena = { 0 };
	struct item item;
	if (!item_decode(&drained->recording, record, &arena, &item, err))
		return false;
	tally_add(&drained->tally, &item);
	drained->record_count++;
	buffer_append(&drained->records, record->bytes, record->size);
	return true;
}

struct drained drain_endpoint(const struct endpoint *input)
{
	struct drained drained = { 0 };
	struct stream_reader *reader = stream_reader_open(input, &drained.err);
	if (!reader) {
		drained.status = error_exit_status(&drained.err);
		drained.message = text_of("%s", drained.err.message);
		return drained;
	}
	drained.is_open = true;
	recording_copy(&drained.recording, stream_reader_recording(reader));
	struct record record;
	for (enum read_result result; (result = stream_reader_next(reader, &record)) != READ_END;) {
		if (result == READ_WAIT)
			poll(&(struct pollfd){ .fd = stream_reader_fd(reader), .events = POLLIN }, 1, -1);
		else if (count_record(&drained, &record, &drained.err))
			drained.in_region_count += is_in_region(reader, &record);
		else
			stream_reader_reject(reader, &drained.err);
	}
	drained.skipped = stream_reader_skipped(reader);
	drained.ending = *stream_reader_ending(reader);
	struct error fault;
	drained.status = ending_is_complete(&drained.ending, &fault) ? EXIT_OK : error_exit_status(&fault);
	drained.message = text_of("%s", drained.ending.reason);
	stream_reader_close(reader);
	return drained;
}

struct drained drain(const char *name)
{
	cr_assert_eq(chdir(scratch_path("")), 0);
	return drain_endpoint(&(struct endpoint){ name, -1 });
}

struct drained drain_bytes(const void *bytes, size_t size)
{
	unlink(scratch_path(
		"in")); // Quicker than truncating it, which some file systems answer with a flush.
	scratch_write("in", bytes, size);
	return drain("in");
}

struct drained drain_piped(const char *name, size_t piece_size)
{
	size_t size;
	const char *bytes = scratch_read(name, &size);
	int ends[2];
	cr_assert_eq(pipe(ends), 0);
	pid_t writer = fork();
	if (!writer) {
		signal(SIGPIPE, SIG_IGN);
		close(ends[0]);
		for (size_t done = 0;
		     done < size && write_all(ends[1], bytes + done, MIN(piece_size, size - done));)
			done += piece_size;
		_exit(0);
	}
	close(ends[1]);
	cr_assert(writer > 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	if (ends[0] != STDIN_FILENO)
		close(ends[0]);
	struct drained drained = drain("-");
	close(STDIN_FILENO);
	waitpid(writer, NULL, 0);
	return drained;
}

void drained_deinit(struct drained *drained)
{
	recording_deinit(&drained->recording);
	buffer_deinit(&drained->records);
}

struct synth some_samples(enum stream_kind kind, size_t count)
{
	struct synth synth = synth_start(kind);
	synth_event(&synth, "cpu-clock", PERF_SAMPLE_CALLCHAIN);
	synth_event(&synth, "other", 0);
	synth_exec(&synth, 10, "app");
	for (size_t i = 0; i < count; i++) {
		struct chain chain = CHAIN(PERF_CONTEXT_USER, 0x1000 + i, hash_u64(i) >> 20, 0x3000, 0x4000);
		chain.depth -= i % 4;
		synth_sample(&synth, .event = i % 5 == 4, .pid = 10, .chain = chain);
	}
	return synth;
}

bool buffers_equal(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && (!a->size || !memcmp(a->bytes, b->bytes, a->size));
}

void append_record(struct buffer *out, uint32_t type, const void *fields, size_t size)
{
	struct perf_event_header header = { .type = type, .size = (uint16_t)(sizeof(header) + size) };
	buffer_append(out, &header, sizeof(header));
	buffer_append(out, fields, size);
}

void expect_whole(const struct drained *drained, const struct synth *synth)
{
	cr_expect_eq(drained->status, EXIT_OK, "%s", drained->message);
	cr_expect_eq(drained->recording.kind, synth->recording.kind);
	cr_expect(buffers_equal(&drained->records, &synth->records),
		  "%zu bytes of records came back from %zu", drained->records.size, synth->records.size);
}

// Every way in which a whole stream can arrive.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <zstd.h>

#include "common/base/files.h"
#include "common/base/units.h"
#include "common/cli/stage.h"
#include "common/ipc/queue.h"
#include "tests/stream/drained.h"

Test(reading, regular_files_are_read_in_place)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_UNWOUND, 30000);
	synth_save_pipe(&synth, "pipe");
	synth_save_file(&synth, "file");
	for (int is_file = 0; is_file < 2; is_file++) {
		SCOPED_DRAINED struct drained got = drain(is_file ? "file" : "pipe");
		expect_whole(&got, &synth);
		cr_expect_eq(got.in_region_count, 30001);
	}
}

Test(reading, both_formats_arrive_whole_through_pipes_and_compressors)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 8000);
	synth_save_pipe(&synth, "pipe");
	synth_save_file(&synth, "file");
	run_ok("for f in pipe file; do zstd -q $f; gzip -1k $f; gzip -k $f.zst; "
	       "(head -c 9001 $f | gzip -1; tail -c +9002 $f | gzip -1) >$f.parts.gz; "
	       "(head -c 9001 $f | zstd; tail -c +9002 $f | zstd) >$f.parts.zst; done");
	const char *const suffixes[] = { "", ".zst", ".gz", ".zst.gz", ".parts.gz", ".parts.zst" };
	for (size_t i = 0; i < 2 * COUNT_OF(suffixes); i++) {
		const char *name = text_of("%s%s", i % 2 ? "file" : "pipe", suffixes[i / 2]);
		SCOPED_DRAINED struct drained mapped = drain(name), piped = drain_piped(name, 4099);
		expect_whole(&mapped, &synth);
		expect_whole(&piped, &synth);
	}
}

Test(reading, a_record_is_delivered_as_soon_as_its_last_byte_has_come)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_RAW, 6);
	SCOPED_BUFFER struct buffer preamble = { 0 }, seen = { 0 };
	recording_encode(&synth.recording, &preamble);
	int ends[2];
	cr_assert(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	cr_assert(write_all(ends[1], preamble.bytes, preamble.size));
	struct error err;
	struct stream_reader *reader = stream_reader_open(&(struct endpoint){ "-", -1 }, &err);
	cr_assert_not_null(reader, "%s", err.message);
	for (size_t sent = 1; sent <= synth.records.size; sent++) {
		cr_assert(write_all(ends[1], synth.records.bytes + sent - 1, 1));
		struct record record;
		if (stream_reader_next(reader, &record) == READ_RECORD) {
			buffer_append(&seen, record.bytes, record.size);
			cr_assert_eq(seen.size, sent);
		}
	}
	cr_expect(buffers_equal(&seen, &synth.records));
	cr_expect_not(fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK);
	stream_reader_close(reader);
}

Test(reading, standard_input_is_read_from_its_position)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 5);
	synth_save_file(&synth, "file");
	run_ok("(echo ab; cat file) >shifted");
	SCOPED_FD int fd = open(scratch_path("shifted"), O_RDONLY);
	cr_assert(lseek(fd, 3, SEEK_SET) == 3 && dup2(fd, STDIN_FILENO) == STDIN_FILENO);
	SCOPED_DRAINED struct drained got = drain("-");
	expect_whole(&got, &synth);
}

static void append_with_payload(struct buffer *out, uint32_t type, size_t size)
{
	append_record(out, type, &(uint64_t){ size }, sizeof(uint64_t));
	for (size_t i = 0; i < size; i++)
		buffer_append_u8(out, (uint8_t)hash_u64(i));
}

static struct drained drain_through_queue(const struct synth *synth)
{
	SCOPED_BUFFER struct buffer stream = { 0 };
	synth_encode(synth, &stream);
	int ends[2];
	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	pid_t child = fork();
	if (!child) {
		close(ends[0]);
		struct error err;
		struct queue_writer *writer = queue_writer_open(ends[1], 2 * MIB, &err);
		if (writer && queue_write(writer, stream.bytes, stream.size))
			queue_writer_close(writer);
		_exit(0);
	}
	close(ends[1]);
	struct drained got = drain_endpoint(&(struct endpoint){ .queue_socket = ends[0] });
	waitpid(child, NULL, 0);
	return got;
}

Test(reading, a_queue_carries_records_larger_than_itself)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_SYMBOLIZED, 1000);
	append_with_payload(&synth.records, RECORD_DEFINITIONS, 3 * MIB + 1);
	synth_sample(&synth, .pid = 10);
	SCOPED_DRAINED struct drained got = drain_through_queue(&synth);
	expect_whole(&got, &synth);
	cr_expect_eq(got.in_region_count, 1002);
}

Test(reading, a_queue_that_closes_without_an_end_means_a_failed_stage)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_RAW, 3);
	synth.is_unended = true;
	SCOPED_DRAINED struct drained got = drain_through_queue(&synth);
	cr_expect(got.tally.samples == 3 && got.ending.outcome == UNSPOOL__END__OUTCOME__STAGE_FAILED);
}

Test(reading, the_end_note_decides_the_status)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_RAW, 1);
	synth.is_unended = true;
	note_encode_end(&synth.recording, UNSPOOL__END__OUTCOME__MEMORY_CAP, "out of room", &synth.records);
	synth_save_file(&synth, "in");
	SCOPED_DRAINED struct drained got = drain("in");
	cr_expect(got.status == EXIT_FAILED && got.record_count == 2);
	cr_expect_str_eq(got.message, "out of room");
}

Test(reading, unknown_records_are_skipped_and_counted_and_odd_ones_are_padded)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 1);
	SCOPED_BUFFER struct buffer expected = { 0 };
	append_with_payload(&synth.records, RECORD_AUXTRACE, 70000);
	buffer_append(&expected, synth.records.bytes, synth.records.size);
	const uint32_t unknown[] = { 23, 63, 84, 32769, RECORD_RESTART };
	for (size_t i = 0; i < COUNT_OF(unknown); i++)
		append_record(&synth.records, unknown[i], "abc", 3);
	append_record(&synth.records, RECORD_CPU_MAP, "ab", 2);
	append_record(&expected, RECORD_CPU_MAP, "ab\0\0\0\0\0", 8);
	buffer_append_text(&synth.records, "[ perf record: Woken up 1 times to write data ]\n");
	synth_save_pipe(&synth, "in");
	SCOPED_DRAINED struct drained got = drain_piped("in", 1000);
	cr_expect(got.status == EXIT_OK && got.skipped == COUNT_OF(unknown), "%s", got.message);
	cr_expect(buffers_equal(&got.records, &expected));
}

Test(reading, ordinary_records_of_a_preamble_come_first)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 2);
	SCOPED_BUFFER struct buffer stream = { 0 };
	recording_encode(&synth.recording, &stream);
	size_t comm_size = load_u16(synth.records.bytes + offsetof(struct perf_event_header, size));
	buffer_append(&stream, synth.records.bytes, comm_size);
	append_record(&stream, RECORD_FEATURE, "\3\0\0\0\0\0\0\0\5\0\0\0host", 17);
	buffer_append(&stream, synth.records.bytes + comm_size, synth.records.size - comm_size);
	SCOPED_DRAINED struct drained got = drain_bytes(stream.bytes, stream.size);
	expect_whole(&got, &synth);
	cr_expect_str_eq(recording_text(&got.recording, FEATURE_HOSTNAME), "host");
}

// As perf record -z: one frame that is never closed, flushed every `step` bytes, whatever lies there.
static void compress_records(const struct buffer *records, uint32_t type, size_t step, struct buffer *out)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	for (size_t done = 0; done < records->size; done += step) {
		static uint8_t fields[RECORD_MAX_BYTES];
		size_t start = type == RECORD_COMPRESSED2 ? sizeof(uint64_t) : 0;
		ZSTD_inBuffer in = { records->bytes + done, MIN(step, records->size - done), 0 };
		ZSTD_outBuffer packed = { fields + start, sizeof(fields) - 16, 0 };
		cr_assert_eq(ZSTD_compressStream2(zstd, &packed, &in, ZSTD_e_flush), 0);
		memcpy(fields, &(uint64_t){ packed.pos }, start);
		append_record(out, type, fields, start ? ALIGN_UP(start + packed.pos, 8) : packed.pos);
	}
	ZSTD_freeCCtx(zstd);
}

Test(reading, compressed_records_may_split_the_records_inside)
{
	SCOPED_SYNTH struct synth plain = some_samples(STREAM_FOREIGN, 4000);
	for (int i = 0; i < 4; i++) {
		SCOPED_SYNTH struct synth packed = some_samples(STREAM_FOREIGN, 0);
		packed.records.size = 0;
		compress_records(&plain.records, i % 2 ? RECORD_COMPRESSED : RECORD_COMPRESSED2,
				 i / 2 ? 300001 : 37, &packed.records);
		synth_save_file(&packed, "in");
		SCOPED_DRAINED struct drained got = drain("in");
		expect_whole(&got, &plain);
	}
}

// perf marks the head of a directory with a feature, which we never write.
static void save_directory_head(struct synth *synth, const char *name)
{
	recording_set_feature(&synth->recording, FEATURE_DIRECTORY, &(uint64_t){ 1 }, sizeof(uint64_t));
	synth_save_file(synth, name);
}

Test(reading, the_files_of_a_directory_are_interleaved_by_time)
{
	run_ok("mkdir dir");
	SCOPED_SYNTH struct synth all = some_samples(STREAM_FOREIGN, 0);
	save_directory_head(&all, "dir/data");
	struct buffer parts[3] = { 0 };
	for (size_t i = 0; i < 100; i++) {
		size_t start = all.records.size;
		synth_sample(&all, .pid = 10);
		buffer_append(&parts[hash_u64(i) % 3], all.records.bytes + start, all.records.size - start);
	}
	SCOPED_BUFFER struct buffer packed = { 0 };
	compress_records(&parts[2], RECORD_COMPRESSED, 100, &packed);
	marker_encode(RECORD_FINISHED_ROUND, &parts[0]);
	scratch_write("dir/data.0", parts[0].bytes, parts[0].size);
	scratch_write("dir/data.1", "", 0);
	scratch_write("dir/data.2", parts[1].bytes, parts[1].size);
	scratch_write("dir/data.10", packed.bytes, packed.size);
	SCOPED_DRAINED struct drained got = drain("dir"), by_head = drain("dir/data");
	expect_whole(&got, &all);
	expect_whole(&by_head, &all);

	scratch_write("dir/data.2", parts[1].bytes, parts[1].size - 1);
	SCOPED_DRAINED struct drained cut = drain("dir");
	cr_expect(cut.tally.samples == 99 && cut.status == EXIT_DAMAGED);
	expect_contains(cut.message, "dir/data.2 is cut short at byte");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		buffer_deinit(&parts[i]);
}

Test(reading, an_interrupt_ends_the_wait_for_a_preamble)
{
	int ends[2];
	cr_assert(!pipe(ends) && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	stage_interrupted = true;
	SCOPED_DRAINED struct drained got = drain("-");
	cr_expect_str_eq(got.message, "interrupted while waiting for standard input");
}

Test(reading, a_directory_of_more_files_than_the_limit_is_refused)
{
	SCOPED_SYNTH struct synth head = some_samples(STREAM_FOREIGN, 0);
	run_ok("mkdir many && touch many/data.{0..4096}");
	save_directory_head(&head, "many/data");
	SCOPED_DRAINED struct drained got = drain("many");
	expect_text(got.message, "many has more files than the limit of 4096");
}

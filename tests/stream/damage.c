// Input that is cut short, damaged, too large, or no recording at all.
#include <fcntl.h>
#include <stdio.h>
#include <zstd.h>

#include "common/perf/limits.h"
#include "common/stream/file_header.h"
#include "tests/stream/drained.h"

// How many bytes of whole records there are among the first `size`.
static size_t whole_bytes(const struct buffer *records, size_t size)
{
	size_t whole = 0;
	while (whole < records->size) {
		size_t next =
			whole + load_u16(records->bytes + whole + offsetof(struct perf_event_header, size));
		if (next > size)
			break;
		whole = next;
	}
	return whole;
}

static void expect_every_cut_to_yield_its_whole_records(const struct synth *synth, const char *name)
{
	size_t size;
	const char *bytes = scratch_read(name, &size);
	size_t start =
		(size_t)((char *)memmem(bytes, size, synth->records.bytes, synth->records.size) - bytes);
	for (size_t cut = 1; cut < size; cut++) {
		SCOPED_DRAINED struct drained got = drain_bytes(bytes, cut);
		size_t whole = cut < start ? 0 : whole_bytes(&synth->records, cut - start);
		if (got.status != EXIT_DAMAGED || got.records.size != whole ||
		    !strstr(got.message, "cut short at byte"))
			cr_assert_fail("cut at %zu: status %d, %zu bytes of %zu: %s", cut, got.status,
				       got.records.size, whole, got.message);
	}
}

Test(damage, a_file_cut_at_any_byte_yields_its_whole_records)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 4);
	synth_save_file(&synth, "whole");
	expect_every_cut_to_yield_its_whole_records(&synth, "whole");
}

Test(damage, a_stream_of_ours_cut_at_any_byte_is_never_taken_for_whole)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_UNWOUND, 4);
	synth_save_pipe(&synth, "whole");
	expect_every_cut_to_yield_its_whole_records(&synth, "whole");
}

static void append_frame(struct buffer *out, const void *bytes, size_t size)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	buffer_reserve(out, ZSTD_compressBound(size));
	out->size += ZSTD_compress2(zstd, out->bytes + out->size, ZSTD_compressBound(size), bytes, size);
	ZSTD_freeCCtx(zstd);
}

Test(damage, zstd_frames_cut_at_any_byte_yield_all_complete_frames)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_SYMBOLIZED, 10);
	SCOPED_BUFFER struct buffer plain = { 0 }, packed = { 0 };
	recording_encode(&synth.recording, &plain);
	size_t in_first_frame = whole_bytes(&synth.records, 500), split = plain.size + in_first_frame;
	plain.size = 0;
	synth_encode(&synth, &plain);
	append_frame(&packed, plain.bytes, split);
	size_t first_frame_end = packed.size;
	append_frame(&packed, plain.bytes + split, plain.size - split);
	for (size_t cut = 1; cut < packed.size; cut++) {
		SCOPED_DRAINED struct drained got = drain_bytes(packed.bytes, cut);
		if (got.status != EXIT_DAMAGED ||
		    (cut >= first_frame_end && got.records.size < in_first_frame))
			cr_assert_fail("cut at %zu: status %d, %zu bytes: %s", cut, got.status,
				       got.records.size, got.message);
	}
	packed.bytes[packed.size - 1] ^= 1;
	SCOPED_DRAINED struct drained got = drain_bytes(packed.bytes, packed.size);
	cr_expect(got.status == EXIT_DAMAGED && got.records.size == in_first_frame);
	expect_contains(got.message, "in is damaged (zstd: ");
}

// A file of three samples, to be tampered with.
struct sample_file {
	char *bytes;
	size_t size;
	struct file_header *header;
};

static struct sample_file sample_file(void)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 3);
	synth_save_file(&synth, "whole");
	struct sample_file file;
	file.bytes = (char *)scratch_read("whole", &file.size);
	file.header = (struct file_header *)file.bytes;
	return file;
}

Test(damage, an_unfinished_file_yields_its_samples_and_says_where_it_ends)
{
	struct sample_file file = sample_file();
	size_t end = file.header->data.offset + file.header->data.size;
	file.header->data.size = 0;
	SCOPED_DRAINED struct drained got = drain_bytes(file.bytes, end), piped = drain_piped("in", 100);
	cr_expect(got.tally.samples == 3 && got.status == EXIT_DAMAGED);
	cr_expect(piped.tally.samples == 3 && piped.status == EXIT_DAMAGED);
	cr_expect_str_eq(got.message, text_of("in was never finished and ends at byte %zu", end));
}

static void expect_damage_after_two_samples(const void *bytes, size_t size, const char *cause)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 2);
	SCOPED_BUFFER struct buffer stream = { 0 };
	synth_encode(&synth, &stream);
	size_t offset = stream.size;
	buffer_append(&stream, bytes, size);
	buffer_append(&stream, synth.records.bytes, synth.records.size);
	SCOPED_DRAINED struct drained got = drain_bytes(stream.bytes, stream.size);
	cr_expect(got.tally.samples == 2 && got.status == EXIT_DAMAGED);
	cr_expect_str_eq(got.message, text_of("in is damaged (%s) at byte %zu", cause, offset));
}

Test(damage, a_bad_record_ends_the_stream_and_gives_its_offset)
{
	const uint64_t sized = UINT64_C(16) << 48;
	expect_damage_after_two_samples((uint64_t[]){ 0 }, 8, "a record claims a size of 0 bytes");
	expect_damage_after_two_samples((uint64_t[]){ sized | PERF_RECORD_SAMPLE, 999 }, 16,
					"a sample belongs to no event of the recording");
	expect_damage_after_two_samples((uint64_t[]){ sized | PERF_RECORD_MMAP2, 0 }, 16,
					"a record of type 10 is too short at 16 bytes");
	expect_damage_after_two_samples((uint64_t[]){ sized | RECORD_COMPRESSED2, 1 }, 16,
					"a compressed record claims more than it holds");
	expect_damage_after_two_samples(
		(uint64_t[]){ sized | RECORD_AUXTRACE, UINT64_MAX - 15 }, 16,
		text_of("a record claims more than the limit of %s", format_size(MAX_PAYLOAD_BYTES).text));
}

Test(damage, a_second_stream_after_the_end_does_not_vanish_unnoticed)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_RAW, 2);
	synth_save_pipe(&synth, "one");
	run_ok("cat one one >two");
	SCOPED_DRAINED struct drained got = drain("two");
	cr_expect(got.tally.samples == 2 && got.status == EXIT_DAMAGED);
}

// The file is extended with a hole, so the section that it claims is really there.
static struct drained drain_with_section(struct sample_file file, size_t section_offset, uint64_t size)
{
	memcpy(file.bytes + section_offset, &(struct file_section){ file.size, size },
	       sizeof(struct file_section));
	scratch_write("in", file.bytes, file.size);
	cr_assert_eq(truncate(scratch_path("in"), (off_t)(file.size + size)), 0);
	return drain("in");
}

Test(damage, claims_beyond_the_limits_are_refused_before_they_are_read)
{
	struct sample_file file = sample_file();
	size_t first_feature = file.header->data.offset + file.header->data.size;
	size_t first_ids = file.header->attrs.offset + WRITTEN_ATTR_BYTES;
	SCOPED_DRAINED struct drained features =
		drain_with_section(file, first_feature, MAX_FEATURE_BYTES + 1);
	expect_contains(features.message, "feature sections are larger than the limit");
	SCOPED_DRAINED struct drained ids = drain_with_section(file, first_ids, 8 * MAX_EVENT_IDS + 8);
	expect_contains(ids.message, "more event ids than the limit of 2,097,152");
	SCOPED_DRAINED struct drained attrs =
		drain_with_section(file, offsetof(struct file_header, attrs), GIB);
	expect_contains(attrs.message, "more events than the limit of 4096");

	file.header->data.size = MAX_SPOOL_BYTES;
	scratch_write("in", file.bytes, file.size);
	SCOPED_DRAINED struct drained spooled = drain_piped("in", 1000);
	expect_contains(spooled.message, "save it uncompressed first");

	run_ok("cat whole | zstd -q --long=28 >wide.zst");
	SCOPED_DRAINED struct drained wide = drain("wide.zst");
	expect_contains(wide.message, "needs a zstd window above the limit");
}

Test(damage, an_attr_beyond_the_limit_is_refused)
{
	struct sample_file file = sample_file();
	file.header->attr_entry_size = MAX_ATTR_BYTES + 8 + sizeof(struct file_section);
	SCOPED_DRAINED struct drained got =
		drain_with_section(file, offsetof(struct file_header, attrs), file.header->attr_entry_size);
	cr_expect_eq(got.status, EXIT_DAMAGED);
	expect_contains(got.message, "4096");
}

Test(damage, build_ids_beyond_the_limit_are_refused)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 1);
	for (size_t i = 0; i <= MAX_BUILD_IDS; i++) {
		char path[16];
		snprintf(path, sizeof(path), "/%zu", i);
		recording_add_build_id(&synth.recording, path, &(struct build_id){ .size = 20 }, false);
	}
	synth_save_file(&synth, "in");
	SCOPED_DRAINED struct drained got = drain("in");
	expect_contains(got.message, "more build ids than the limit of 262,144");
}

Test(damage, a_compressed_record_may_not_expand_without_end)
{
	SCOPED_BUFFER struct buffer plain = { 0 }, frame = { 0 }, frames = { 0 };
	memset(buffer_extend(&plain, 8 * MIB), 0x80, 8 * MIB); // Records of an unknown type.
	append_frame(&frame, plain.bytes, plain.size);
	for (size_t size = 0; size <= MAX_INFLATED_RECORD_BYTES; size += plain.size)
		buffer_append(&frames, frame.bytes, frame.size);
	SCOPED_BUFFER struct buffer record = { 0 };
	append_record(&record, RECORD_COMPRESSED, frames.bytes, frames.size);
	expect_damage_after_two_samples(record.bytes, record.size,
					"a compressed record expands beyond the limit of 1.0 GB");
}

Test(damage, what_is_no_recording_is_refused_by_name)
{
	run_ok("printf 2ELIFREP%%0100d 0 >big; printf PERFFILE%%0100d 0 >old; echo hello >text; gzip -k text; "
	       ": >empty; mkdir folder; cp /bin/sh program");
	const char *const cases[][2] = {
		{ "big", "big is a big-endian perf.data file, which unspool cannot read" },
		{ "old", "old is a version 1 perf.data file, which unspool cannot read" },
		{ "text", "text is not a perf.data or .unspool recording" },
		{ "text.gz", "text.gz is not a perf.data or .unspool recording" },
		{ "program", "program is an ELF file, not a recording" },
		{ "empty", "empty is empty" },
		{ "folder", "folder is a directory, but not one that perf record --threads made" },
		{ "absent", "cannot read absent: No such file or directory" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_DRAINED struct drained got = drain(cases[i][0]);
		cr_expect(!got.is_open && got.status == EXIT_FAILED);
		cr_expect_str_eq(got.message, cases[i][1]);
	}
}

Test(damage, a_terminal_is_refused_with_a_hint)
{
	SCOPED_FD int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	if (terminal < 0)
		skip_test("there are no pseudo-terminals here");
	cr_assert_eq(dup2(terminal, STDIN_FILENO), STDIN_FILENO);
	SCOPED_DRAINED struct drained got = drain("-");
	cr_expect_eq(got.status, EXIT_MISUSE);
	cr_expect_str_eq(got.message, "standard input is a terminal: use -i FILE, or pipe a recording in");
}

Test(damage, events_that_cannot_be_told_apart_are_refused)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 4);
	synth.recording.events.items[1].attr.sample_type ^= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID;
	synth_save_pipe(&synth, "in");
	SCOPED_DRAINED struct drained got = drain("in");
	cr_expect(!got.is_open && got.status == EXIT_DAMAGED);
	expect_contains(got.message, "keep their ids in different places");
}

Test(damage, a_sample_with_two_ids_stays_with_the_event_that_the_first_names)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	synth_event(&synth, "first", PERF_SAMPLE_ID);
	synth_event(&synth, "second", PERF_SAMPLE_ID);
	synth_sample(&synth, .event = 1, .pid = 1);
	synth.records.bytes[5 * sizeof(uint64_t)] = 7; // After the header, IDENTIFIER, IP, TID and TIME.
	struct record record = record_view(synth.records.bytes, synth.records.size);
	cr_expect_eq(decoded(&synth.recording, record).sample.opaque.id, 101);
}

#include "symbolize/head/head.h"

#include <errno.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "symbolize/head/symbolizer.h"

static const struct ending interrupted = { UNSPOOL__END__OUTCOME__STAGE_FAILED, "interrupted" };

struct symbolize_head {
	struct stream_writer writer;
	struct stream_reader *reader;
	const struct recording *recording;
	uint64_t samples;
};

static void head_deinit(struct symbolize_head *head)
{
	stream_reader_close(head->reader);
	stream_writer_deinit(&head->writer);
}

// The output comes first: opening the input tells the stage before us that all later ones are ready.
static bool head_open(struct symbolize_head *head, const struct stage_options *stage, struct error *err)
{
	if (!stream_writer_open(&head->writer, &stage->output, err) ||
	    !(head->reader = stream_reader_open(&stage->input, err)))
		return false;
	head->recording = stream_reader_recording(head->reader);
	if (head->recording->kind != STREAM_UNWOUND && head->recording->kind != STREAM_SYMBOLIZED)
		return fail_misuse(err, "%s has not been unwound; pass it through unspool-unwind first",
				   stream_reader_name(head->reader));
	return true;
}

// If the output fails, these two end early, and closing it tells why.
static struct ending symbolize_stream(struct symbolize_head *head, const struct pool_options *pool,
				      char **argv)
{
	SCOPED(symbolizer_deinit) struct symbolizer symbolizer;
	symbolizer_init(&symbolizer, head->recording, pool, argv, &head->writer);
	enum read_result result = READ_WAIT;
	while (result != READ_END && !segments_must_stop(&symbolizer.segments)) {
		struct item item;
		result = stream_reader_next_item(head->reader, &item);
		if (result == READ_WAIT)
			segments_wait(&symbolizer.segments, stream_reader_fd(head->reader));
		if (result != READ_RECORD)
			continue;
		head->samples += item.kind == ITEM_SAMPLE;
		symbolizer_take(&symbolizer, &item);
	}
	const struct ending *failure = symbolizer_finish(&symbolizer);
	if (failure)
		return *failure;
	return result == READ_END && !stage_interrupted ? *stream_reader_ending(head->reader) : interrupted;
}

static struct ending copy_stream(struct symbolize_head *head)
{
	while (!stage_interrupted && !head->writer.reader_has_gone && !head->writer.file.write_errno) {
		struct record record;
		struct error reported_on_commit;
		enum read_result result = stream_reader_next(head->reader, &record);
		if (result == READ_END)
			return *stream_reader_ending(head->reader);
		if (result == READ_RECORD) {
			head->samples += record.type == PERF_RECORD_SAMPLE;
			stream_writer_write(&head->writer, record.bytes, record.size);
		} else if (stream_writer_flush(&head->writer, &reported_on_commit)) {
			struct pollfd ends[] = { { stream_writer_fd(&head->writer), 0 },
						 { stream_reader_fd(head->reader), POLLIN } };
			if (poll(ends, COUNT_OF(ends), -1) > 0 && ends[0].revents)
				break;
		}
	}
	return interrupted;
}

static bool close_output(struct symbolize_head *head, const struct ending *ending, struct error *err)
{
	SCOPED_BUFFER struct buffer encoded = { 0 };
	stream_reader_encode_end(head->reader, ending, &encoded);
	run_stats_post(true);
	stream_writer_write(&head->writer, encoded.bytes, encoded.size);
	if (ending_spares_older_files(ending, head->samples) && !head->writer.queue)
		return output_file_salvage(&head->writer.file, err);
	return stream_writer_commit(&head->writer, err);
}

// Each new worker reads the file again, so a pipe will not do.
static void check_kallsyms(const char *path)
{
	SCOPED_FD int fd = open_regular(path);
	if (fd < 0)
		log_warning("--kallsyms: cannot use %s, so kernel frames get no names: %s", path,
			    open_regular_cause(errno));
}

int symbolize_head_main(const struct stage_options *stage, const struct pool_options *pool, char **argv)
{
	SCOPED(head_deinit) struct symbolize_head head = { 0 };
	struct error err;
	if (!head_open(&head, stage, &err))
		return error_report(&err);
	struct recording symbolized = *head.recording; // Shares its contents.
	symbolized.kind = STREAM_SYMBOLIZED;
	stream_writer_begin(&head.writer, &symbolized);
	bool is_named = head.recording->kind == STREAM_SYMBOLIZED;
	if (is_named && (pool->no_inline || pool->search.kallsyms || pool->search.symfs))
		log_warning(
			"the input has its names already, so --no-inline, --kallsyms and --symfs change nothing");
	else if (pool->search.kallsyms)
		check_kallsyms(pool->search.kallsyms);
	const struct ending ending = is_named ? copy_stream(&head) : symbolize_stream(&head, pool, argv);
	if (!close_output(&head, &ending, &err))
		return error_report(&err);
	if (ending_is_complete(&ending, &err))
		return EXIT_OK;
	return stage_is_driven(stage) ? error_exit_status(&err) : error_report(&err);
}

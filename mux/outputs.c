#include "mux/outputs.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "mux/formats/formats.h"

static bool check_paths(const struct output_options *options, const text_list *paths, struct error *err)
{
	if (!options->rotate_ns && (options->keep || (options->on_rotate && !options->last_ns)))
		return fail_misuse(err, "%s needs --rotate", options->keep ? "--keep" : "--on-rotate");
	if (!!options->rotate_ns + !!options->last_ns + !!options->diff.count > 1)
		return fail_misuse(err, "give only one of --rotate, --last and --diff");
	if (options->on_rotate && !options->on_rotate[strspn(options->on_rotate, " \t\n")])
		return fail_misuse(err, "the --on-rotate command is empty");
	size_t standard_count = 0;
	ARRAY_EACH (path, paths) {
		bool is_standard = !strcmp(*path, "-");
		struct stat status;
		if (output_period_ns(options) && (is_standard || path_names_a_descriptor(*path) ||
						  (!stat(*path, &status) && !S_ISREG(status.st_mode))))
			return fail_misuse(
				err,
				"cannot rotate %s: give a file name, such as -o cpu-%%F-%%H%%M%%S.unspool",
				is_standard ? "standard output" : *path);
		standard_count += is_standard;
	}
	return standard_count <= 1 || fail_misuse(err, "only one output can go to standard output");
}

bool outputs_reopen(struct outputs *outputs, uint64_t start_realtime, struct error *err)
{
	ARRAY_EACH (output, &outputs->list) {
		SCOPED_FREE char *path = output_period_ns(outputs->options)
						 ? series_next_name(&output->series, start_realtime)
						 : xstrdup(output->series.pattern);
		if (!output_file_open(&output->file, path, output->format->is_binary, 0666, err))
			return false;
	}
	return true;
}

bool outputs_open(struct outputs *outputs, const struct output_options *options, struct error *err)
{
	*outputs = (struct outputs){ options, .hooks.command = options->on_rotate };
	text_list paths = options->paths;
	const char *standard_output = "-";
	if (!paths.count)
		paths = (text_list){ &standard_output, 1 };
	SCOPED_FREE const struct format **formats = xcalloc(paths.count, sizeof(*formats));
	if (!check_paths(options, &paths, err) || !formats_choose(&paths, options->format, formats, err))
		return false;
	for (size_t i = 0; i < paths.count; i++)
		if (options->diff.count && !formats[i]->write_old)
			return fail_misuse(
				err,
				"--diff needs an html output, not %s; unspool report --diff prints a table",
				formats[i]->name);
	for (size_t i = 0; i < paths.count; i++)
		ARRAY_PUSH(&outputs->list,
			   { formats[i], { paths.items[i], formats[i]->extension }, { .fd = -1 } });
	return outputs_reopen(outputs, clock_ns(CLOCK_REALTIME), err);
}

static void destroy_writer(struct output *output)
{
	if (output->writer)
		output->format->destroy(output->writer);
	output->writer = NULL;
}

// For an output that is no longer wanted. What its writer holds is never written.
static void abandon(struct output *output)
{
	destroy_writer(output);
	output_file_deinit(&output->file);
}

void outputs_deinit(struct outputs *outputs)
{
	ARRAY_EACH (output, &outputs->list) {
		abandon(output);
		series_deinit(&output->series);
	}
	ARRAY_DEINIT(&outputs->list);
	hooks_deinit(&outputs->hooks);
	buffer_deinit(&outputs->finished_names);
}

void outputs_begin(struct outputs *outputs, const struct writer_context *context)
{
	ARRAY_EACH (output, &outputs->list) {
		output->context = *context;
		output->context.file = &output->file;
		output->writer = output->format->open(&output->context);
	}
}

void outputs_write(struct outputs *outputs, const struct item *item)
{
	ARRAY_EACH (output, &outputs->list)
		if (output->writer)
			output->format->write(output->writer, item);
}

bool outputs_flush(struct outputs *outputs, struct error *err)
{
	ARRAY_EACH (output, &outputs->list) {
		struct error cause;
		if (!output->writer || output_file_flush(&output->file, &cause))
			continue;
		if (cause.kind != ERROR_READER_GONE) {
			*err = cause;
			return false;
		}
		abandon(output);
		outputs->has_lost_a_reader = true;
	}
	return true;
}

bool outputs_are_wanted(const struct outputs *outputs)
{
	ARRAY_EACH (output, &outputs->list)
		if (output->writer)
			return true;
	return false;
}

bool outputs_may_reach_a_terminal(const struct outputs *outputs)
{
	ARRAY_EACH (output, &outputs->list) {
		struct stat status;
		if (isatty(output->file.fd) || (!fstat(output->file.fd, &status) && S_ISFIFO(status.st_mode)))
			return true;
	}
	return false;
}

void outputs_wait(struct outputs *outputs, int input_fd, int timeout_ms)
{
	size_t count = outputs->list.count;
	SCOPED_FREE struct pollfd *watched = xcalloc(count + 1, sizeof(*watched));
	for (size_t i = 0; i < count; i++)
		watched[i].fd = outputs->list.items[i].file.fd;
	watched[count] = (struct pollfd){ input_fd, POLLIN };
	poll(watched, count + 1, timeout_ms);
	for (size_t i = 0; i < count; i++)
		if (watched[i].revents & (POLLERR | POLLHUP))
			outputs->list.items[i].file.write_errno = EPIPE;
}

// The first file is created before the recording's time is known, so its name may need correcting.
static void correct_name(struct output *output, uint64_t start_realtime)
{
	if (series_name_suits(&output->series, start_realtime))
		return;
	free(output->file.path);
	free(output->file.final_path);
	output->file.path = series_next_name(&output->series, start_realtime);
	output->file.final_path = xstrdup(output->file.path);
}

static void note_finished(struct outputs *outputs, struct output *output)
{
	const struct output_file *file = &output->file;
	if (!file->partial_path)
		return;
	bool is_set_aside = access(file->partial_path, F_OK) == 0;
	struct buffer *names = &outputs->finished_names;
	buffer_printf(names, "%s%s (%s)", names->size ? ", " : "",
		      is_set_aside ? file->partial_path : file->path, format_size(file->size).text);
	outputs->finished_count++;
	if (outputs->options->keep)
		series_add_finished(&output->series, file->path);
	hooks_run(&outputs->hooks, file->path);
}

static bool end_output(struct outputs *outputs, struct output *output, const struct closing *closing,
		       struct error *err)
{
	if (output->format->finish && !output->file.write_errno)
		output->format->finish(output->writer, closing->ending);
	destroy_writer(output);
	if (output_period_ns(outputs->options) && !outputs->has_ended_before)
		correct_name(output, closing->start_realtime);
	bool is_written = closing->spares_older_files ? output_file_salvage(&output->file, err)
						      : output_file_commit(&output->file, err);
	if (is_written)
		note_finished(outputs, output);
	else
		outputs->has_lost_a_reader |= err->kind == ERROR_READER_GONE;
	output_file_deinit(&output->file);
	return is_written || err->kind == ERROR_READER_GONE;
}

static void prune(struct outputs *outputs)
{
	ARRAY_EACH (output, &outputs->list)
		series_prune(&output->series, outputs->options->keep, &outputs->hooks);
}

bool outputs_end(struct outputs *outputs, const struct closing *closing, struct error *err)
{
	if (outputs_are_wanted(outputs))
		outputs->finished_names.size = 0;
	bool has_failed = false;
	ARRAY_EACH (output, &outputs->list) {
		struct error cause;
		if (!output->writer || end_output(outputs, output, closing, &cause) || has_failed)
			continue;
		*err = cause;
		has_failed = true;
	}
	outputs->has_ended_before = true;
	prune(outputs);
	return !has_failed;
}

void outputs_tend(struct outputs *outputs)
{
	if (hooks_poll(&outputs->hooks))
		prune(outputs);
}

void outputs_settle(struct outputs *outputs, uint64_t patience_ns)
{
	hooks_finish(&outputs->hooks, patience_ns);
	prune(outputs);
}

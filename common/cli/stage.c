#include "common/cli/stage.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/base/units.h"

static bool parse_descriptor(void *fd, const char *text, struct error *err)
{
	uint64_t number;
	if (!parse_count(text, &number) || number > INT_MAX)
		return fail_misuse(err, "'%s' is not a descriptor", text);
	*(int *)fd = (int)number;
	return true;
}

static void warn_of_unread_input(const char *path)
{
	log_warning(
		"a stage reads only the last input that is named, so not %s; unspool convert and report merge several",
		path);
}

static bool parse_input(void *values, const char *text, struct error *err)
{
	(void)err;
	struct endpoint *input = &((struct stage_options *)values)->input;
	if (strcmp(input->path, "-") != 0)
		warn_of_unread_input(input->path);
	input->path = text;
	return true;
}

#define FIELD(name) offsetof(struct stage_options, name)

static const struct option_spec input_spec = { 'i',           "input",
					       "FILE",        "read this instead of standard input",
					       OPTION_CUSTOM, .parse = parse_input };
static const struct option_spec output_spec = { 'o',         "output",
						"FILE",      "write this instead of standard output",
						OPTION_TEXT, FIELD(output.path) };
static const struct option_spec link_specs[] = {
	{ 0, "queue-in", "FD", NULL, OPTION_CUSTOM, FIELD(input.queue_socket), .parse = parse_descriptor },
	{ 0, "old-queue-in", "FD", NULL, OPTION_CUSTOM, FIELD(old_input.queue_socket),
	  .parse = parse_descriptor },
	{ 0, "queue-out", "FD", NULL, OPTION_CUSTOM, FIELD(output.queue_socket), .parse = parse_descriptor },
	{ 0, "run-stats", "FD", NULL, OPTION_CUSTOM, FIELD(run_stats_fd), .parse = parse_descriptor },
	{ 0, "selected-event", "NAME", NULL, OPTION_TEXT, FIELD(selected_event) },
	{ 0, "weight-field", "FIELD", NULL, OPTION_TEXT, FIELD(weight_field) },
};

const struct option_group stage_input_options = { "Stream options", &input_spec, 1 };
const struct option_group stage_output_options = { "Stream options", &output_spec, 1 };
const struct option_group stage_link_options = { "Stream options", link_specs, COUNT_OF(link_specs) };

void stage_name_old_input(struct stage_options *options, const text_list *paths)
{
	bool are_merged = options->old_input.queue_socket >= 0;
	size_t chosen = are_merged || !paths->count ? 0 : paths->count - 1;
	for (size_t i = 0; i < chosen; i++)
		warn_of_unread_input(paths->items[i]);
	options->old_input.path = paths->count ? paths->items[chosen] : NULL;
}

bool stage_begin(const struct stage_options *options, enum stage stage, struct error *err)
{
	reserve_standard_descriptors();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	const int inherited[] = { options->input.queue_socket, options->output.queue_socket,
				  options->old_input.queue_socket, options->run_stats_fd };
	for (size_t i = 0; i < COUNT_OF(inherited); i++)
		if (inherited[i] >= 0 && fcntl(inherited[i], F_SETFD, FD_CLOEXEC) < 0)
			return fail_misuse(err, "descriptor %d is not open", inherited[i]);
	return output_spares_input(options->output.path, options->input.path, err) &&
	       run_stats_join(options->run_stats_fd, stage, err);
}

static bool is_file(const char *path, const struct stat *file)
{
	struct stat status;
	return stat(path, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

bool output_spares_input(const char *output_path, const char *input_path, struct error *err)
{
	struct stat input;
	if (!strcmp(output_path, "-") || !input_stat(input_path, &input))
		return true;
	if (S_ISDIR(input.st_mode)) {
		SCOPED_FREE char *folder =
			xasprintf("%.*s.", (int)(base_name(output_path) - output_path), output_path);
		return !is_file(folder, &input) || !starts_with(base_name(output_path), "data") ||
		       fail_misuse(err, "%s would be part of the input; write to another file", output_path);
	}
	if (!S_ISREG(input.st_mode))
		return true;
	static const char *const suffixes[] = { PARTIAL_SUFFIX, PARTIAL_SUFFIX LEFTOVER_SUFFIX };
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		SCOPED_FREE char *path = xasprintf("%s%s", output_path, suffixes[i]);
		if (is_file(path, &input))
			return fail_misuse(
				err, "%s is written by way of %s, which is the input; write to another file",
				output_path, path);
	}
	return !is_file(output_path, &input) ||
	       fail_misuse(err, "%s is the input; write to another file", output_path);
}

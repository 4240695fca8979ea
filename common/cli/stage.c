#include "common/cli/stage.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/units.h"

volatile sig_atomic_t stage_interrupted;
static volatile sig_atomic_t interrupts_to_outlast;

static bool parse_descriptor(const char *text, int *fd, struct error *err)
{
	uint64_t number;
	if (!parse_count(text, &number) || number > INT_MAX)
		return fail_misuse(err, "'%s' is not a descriptor", text);
	*fd = (int)number;
	return true;
}

static bool parse_queue_in(void *values, const char *text, struct error *err)
{
	return parse_descriptor(text, &((struct stage_options *)values)->input.queue_socket, err);
}

static bool parse_queue_out(void *values, const char *text, struct error *err)
{
	return parse_descriptor(text, &((struct stage_options *)values)->output.queue_socket, err);
}

static bool parse_board(void *values, const char *text, struct error *err)
{
	return parse_descriptor(text, &((struct stage_options *)values)->board_fd, err);
}

static const struct option_spec input_spec = { 'i',         "input",
					       "FILE",      "read this instead of standard input",
					       OPTION_TEXT, offsetof(struct stage_options, input.path) };
static const struct option_spec output_spec = { 'o',         "output",
						"FILE",      "write this instead of standard output",
						OPTION_TEXT, offsetof(struct stage_options, output.path) };
static const struct option_spec link_specs[] = {
	{ 0, "queue-in", "FD", NULL, OPTION_CUSTOM, .parse = parse_queue_in },
	{ 0, "queue-out", "FD", NULL, OPTION_CUSTOM, .parse = parse_queue_out },
	{ 0, "board", "FD", NULL, OPTION_CUSTOM, .parse = parse_board },
};

const struct option_group stage_input_options = { "Stream options", &input_spec, 1 };
const struct option_group stage_output_options = { "Stream options", &output_spec, 1 };
const struct option_group stage_link_options = { "Stream options", link_specs, COUNT_OF(link_specs) };

bool stage_begin(const struct stage_options *options, enum stage stage, struct error *err)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	const int inherited[] = { options->input.queue_socket, options->output.queue_socket,
				  options->board_fd };
	for (size_t i = 0; i < COUNT_OF(inherited); i++)
		if (inherited[i] >= 0 && fcntl(inherited[i], F_SETFD, FD_CLOEXEC) < 0)
			return fail_misuse(err, "descriptor %d is not open", inherited[i]);
	return board_join(options->board_fd, stage, err);
}

static void on_interrupt(int number)
{
	(void)number;
	if (interrupts_to_outlast)
		interrupts_to_outlast--;
	else
		stage_interrupted = 1;
}

static bool has_a_producer(const struct endpoint *input)
{
	struct stat status;
	if (input->queue_socket >= 0)
		return true;
	if ((strcmp(input->path, "-") ? stat(input->path, &status) : fstat(STDIN_FILENO, &status)) < 0)
		return false;
	return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

void stage_handle_interrupts(const struct stage_options *options)
{
	interrupts_to_outlast = has_a_producer(&options->input);
	struct sigaction action = { .sa_handler = on_interrupt }, before;
	sigfillset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN) // Respect nohup.
		sigaction(SIGHUP, &action, NULL);
}

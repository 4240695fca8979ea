// unspool-capture: opens events, drains their rings, and writes the raw stream.
#include <sys/resource.h>

#include "capture/list.h"
#include "capture/planning.h"
#include "capture/probes/define.h"
#include "capture/recorder.h"
#include "capture/signals.h"
#include "common/base/files.h"
#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/cli/perf_spellings.h"
#include "common/cli/pool_options.h"
#include "common/cli/stage.h"
#include "common/profile/weight_fields.h"

struct capture {
	char **argv;
	struct capture_options options;
	struct limits limits;
	struct stage_options stage;
	text_list operands;
	const char *list_pattern;
	struct event_catalog catalog;
	struct plan plan;
	struct nonblocking_writer *writer;
	struct command command;
	struct control control;
	struct target target;
	struct session session;
};

static const struct option_spec list_spec = { 0,           "list",
					      "PATTERN",   "record nothing, and do as unspool list does",
					      OPTION_TEXT, offsetof(struct capture, list_pattern) };
static const struct option_group list_options = { "Listing", &list_spec, 1 };

static bool parse_arguments(struct capture *capture, struct error *err)
{
	const struct option_binding bindings[] = {
		{ &capture_options, &capture->options },  { &perf_spellings },
		{ &limit_options, &capture->limits },     { &stage_output_options, &capture->stage },
		{ &stage_link_options, &capture->stage }, { &list_options, capture },
	};
	const struct command_spec spec = {
		.name = "unspool-capture",
		.synopsis = "[OPTION...] [-- COMMAND...]",
		.summary =
			"Samples a command, running processes or the whole system, and writes a raw perf stream "
			"with stack dumps. It is the first stage of unspool record.",
		.examples =
			"unspool-capture -- ./app | unspool-unwind | unspool-symbolize | unspool-mux -o app.html\n"
			"unspool-capture -a --duration 10s | (trap '' INT; zstd) > raw.zst\n"
			"unspool-capture --call-graph fp --no-defer -- ./app | perf script -i -\n",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.operands_are_command = true,
	};
	if (!options_parse(&spec, capture->argv, &capture->operands, err))
		return false;
	return capture->list_pattern || capture->operands.count ||
	       capture_options_have_target(&capture->options) ||
	       fail_misuse(
		       err,
		       "nothing to record: give a command after --, or -p PID, --name NAME, -a or --config FILE");
}

static bool writes_standard_output(const struct endpoint *output)
{
	return output->queue_socket < 0 && path_is_standard_output(output->path);
}

static void raise_limits(void)
{
	raise_descriptor_limit();
	struct rlimit locked;
	if (getrlimit(RLIMIT_MEMLOCK, &locked) == 0) {
		locked.rlim_cur = locked.rlim_max;
		setrlimit(RLIMIT_MEMLOCK, &locked);
	}
}

static bool is_link_option(const char *argument)
{
	for (size_t i = 0; i < stage_link_options.count; i++) {
		SCOPED_FREE char *prefix = xasprintf("--%s=", stage_link_options.specs[i].name);
		if (starts_with(argument, prefix))
			return true;
	}
	return false;
}

// Under the driver, it is the part of the user's command that says what to record.
static void describe_command_line(struct capture *capture)
{
	struct recording *recording = &capture->session.recording;
	if (!stage_is_driven(&capture->stage)) {
		recording_set_command_line(recording, capture->argv);
		return;
	}
	SCOPED_ARRAY text_list words = { 0 };
	ARRAY_PUSH(&words, "unspool");
	ARRAY_PUSH(&words, "record");
	char **argument = capture->argv + 1;
	for (; *argument && strcmp(*argument, "--") != 0; argument++)
		if (!is_link_option(*argument))
			ARRAY_PUSH(&words, *argument);
	for (; *argument && capture->operands.count; argument++)
		ARRAY_PUSH(&words, *argument);
	ARRAY_PUSH(&words, NULL);
	recording_set_command_line(recording, (char *const *)words.items);
}

static void describe_recording(struct capture *capture)
{
	struct recording *recording = &capture->session.recording;
	recording->kind = STREAM_RAW;
	recording->limits = capture->plan.limits;
	recording_describe_this_machine(recording);
	describe_command_line(capture);
}

static bool prepare(struct capture *capture, struct error *err)
{
	const struct endpoint *output = &capture->stage.output;
	if (!stage_begin(&capture->stage, STAGE_CAPTURE, err) ||
	    !plan_from_options(&capture->options, &capture->catalog, &capture->plan, err))
		return false;
	if (capture->options.control && !control_open(&capture->control, capture->options.control, err))
		return false;
	struct limits limits = limits_resolve(&capture->limits, &capture->plan.limits);
	if (!(capture->writer = writer_open(output, limits.max_queued_bytes, err)) || !signals_watch(err))
		return false;
	if (capture->operands.count &&
	    !command_prepare(&capture->command, capture->operands.items, writes_standard_output(output), err))
		return false;
	raise_limits();
	probes_sweep(&capture->catalog);
	if (!target_init(&capture->target, &capture->options, &capture->plan, &capture->command, err) ||
	    !session_open(&capture->session, &capture->plan, &capture->catalog, &capture->target,
			  output->queue_socket < 0, err))
		return false;
	describe_recording(capture);
	const struct recording *recording = &capture->session.recording;
	const char *selected = capture->stage.selected_event, *field = capture->stage.weight_field;
	const struct event *event;
	return (!selected || recording_find_event(recording, selected, &event, err)) &&
	       (!field || weight_fields_find(recording, field, NULL, err));
}

static void capture_deinit(struct capture *capture)
{
	command_finish(&capture->command); // First: until its exec, the child holds the writer open.
	writer_close(capture->writer);
	control_close(&capture->control);
	session_close(&capture->session);
	target_deinit(&capture->target);
	plan_deinit(&capture->plan);
	catalog_deinit(&capture->catalog);
	ARRAY_DEINIT(&capture->operands);
	capture_options_deinit(&capture->options);
}

int main(int argc, char **argv)
{
	(void)argc;
	SCOPED(capture_deinit)
	struct capture capture = { .argv = argv,
				   .stage = STAGE_OPTIONS_INIT,
				   .catalog = CATALOG_OF_THIS_MACHINE,
				   .command = NO_COMMAND,
				   .control = NO_CONTROL,
				   .target = NO_TARGET };
	struct error err;
	if (!parse_arguments(&capture, &err))
		return error_report(&err);
	if (capture.list_pattern)
		return list_events(&capture.catalog, capture.list_pattern, &err) ? EXIT_OK
										 : error_report(&err);
	int status;
	if (!prepare(&capture, &err) || !record(&capture.session, &capture.plan, &capture.command,
						&capture.control, capture.writer, &status, &err))
		return error_report(&err);
	return status;
}

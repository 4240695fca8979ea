#include "driver/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "driver/subcommands.h"

static const struct option_spec input_spec = {
	'i',         "input", "FILE", "another way to name a profile; - is standard input (repeatable)",
	OPTION_LIST, 0
};
const struct option_group input_list_options = { "Input", &input_spec, 1 };

bool add_default_input(text_list *inputs, struct error *err)
{
	static const char *const defaults[] = { "profile.unspool", "perf.data" };
	for (size_t i = 0; i < COUNT_OF(defaults) && !inputs->count; i++)
		if (access(defaults[i], F_OK) == 0)
			ARRAY_PUSH(inputs, defaults[i]);
	return inputs->count ||
	       fail(err,
		    "there is no profile.unspool or perf.data here: name a file, or run unspool record first");
}

static size_t count_standard_inputs(const text_list *paths)
{
	size_t count = 0;
	ARRAY_EACH (path, paths)
		count += !strcmp(*path, "-");
	return count;
}

static bool start_stream(struct pipeline *pipeline, const struct pool_arguments *pools,
			 const text_list *paths, uint64_t rotate_ns, int *socket, struct error *err)
{
	if (paths->count == 1)
		return pipeline_start_pools(pipeline, pools, paths->items[0], rotate_ns, socket, err);
	SCOPED_FREE char *rotate = xasprintf("--rotate=%" PRIu64 "ns", rotate_ns);
	const text_list own = { (const char *[]){ rotate, "--" }, 2 };
	const struct stage_launch merge = {
		MERGE_STAGE, { &pools->pool, &pools->limits, &own, paths }, -1, socket, .is_in_driver = true
	};
	return pipeline_start(pipeline, &merge, err);
}

bool start_reader(struct pipeline *pipeline, const struct pool_arguments *pools,
		  const struct reader_launch *reader, struct error *err)
{
	if (count_standard_inputs(reader->inputs) + count_standard_inputs(reader->old_inputs) > 1)
		return fail_misuse(err, "only one profile can come from standard input");
	// The older profile may be read last, so find out now whether it is missing.
	ARRAY_EACH (path, reader->old_inputs)
		if (strcmp(*path, "-") != 0 && access(*path, R_OK) < 0)
			return fail(err, "cannot read %s: %s", *path, strerror(errno));
	SCOPED_FD int socket = -1;
	SCOPED_FD int old_socket = -1;
	if (!start_stream(pipeline, pools, reader->inputs, reader->rotate_ns, &socket, err) ||
	    (reader->old_inputs->count &&
	     !start_stream(pipeline, pools, reader->old_inputs, 0, &old_socket, err)))
		return false;
	SCOPED_FREE char *name = xasprintf("--input=%s", reader->inputs->items[0]);
	SCOPED_FREE char *old_queue = xasprintf("--old-queue-in=%d", old_socket);
	const text_list links = { (const char *[]){ name, old_queue }, old_socket >= 0 ? 2 : 1 };
	if (old_socket >= 0)
		fcntl(old_socket, F_SETFD, 0);
	const struct stage_launch last = { reader->program,
					   { &pools->limits, reader->arguments, &links },
					   fd_take(&socket) };
	return pipeline_start(pipeline, &last, err);
}

#include "common/cli/output_options.h"

#include <string.h>
#include <sys/stat.h>

#include "common/base/units.h"

bool weight_parse(const char *text, enum weight *out, struct error *err)
{
	if (!strcmp(text, "samples"))
		*out = WEIGHT_SAMPLES;
	else if (!strcmp(text, "period"))
		*out = WEIGHT_PERIOD;
	else
		return fail_misuse(err, "expected samples or period, not '%s'", text);
	return true;
}

static bool parse_weight(void *values, const char *text, struct error *err)
{
	return weight_parse(text, &((struct output_options *)values)->weight, err);
}

#define FIELD(name) offsetof(struct output_options, name)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write here, in the format of its extension (repeatable; - is stdout)",
	  OPTION_LIST, FIELD(paths) },
	{ 'f', "format", "FORMAT", "unspool, folded, perf, script, perfetto, pprof or html", OPTION_TEXT,
	  FIELD(format) },
	{ 0, "event", "NAME", "write only this event's samples", OPTION_TEXT, FIELD(event) },
	{ 0, "weight", "samples|period", "count samples, or add up their periods", OPTION_CUSTOM,
	  .parse = parse_weight },
	{ 0, "stats", "FILE", "write counts, losses and resource use as JSON", OPTION_TEXT, FIELD(stats) },
	{ 0, "rotate", "TIME", "start new files this often; -o is then a strftime pattern", OPTION_DURATION,
	  FIELD(rotate_ns), .least = NS_PER_MS },
	{ 0, "keep", "N", "keep only the newest N rotated files of each output", OPTION_COUNT, FIELD(keep),
	  .least = 1 },
	{ 0, "on-rotate", "CMD", "run this shell command with each finished file as an argument", OPTION_TEXT,
	  FIELD(on_rotate) },
};

const struct option_group output_options = { "Output options", specs, COUNT_OF(specs) };

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat status;
	bool exists = (strcmp(path, "-") ? stat(path, &status) : fstat(STDOUT_FILENO, &status)) == 0;
	return exists && status.st_dev == other->st_dev && status.st_ino == other->st_ino;
}

static bool spares(const char *output, const struct stat *input, struct error *err)
{
	SCOPED_FREE char *partial = xasprintf("%s.partial", output);
	if (is_same_file(output, input) || is_same_file(partial, input))
		return fail_misuse(err, "writing %s would overwrite the input: choose another name", output);
	return true;
}

bool output_options_spare_input(const struct output_options *options, const char *input, struct error *err)
{
	struct stat status;
	if ((strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) < 0 ||
	    !S_ISREG(status.st_mode))
		return true;
	ARRAY_EACH (path, &options->paths)
		if (!spares(*path, &status, err))
			return false;
	return !options->stats || spares(options->stats, &status, err);
}

#include "common/cli/output_options.h"

#include "common/base/units.h"
#include "common/cli/stage.h"

#define FIELD(name) offsetof(struct output_options, name)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write here, in the format of its extension (repeatable; - is stdout)",
	  OPTION_LIST, FIELD(paths) },
	{ 'f', "format", "FORMAT", "unspool, folded, perf, script, perfetto, pprof or html", OPTION_TEXT,
	  FIELD(format) },
	{ 0, "event", "NAME", "write only this event's samples", OPTION_TEXT, FIELD(event) },
	{ 0, "stats", "FILE", "write counts, losses and resource use as JSON", OPTION_TEXT, FIELD(stats) },
	{ 0, "rotate", "TIME", "start new files this often, and at SIGUSR2; -o is then a strftime pattern",
	  OPTION_DURATION, FIELD(rotate_ns), .least = NS_PER_MS },
	{ 0, "last", "TIME",
	  "keep only the latest TIME, and write it to new files at each SIGUSR2 and at the end",
	  OPTION_DURATION, FIELD(last_ns), .least = NS_PER_MS },
	{ 0, "keep", "N", "keep only the newest N rotated files of each output", OPTION_COUNT, FIELD(keep),
	  .least = 1 },
	{ 0, "on-rotate", "CMD", "run this shell command with each finished file as an argument", OPTION_TEXT,
	  FIELD(on_rotate) },
};

const struct option_group output_options = { "Output options", specs, COUNT_OF(specs) };

static const struct option_spec diff_spec = {
	0,           "diff",
	"OLD",       "colour the flame graph by what changed since this older profile (repeatable)",
	OPTION_LIST, FIELD(diff)
};

const struct option_group comparison_options = { "Output options", &diff_spec, 1 };

void output_options_deinit(struct output_options *options)
{
	ARRAY_DEINIT(&options->paths);
	ARRAY_DEINIT(&options->diff);
	criteria_deinit(&options->criteria);
}

bool output_options_spare_input(const struct output_options *options, const char *input, struct error *err)
{
	ARRAY_EACH (path, &options->paths)
		if (!output_spares_input(*path, input, err))
			return false;
	return !options->stats || output_spares_input(options->stats, input, err);
}

#include "common/cli/output_options.h"

#include <string.h>

#include "common/base/units.h"
#include "common/cli/stage.h"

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

bool output_options_spare_input(const struct output_options *options, const char *input, struct error *err)
{
	ARRAY_EACH (path, &options->paths)
		if (!output_spares_input(*path, input, err))
			return false;
	return !options->stats || output_spares_input(options->stats, input, err);
}

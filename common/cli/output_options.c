#include "common/cli/output_options.h"

#include <string.h>

#include "common/base/units.h"

static bool parse_weight(void *values, const char *text, struct error *err)
{
	struct output_options *options = values;
	if (!strcmp(text, "samples"))
		options->weight = WEIGHT_SAMPLES;
	else if (!strcmp(text, "period"))
		options->weight = WEIGHT_PERIOD;
	else
		return fail_misuse(err, "expected samples or period, not '%s'", text);
	return true;
}

#define FIELD(name) offsetof(struct output_options, name)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "Write here, in the format of its extension (repeatable; - is stdout)",
	  OPTION_LIST, FIELD(paths) },
	{ 'f', "format", "FORMAT", "unspool, folded, perf, script, perfetto, pprof or html", OPTION_TEXT,
	  FIELD(format) },
	{ 0, "event", "NAME", "Write only this event's samples", OPTION_TEXT, FIELD(event) },
	{ 0, "weight", "samples|period", "Count samples, or add up their periods", OPTION_CUSTOM,
	  .parse = parse_weight },
	{ 0, "stats", "FILE", "Write counts, losses and resource use as JSON", OPTION_TEXT, FIELD(stats) },
	{ 0, "rotate", "TIME", "Start new files this often; -o is then a strftime pattern", OPTION_DURATION,
	  FIELD(rotate_ns), .least = NS_PER_MS },
	{ 0, "keep", "N", "Keep only the newest N rotated files of each output", OPTION_COUNT, FIELD(keep),
	  .least = 1 },
	{ 0, "on-rotate", "CMD", "Run this shell command with each finished file as an argument", OPTION_TEXT,
	  FIELD(on_rotate) },
};

const struct option_group output_options = { "Output", specs, COUNT_OF(specs) };

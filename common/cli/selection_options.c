#include "common/cli/selection_options.h"

#define FIELD(name) offsetof(struct criteria, name)

static bool parse_pattern(void *patterns, const char *text, struct error *err)
{
	return patterns_add(patterns, text, err);
}

static bool parse_weight(void *values, const char *text, struct error *err)
{
	struct criteria *criteria = values;
	criteria->weight = !strcmp(text, "samples")  ? WEIGHT_SAMPLES
			   : !strcmp(text, "period") ? WEIGHT_PERIOD
						     : WEIGHT_FIELD;
	criteria->weight_field = text;
	return *text || fail_misuse(err, "expected samples, period or the name of a field");
}

static const struct option_spec stack_specs[] = {
	{ 0, "focus", "REGEX", "only stacks with a frame whose function, source file or module matches",
	  OPTION_CUSTOM, FIELD(stacks.focus), .parse = parse_pattern },
	{ 0, "ignore", "REGEX", "leave out the stacks with such a frame", OPTION_CUSTOM, FIELD(stacks.ignore),
	  .parse = parse_pattern },
	{ 0, "hide", "REGEX", "leave out such frames, so that their callers get their weight", OPTION_CUSTOM,
	  FIELD(stacks.hide), .parse = parse_pattern },
	{ 0, "frames", "all|native|python", "which frames to show (default: all)", OPTION_CHOICE,
	  FIELD(stacks.frames) },
	{ 0, "min-wait", "TIME", "only the off-CPU waits that took at least this long", OPTION_DURATION,
	  FIELD(min_wait_ns) },
	{ 0, "weight", "samples|period|FIELD",
	  "count samples, or add up their periods or a field of the tracepoint or probe", OPTION_CUSTOM,
	  .parse = parse_weight },
};

static bool parse_time(void *values, const char *text, struct error *err)
{
	return time_window_parse(text, &((struct criteria *)values)->window, err);
}

static const struct option_spec sample_specs[] = {
	{ 'p', "pid", "PIDS", "only these processes", OPTION_IDS, FIELD(pids) },
	{ 't', "tid", "TIDS", "only these threads", OPTION_IDS, FIELD(tids) },
	{ 0, "comm", "NAME", "only the threads or processes with this name", OPTION_TEXT, FIELD(comm) },
	{ 0, "time", "START,END",
	  "only this time: from the start (1s,2.5s) or of day (14:03,14:05:30); either may be left out",
	  OPTION_CUSTOM, .parse = parse_time },
};

const struct option_group stack_selection_options = { "Selection", stack_specs, COUNT_OF(stack_specs) };
const struct option_group sample_selection_options = { "Selection", sample_specs, COUNT_OF(sample_specs) };

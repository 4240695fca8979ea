#include "common/cli/report_options.h"

#include <string.h>

#include "common/base/units.h"

static bool parse_ids(id_list *ids, const char *text, struct error *err)
{
	SCOPED_FREE char *copy = xstrdup(text);
	for (char *rest = copy; rest;) {
		uint64_t id;
		if (!parse_count(strsep(&rest, ","), &id) || id > INT32_MAX)
			return fail_misuse(err, "expected ids separated by commas, not '%s'", text);
		ARRAY_PUSH(ids, (uint32_t)id);
	}
	return true;
}

static bool parse_pids(void *values, const char *text, struct error *err)
{
	return parse_ids(&((struct report_options *)values)->pids, text, err);
}

static bool parse_tids(void *values, const char *text, struct error *err)
{
	return parse_ids(&((struct report_options *)values)->tids, text, err);
}

static bool parse_time_range(void *values, const char *text, struct error *err)
{
	struct report_options *options = values;
	SCOPED_FREE char *copy = xstrdup(text);
	char *end = copy, *start = strsep(&end, ",-");
	options->from_ns = options->until_ns = 0;
	if (!end || (*start && !parse_duration(start, &options->from_ns)) ||
	    (*end && !parse_duration(end, &options->until_ns)))
		return fail_misuse(err, "expected START,END such as 1s,2.5s, not '%s'", text);
	if (*end && options->until_ns <= options->from_ns)
		return fail_misuse(err, "'%s' does not end after it starts", text);
	return true;
}

static bool parse_weight(void *values, const char *text, struct error *err)
{
	return weight_parse(text, &((struct report_options *)values)->weight, err);
}

#define FIELD(name) offsetof(struct report_options, name)

static const struct option_spec specs[] = {
	{ 0, "by", "function|line|module|thread|process", "what each row stands for (default: function)",
	  OPTION_CHOICE, FIELD(by) },
	{ 0, "sort", "self|total", "what orders the rows (default: self)", OPTION_CHOICE, FIELD(sort) },
	{ 'n', "top", "N", "rows in each table (default: 25 on a terminal, else all)", OPTION_COUNT,
	  FIELD(top), .least = 1 },
	{ 0, "function", "NAME", "show the callers, callees and lines of this function", OPTION_TEXT,
	  FIELD(function) },
	{ 0, "interval", "TIME", "show samples and counters over time, a row for each interval",
	  OPTION_DURATION, FIELD(interval_ns), .least = NS_PER_US },
	{ 0, "diff", "OLD", "show what changed since this older profile", OPTION_TEXT, FIELD(diff) },
	{ 0, "weight", "samples|period", "count samples, or add up their periods", OPTION_CUSTOM,
	  .parse = parse_weight },
	{ 0, "event", "NAME", "only this event", OPTION_TEXT, FIELD(event) },
	{ 'p', "pid", "PIDS", "only these processes", OPTION_CUSTOM, .parse = parse_pids },
	{ 't', "tid", "TIDS", "only these threads", OPTION_CUSTOM, .parse = parse_tids },
	{ 0, "comm", "NAME", "only the threads or processes with this name", OPTION_TEXT, FIELD(comm) },
	{ 0, "time", "START,END", "only this time, counted from the start; either may be left out",
	  OPTION_CUSTOM, .parse = parse_time_range },
};

const struct option_group report_options = { "Report options", specs, COUNT_OF(specs) };

bool report_options_check(const struct report_options *options, struct error *err)
{
	if (!!options->function + !!options->interval_ns + !!options->diff > 1)
		return fail_misuse(err,
				   "--function, --interval and --diff are separate views; give only one");
	if (options->by != BY_FUNCTION && (options->function || options->interval_ns))
		return fail_misuse(err, "--by does not apply to %s",
				   options->function ? "--function" : "--interval");
	return true;
}

void report_options_deinit(struct report_options *options)
{
	ARRAY_DEINIT(&options->pids);
	ARRAY_DEINIT(&options->tids);
}

#include "common/cli/report_options.h"

static bool parse_rows(void *values, const char *text, struct error *err)
{
	static const char *const names[BY_FIELD] = {
		"function", "line", "module", "thread", "process", "comm"
	};
	struct report_options *options = values;
	options->by = 0;
	while (options->by < BY_FIELD && strcmp(names[options->by], text) != 0)
		options->by++;
	options->by_field = text;
	return *text || fail_misuse(err, "expected function, line, module, thread, process, comm or a field");
}

#define FIELD(name) offsetof(struct report_options, name)

static const struct option_spec specs[] = {
	{ 0, "by", "function|line|module|thread|process|comm|FIELD",
	  "what each row stands for; FIELD is one of a tracepoint or probe (default: function)",
	  OPTION_CUSTOM, .parse = parse_rows },
	{ 0, "event", "NAME", "only this event", OPTION_TEXT, FIELD(event) },
	{ 0, "function", "NAME", "show the callers, callees and lines of this function", OPTION_TEXT,
	  FIELD(function) },
	{ 0, "tree", NULL, "show the call tree from the top, or with --function the tree of its callers",
	  OPTION_FLAG, FIELD(tree) },
	{ 0, "stacks", NULL, "show the heaviest whole stacks", OPTION_FLAG, FIELD(stacks) },
	{ 0, "waits", NULL, "show the longest single off-CPU waits", OPTION_FLAG, FIELD(waits) },
	{ 0, "source", "FUNCTION", "show this function's source, with self and total beside each line",
	  OPTION_TEXT, FIELD(source) },
	{ 0, "source-path", "DIR", "look for the sources here first (repeatable)", OPTION_LIST,
	  FIELD(source_paths) },
	{ 0, "interval", "TIME", "show samples and counters over time, a row for each interval",
	  OPTION_DURATION, FIELD(interval_ns), .least = NS_PER_US },
	{ 0, "diff", "OLD", "show what changed since this older profile (repeatable, to merge several)",
	  OPTION_LIST, FIELD(diff) },
	{ 0, "normalize", NULL, "scale the older profile to the same total first, to compare shares",
	  OPTION_FLAG, FIELD(normalize) },
};

const struct option_group report_options = { "Report options", specs, COUNT_OF(specs) };

static const struct option_spec table_specs[] = {
	{ 0, "sort", "self|total", "what orders the rows (default: self)", OPTION_CHOICE, FIELD(sort) },
	{ 'n', "top", "N", "rows in each table (default: a screenful; all of a report in a pipe)",
	  OPTION_COUNT, FIELD(top), .least = 1 },
};

static const struct option_spec refresh_spec = {
	0,
	"refresh",
	"TIME",
	"show each interval of this length as it ends (unspool top: 2s)",
	OPTION_DURATION,
	FIELD(refresh_ns),
	.least = NS_PER_MS
};

const struct option_group table_options = { "Report options", table_specs, COUNT_OF(table_specs) };
const struct option_group refresh_options = { "Report options", &refresh_spec, 1 };

bool report_options_check(const struct report_options *options, struct error *err)
{
	const struct {
		const char *name;
		bool is_given, takes_rows;
	} views[] = {
		{ "--function", options->function && !options->tree },
		{ "--tree", options->tree, options->by == BY_LINE },
		{ "--stacks", options->stacks, options->by == BY_LINE },
		{ "--waits", options->waits },
		{ "--source", options->source },
		{ "--interval", options->interval_ns },
		{ "--refresh", options->refresh_ns },
		{ "--diff", options->diff.count, true },
	}, *given = NULL;
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		if (views[i].is_given && given)
			return fail_misuse(err, "%s and %s are separate views; give only one", given->name,
					   views[i].name);
		given = views[i].is_given ? &views[i] : given;
	}
	if (given && options->by != BY_FUNCTION && !given->takes_rows)
		return fail_misuse(err, "--by does not apply to %s", given->name);
	if (options->source_paths.count && !options->source)
		return fail_misuse(err, "--source-path needs --source FUNCTION");
	return !options->normalize || options->diff.count || fail_misuse(err, "--normalize needs --diff OLD");
}

void report_options_deinit(struct report_options *options)
{
	ARRAY_DEINIT(&options->source_paths);
	ARRAY_DEINIT(&options->diff);
	criteria_deinit(&options->criteria);
}

#include "driver/perf_habits.h"

#include <string.h>

#include "common/base/text.h"

// `spellings` has a space at both ends, and between any two.
struct perf_habit {
	const char *spellings, *ours;
};

static const char *look_up(const struct perf_habit *habits, const char *word, size_t length)
{
	SCOPED_FREE char *spaced = xasprintf(" %.*s ", (int)length, word);
	while (habits->spellings && !strstr(habits->spellings, spaced))
		habits++;
	return habits->ours;
}

// An empty spelling of ours means that the option asks for what is always done.
static const struct perf_habit report_spellings[] = {
	{ " --stdio --stdio2 --tui --inline --demangle -f --force --show-nr-samples --header -l --print-line "
	  "-P --full-paths ",
	  "" },
	{ " --children ", "--sort=total" },
	{ " --no-children ", "--sort=self" },
	{ " -G --inverted ", "--tree" },
	{ " -c --comms ", "--comm" },
	{ " --prefix ", "--source-path" },
	{ NULL },
};

static const struct perf_habit annotate_spellings[] = { { " -s --symbol ", "--source" }, { NULL } };

static const struct perf_habit script_spellings[] = {
	{ " --inline --demangle --force ", "" },
	{ " -c --comms ", "--comm" },
	{ NULL },
};

static const struct perf_habit advice[] = {
	{ " -S --symbols --symbol-filter -d --dsos --parent ",
	  "use --focus REGEX, which matches functions, source files and modules" },
	{ " -k --vmlinux ", "use --kallsyms FILE or --symfs FOLDER" },
	{ " --percent-limit ", "use --top N" },
	{ " --percentage ", "shares are of what is selected, and the heading says how much that is" },
	{ " --hierarchy ", "use --tree, or --by comm and then --comm NAME" },
	{ " --group ", "the counters of a group are always shown together" },
	{ " --show-total-period ", "use --weight period" },
	{ " --time-quantum ", "use --interval TIME" },
	{ " --gtk ", "use unspool convert -o FILE.html" },
	{ " --prefix-strip ", "--source-path DIR tries every tail of a path" },
	{ " -F --fields -C --cpu --ns --header-only --no-demangle -s --script -g --gen-script ",
	  "unspool has no equivalent; write a file for perf itself with unspool convert -o FILE.data" },
	{ NULL },
};

// The finest key that is named decides.
static const struct perf_habit sort_keys[] = {
	{ "self", "--sort=self" },  { "total", "--sort=total" },   { "srcline", "--by=line" },
	{ "sym", "--by=function" }, { "symbol", "--by=function" }, { "dso", "--by=module" },
	{ "tid", "--by=thread" },   { "pid", "--by=thread" },      { "tgid", "--by=process" },
	{ "comm", "--by=comm" },
};

static bool has_key(const char *keys, const char *key)
{
	SCOPED_FREE char *list = xasprintf(",%s,", keys);
	SCOPED_FREE char *item = xasprintf(",%s,", key);
	return strstr(list, item);
}

static const char *translate_sort(const char *keys, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(sort_keys); i++)
		if (has_key(keys, sort_keys[i].spellings))
			return sort_keys[i].ours;
	fail_misuse(err, "--sort: '%s' is not one of self|total; --by says what the rows stand for", keys);
	return NULL;
}

static bool is_call_graph_style(const char *text)
{
	static const struct perf_habit styles[] = { { " graph fractal flat folded none caller callee ", "" },
						    { NULL } };
	return text && look_up(styles, text, strcspn(text, ","));
}

static const char *translate_call_graph(const char *style)
{
	return has_key(style, "none")                               ? ""
	       : has_key(style, "flat") || has_key(style, "folded") ? "--stacks"
								    : "--tree";
}

// Returns our spelling of the option at **next, and moves on to its value if that is used up.
static const char *translate(enum perf_command command, char ***next, struct error *err)
{
	const char *option = **next, *following = (*next)[1];
	size_t length = option[1] == '-' ? strcspn(option, "=") : 2;
	const char *value = option[length] ? option + length + (option[1] == '-') : NULL;
	SCOPED_FREE char *name = xstrndup(option, length);
	const char *ours = command == PERF_ANNOTATE ? look_up(annotate_spellings, option, length) : NULL;
	ours = ours ?: look_up(command == PERF_SCRIPT ? script_spellings : report_spellings, option, length);
	if (ours)
		return value && *ours ? xasprintf("%s=%s", ours, value) : ours;
	if (command != PERF_SCRIPT && (!strcmp(name, "-s") || !strcmp(name, "--sort")))
		return value       ? translate_sort(value, err)
		       : following ? translate_sort(*++*next, err)
				   : "--sort";
	if (command != PERF_SCRIPT && (!strcmp(name, "-g") || !strcmp(name, "--call-graph")))
		return translate_call_graph(value ?: is_call_graph_style(following) ? *++*next : "");
	const char *instead = look_up(advice, option, length);
	if (instead)
		fail_misuse(err, "%s is perf's; %s", name, instead);
	return instead ? NULL : option;
}

char **translate_perf_options(enum perf_command command, char **argv, struct error *err)
{
	static text_list translated;
	bool have_options_ended = false;
	for (char **next = argv; *next; next++) {
		have_options_ended |= !strcmp(*next, "--");
		if (have_options_ended || (*next)[0] != '-' || !(*next)[1]) {
			ARRAY_PUSH(&translated, *next);
			continue;
		}
		const char *ours = translate(command, &next, err);
		if (!ours)
			return NULL;
		if (*ours)
			ARRAY_PUSH(&translated, ours);
	}
	ARRAY_PUSH(&translated, NULL);
	return (char **)translated.items;
}

const char *perf_command_advice(const char *name)
{
	static const struct perf_habit commands[] = {
		{ " stat ",
		  "record a group, as in unspool record -e '{cycles,instructions}', and report adds it up" },
		{ " sched lock timechart ",
		  "use unspool record --off-cpu, then report --waits or -o FILE.pftrace" },
		{ " trace ", "use unspool record -e 'syscalls:sys_enter_*' -f script" },
		{ " inject data ", "use unspool convert" },
		{ " evlist ", "unspool report has a heading for each event" },
		{ " archive buildid-cache buildid-list ",
		  "a .unspool file holds its names, and needs nothing else" },
		{ NULL },
	};
	return look_up(commands, name, strlen(name));
}

#include "driver/perf_habits.h"

#include <string.h>

#include "common/base/intern.h"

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

// Option values are borrowed for as long as the process runs.
static const char *with_value(const char *option, const char *value)
{
	static struct intern joined;
	SCOPED_FREE char *text = xasprintf("%s=%s", option, value);
	return intern_at(&joined, intern_text(&joined, text));
}

static size_t name_length(const char *option)
{
	return option[1] == '-' ? strcspn(option, "=") : 2;
}

// The value that comes in the same argument, as in -sdso or --sort=dso; or NULL.
static const char *attached_value(const char *option)
{
	const char *rest = option + name_length(option);
	return *rest ? rest + (option[1] == '-') : NULL;
}

static bool is_one_of(const char *spellings, const char *option)
{
	return look_up((struct perf_habit[]){ { spellings, "" }, { NULL } }, option, name_length(option));
}

static const char *translate_by_table(const struct perf_habit *spellings, const char *option,
				      struct error *err)
{
	size_t length = name_length(option);
	const char *ours = look_up(spellings, option, length), *value = attached_value(option);
	if (ours)
		return value && *ours ? with_value(ours, value) : ours;
	const char *instead = look_up(advice, option, length);
	if (instead)
		fail_misuse(err, "%.*s is perf's; %s", (int)length, option, instead);
	return instead ? NULL : option;
}

const char *translate_perf_script(const char *option, char ***next, struct error *err)
{
	(void)next;
	return translate_by_table(script_spellings, option, err);
}

const char *translate_perf_report(const char *option, char ***next, struct error *err)
{
	const char *value = attached_value(option);
	if (is_one_of(" -s --sort ", option))
		return value || **next ? translate_sort(value ?: *(*next)++, err) : "--sort";
	if (!strcmp(option, "-n") &&
	    (!**next || ***next == '-')) // Without a number it is perf's, for the samples.
		return "";
	if (is_one_of(" -g --call-graph ", option))
		return translate_call_graph(value ?: is_call_graph_style(**next) ? *(*next)++ : "");
	return translate_by_table(report_spellings, option, err);
}

const char *translate_perf_annotate(const char *option, char ***next, struct error *err)
{
	const char *value = attached_value(option);
	if (is_one_of(" -s --symbol ", option))
		return value ? with_value("--source", value) : "--source";
	return translate_perf_report(option, next, err);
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

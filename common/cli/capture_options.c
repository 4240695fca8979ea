#include "common/cli/capture_options.h"

#include <pwd.h>
#include <string.h>
#include <strings.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/abi.h"

enum { MOST_CPU = 65535 };

static bool parse_event(void *values, const char *text, struct error *err)
{
	(void)err;
	ARRAY_PUSH(&((struct capture_options *)values)->events, (struct event_request){ .text = text });
	return true;
}

static bool parse_filter(void *values, const char *text, struct error *err)
{
	struct capture_options *options = values;
	if (!options->events.count)
		return fail_misuse(err, "it must follow the -e of a tracepoint");
	struct event_request *last = &options->events.items[options->events.count - 1];
	if (last->filter)
		return fail_misuse(err, "%s already has one; join the two with &&", last->text);
	last->filter = text;
	return true;
}

static bool parse_frequency(void *values, const char *text, struct error *err)
{
	struct capture_options *options = values;
	long long most;
	if (!strcmp(text, "max") && read_number_file("/proc/sys/kernel/perf_event_max_sample_rate", &most))
		options->frequency = (uint64_t)most;
	else if (!parse_count(text, &options->frequency) || !options->frequency)
		return fail_misuse(err, "'%s' is not a number of samples per second above 0", text);
	return true;
}

static bool parse_user(void *values, const char *text, struct error *err)
{
	struct capture_options *options = values;
	const struct passwd *account = getpwnam(text);
	uint64_t uid = account ? account->pw_uid : UINT32_MAX;
	if (!account && (!parse_count(text, &uid) || uid >= UINT32_MAX))
		return fail_misuse(err, "there is no user '%s'", text);
	options->has_uid = true;
	options->uid = (uint32_t)uid;
	return true;
}

static bool parse_delay(void *values, const char *text, struct error *err)
{
	struct capture_options *options = values;
	options->delay_ms = 0;
	options->starts_disabled = !strcmp(text, "-1");
	if (options->starts_disabled ||
	    (parse_count(text, &options->delay_ms) && options->delay_ms <= INT32_MAX))
		return true;
	return fail_misuse(err, "'%s' is not a number of milliseconds, or -1", text);
}

static bool parse_cpus(void *values, const char *text, struct error *err)
{
	if (!number_list_parse(text, MOST_CPU, &((struct capture_options *)values)->cpus))
		return fail_misuse(err, "'%s' is not a list of CPUs such as 0-3,7", text);
	return true;
}

uint64_t round_up_to_ring(uint64_t bytes)
{
	uint64_t size = (uint64_t)getpagesize();
	while (size < bytes)
		size *= 2;
	return size;
}

// As in perf, a bare number counts pages, and the size is rounded up to a power of two.
static bool parse_ring_size(void *values, const char *text, struct error *err)
{
	uint64_t page = (uint64_t)getpagesize(), bytes = 0;
	if (parse_count(text, &bytes))
		bytes = MIN(bytes, GIB) * page;
	else
		parse_size(text, &bytes);
	if (!bytes || bytes > GIB)
		return fail_misuse(err, "'%s' is not a number of pages or a size such as 8M, up to 1G", text);
	((struct capture_options *)values)->ring_bytes = round_up_to_ring(bytes);
	return true;
}

static bool parse_clock(void *values, const char *text, struct error *err)
{
	static const struct {
		const char *name, *short_name;
		clockid_t id;
	} clocks[] = {
		{ "monotonic", "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", "raw", CLOCK_MONOTONIC_RAW },
		{ "boottime", "boot", CLOCK_BOOTTIME },
		{ "realtime", "real", CLOCK_REALTIME },
		{ "tai", "tai", CLOCK_TAI },
	};
	struct capture_options *options = values;
	const char *name = strncasecmp(text, "CLOCK_", 6) ? text : text + 6;
	uint64_t number = UINT64_MAX;
	parse_count(text, &number);
	for (size_t i = 0; i < COUNT_OF(clocks); i++) {
		if (!strcasecmp(name, clocks[i].name) || !strcasecmp(name, clocks[i].short_name) ||
		    number == (uint64_t)clocks[i].id) {
			options->has_clock = true;
			options->clock = clocks[i].id;
			return true;
		}
	}
	return fail_misuse(err, "'%s' is none of monotonic, monotonic_raw, boottime, realtime and tai", text);
}

bool dump_size_parse(const char *text, uint32_t *bytes, struct error *err)
{
	uint64_t size;
	if (!parse_size(text, &size) || !size || size > 8 * MIB)
		return fail_misuse(err, "'%s' is not a stack dump size between 8 bytes and 8M", text);
	*bytes = (uint32_t)ALIGN_UP(size, 8);
	return true;
}

bool call_graph_parse(const char *text, struct call_graph *out, struct error *err)
{
	if (!strcmp(text, "fp"))
		out->mode = CALL_GRAPH_FRAME_POINTER;
	else if (!strcmp(text, "none") || !strcmp(text, "no"))
		out->mode = CALL_GRAPH_NONE;
	else if (!strcmp(text, "dwarf") || starts_with(text, "dwarf,"))
		out->mode = CALL_GRAPH_DWARF;
	else
		return fail_misuse(err, "'%s' is none of dwarf, dwarf,SIZE, fp and none", text);
	const char *comma = strchr(text, ',');
	return !comma || dump_size_parse(comma + 1, &out->dump_bytes, err);
}

static bool parse_call_graph(void *values, const char *text, struct error *err)
{
	return call_graph_parse(text, &((struct capture_options *)values)->call_graph, err);
}

#define FIELD(name) offsetof(struct capture_options, name)

static const struct option_spec specs[] = {
	{ 'e', NULL, "EVENT", "what to sample, in perf's syntax; repeatable (cycles, else cpu-clock)",
	  OPTION_CUSTOM, .parse = parse_event },
	{ 0, "filter", "EXPR", "keep only these hits of the tracepoints in the -e before it", OPTION_CUSTOM,
	  .parse = parse_filter },
	{ 'F', "freq", "HZ", "samples per second, or max (999; tracepoints: every hit)", OPTION_CUSTOM,
	  .parse = parse_frequency },
	{ 'c', "count", "N", "take a sample every N events", OPTION_COUNT, FIELD(period), 1, INT64_MAX },
	{ 'p', "pid", "PIDS", "record these running processes", OPTION_IDS, FIELD(pids), .least = 1 },
	{ 't', "tid", "TIDS", "record these running threads", OPTION_IDS, FIELD(tids), .least = 1 },
	{ 0, "name", "NAME", "record the processes of this name, now and later; repeatable", OPTION_LIST,
	  FIELD(names) },
	{ 'u', "uid", "USER", "record the processes of this user, now and later", OPTION_CUSTOM,
	  .parse = parse_user },
	{ 0, "descendants", NULL, "also record the children that those processes already have", OPTION_FLAG,
	  FIELD(descendants) },
	{ 'i', "no-inherit", NULL, "do not record new threads and children", OPTION_FLAG, FIELD(no_inherit) },
	{ 'a', "all-cpus", NULL, "record the whole system", OPTION_FLAG, FIELD(all_cpus) },
	{ 'C', "cpu", "CPUS", "record what runs on these CPUs, such as 0-3,7", OPTION_CUSTOM,
	  .parse = parse_cpus },
	{ 'G', "cgroup", "CGROUP", "record the processes of this cgroup", OPTION_TEXT, FIELD(cgroup) },
	{ 'm', "mmap-pages", "SIZE", "each ring's size, as pages or such as 8M (sized for the event)",
	  OPTION_CUSTOM, .parse = parse_ring_size },
	{ 'k', "clockid", "CLOCK", "monotonic (the default), monotonic_raw, boottime, realtime or tai",
	  OPTION_CUSTOM, .parse = parse_clock },
	{ 'D', "delay", "MS", "start sampling after this many milliseconds; -1 waits for --control",
	  OPTION_CUSTOM, .parse = parse_delay },
	{ 0, "control", "CHANNEL", "obey enable, disable and stop on fifo:PATH[,ACK] or fd:N[,ACK]",
	  OPTION_TEXT, FIELD(control) },
	{ 0, "duration", "TIME", "stop after sampling for this long, such as 10s", OPTION_DURATION,
	  FIELD(duration_ns), 1, INT64_MAX },
	{ 0, "call-graph", "MODE", "how to get user stacks: dwarf[,SIZE] (the default), fp or none",
	  OPTION_CUSTOM, .parse = parse_call_graph },
	{ 0, "stack-copy", "auto|bpf|dump",
	  "how to copy stacks: whole by BPF, or perf's 64K (auto: BPF if allowed)", OPTION_CHOICE,
	  FIELD(stack_copy) },
	{ 0, "no-python", NULL, "leave Python's frames out of the stacks", OPTION_FLAG, FIELD(no_python) },
	{ 0, "off-cpu", NULL, "also record where threads wait, for how long, and who wakes them", OPTION_FLAG,
	  FIELD(off_cpu) },
	{ 0, "all-user", NULL, "sample only in user mode, as :u on every event", OPTION_FLAG,
	  FIELD(all_user) },
	{ 0, "all-kernel", NULL, "sample only in the kernel, as :k on every event", OPTION_FLAG,
	  FIELD(all_kernel) },
	{ 0, "switch-events", NULL, "also record context switches, for perf.data files", OPTION_FLAG,
	  FIELD(switch_events) },
	{ 0, "no-defer", NULL, "do not defer fp call chains; perf 6.1 needs this to read the raw stream",
	  OPTION_FLAG, FIELD(no_defer) },
	{ 0, "config", "FILE", "record the sources of a Perfetto text config; - is standard input",
	  OPTION_TEXT, FIELD(config) },
};

const struct option_group capture_options = { "What to record", specs, COUNT_OF(specs) };

void capture_options_deinit(struct capture_options *options)
{
	ARRAY_DEINIT(&options->events);
	ARRAY_DEINIT(&options->pids);
	ARRAY_DEINIT(&options->tids);
	ARRAY_DEINIT(&options->cpus);
	ARRAY_DEINIT(&options->names);
}

bool capture_options_have_target(const struct capture_options *options)
{
	return options->pids.count || options->tids.count || options->cpus.count || options->all_cpus ||
	       options->cgroup || options->config || capture_options_match_processes(options);
}

#include "common/cli/pool_options.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

#include "common/base/units.h"
#include "common/ipc/run_stats.h"

#define DEFAULT_CLEAR_STATE_NS (300 * NS_PER_SECOND)
#define MOST_QUEUED_BYTES (64 * GIB)
enum { MOST_DEFAULT_WORKERS = 16 };

static bool check_folder(const char *path, struct error *err)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return fail(err, "cannot read %s: %s", path, strerror(errno));
	return S_ISDIR(status.st_mode) || fail(err, "%s is not a directory", path);
}

static bool parse_symfs(void *values, const char *path, struct error *err)
{
	((struct pool_options *)values)->search.symfs = path;
	return check_folder(path, err);
}

static bool parse_debug_dir(void *values, const char *path, struct error *err)
{
	ARRAY_PUSH(&((struct pool_options *)values)->search.debug_dirs, path);
	return check_folder(path, err);
}

static bool parse_kallsyms(void *values, const char *path, struct error *err)
{
	((struct pool_options *)values)->search.kallsyms = path;
	return access(path, R_OK) == 0 || fail(err, "cannot read %s: %s", path, strerror(errno));
}

#define POOL_FIELD(name) offsetof(struct pool_options, name)

static const struct option_spec pool_specs[] = {
	{ 'j', "jobs", "N", "unwinder processes (default: one for each CPU, at most 16, started as needed)",
	  OPTION_COUNT, POOL_FIELD(unwinders), 1, MAX_WORKERS },
	{ 0, "symbolizers", "N",
	  "symbolizer processes (default: one for each CPU, at most 16, started as needed)", OPTION_COUNT,
	  POOL_FIELD(symbolizers), 1, MAX_WORKERS },
	{ 0, "unwinder", "fast|libunwind", "which unwinder to use (default: fast)", OPTION_CHOICE,
	  POOL_FIELD(unwinder) },
	{ 0, "max-stack", "N", "most user frames in a stack (default: 65536)", OPTION_COUNT,
	  POOL_FIELD(max_stack), 1, 65536 },
	{ 0, "symfs", "DIR", "look for the recorded machine's files under this directory", OPTION_CUSTOM,
	  .parse = parse_symfs },
	{ 0, "debug-dir", "DIR", "also look for debug files here (repeatable)", OPTION_CUSTOM,
	  .parse = parse_debug_dir },
	{ 0, "kallsyms", "FILE", "take kernel symbols from this file", OPTION_CUSTOM,
	  .parse = parse_kallsyms },
	{ 0, "no-inline", NULL, "do not show inlined functions as frames", OPTION_FLAG,
	  POOL_FIELD(no_inline) },
	{ 0, "no-cache", NULL, "neither read nor write what is kept between runs in ~/.cache/unspool",
	  OPTION_FLAG, POOL_FIELD(search.no_cache) },
};

static const struct option_spec limit_specs[] = {
	{ 0, "max-memory", "SIZE",
	  "cap on the private and queue memory of all our processes (default: 1G, or 32M for each CPU if that is more)",
	  OPTION_SIZE, offsetof(struct limits, max_memory_bytes), 1 },
	{ 0, "max-queued", "SIZE",
	  "cap on stack bytes that wait to be unwound (default: a quarter of --max-memory)", OPTION_SIZE,
	  offsetof(struct limits, max_queued_bytes), 1, MOST_QUEUED_BYTES },
	{ 0, "clear-state-every", "TIME",
	  "replace each worker this often, to give its memory back (default: 5m)", OPTION_DURATION,
	  offsetof(struct limits, clear_state_ns), NS_PER_MS },
};

const struct option_group pool_options = { "Pool options", pool_specs, COUNT_OF(pool_specs) };
const struct option_group limit_options = { "Limits", limit_specs, COUNT_OF(limit_specs) };

static size_t usable_cpus(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return (size_t)CPU_COUNT(&allowed);
	return (size_t)MAX(1, sysconf(_SC_NPROCESSORS_ONLN));
}

struct limits limits_resolve(const struct limits *given, const struct limits *from_stream)
{
	uint64_t memory = given->max_memory_bytes ?: from_stream->max_memory_bytes ?: MAX(GIB, usable_cpus() * 32 * MIB);
	uint64_t queued = given->max_queued_bytes ?: from_stream->max_queued_bytes ?: memory / 4;
	return (struct limits){
		.max_memory_bytes = memory,
		.max_queued_bytes = MIN(MIN(queued, memory / 2), MOST_QUEUED_BYTES),
		.clear_state_ns = given->clear_state_ns ?: from_stream->clear_state_ns ?: DEFAULT_CLEAR_STATE_NS,
	};
}

size_t pool_size(uint64_t given)
{
	return given ?: MIN(usable_cpus(), MOST_DEFAULT_WORKERS);
}

#include "capture/perf/attachment.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "common/base/log.h"
#include "common/base/units.h"
#include "common/stream/warnings.h"
#include "common/system/perf_access.h"

// Events on CPUs also interrupt the programs that are not profiled. So while descriptors last, they are used
// only for a target that exceeds both of these.
enum { MANY_THREADS = 64, MANY_DESCRIPTORS = 4096 };
enum { SPARE_DESCRIPTORS = 32 };

static bool may_watch_cpus(void)
{
	struct system_finding unused;
	return perf_access_probe(ACCESS_WHOLE_SYSTEM, &unused);
}

bool attachment_may_sample_cpus(const struct capture_options *options, const struct plan *plan)
{
	// A CPU's counters mix the counts of all its tasks.
	ARRAY_EACH (source, &plan->sources)
		if (source_reads_counts(source))
			return false;
	return !options->tids.count && !options->no_inherit && may_watch_cpus();
}

static size_t count_sampled_threads(const struct target *target)
{
	size_t count = 0;
	ARRAY_EACH (thread, &target->threads)
		count += thread->is_sampled;
	return count;
}

static uint64_t descriptors_needed(const struct target *target, const struct plan *plan)
{
	uint64_t total = SPARE_DESCRIPTORS;
	ARRAY_EACH (source, &plan->sources) {
		size_t threads =
			source->role == ROLE_SIDEBAND ? target->threads.count : count_sampled_threads(target);
		size_t groups = target_attaches_to_cpus(target, source) ? 1 : threads;
		size_t cpus = source->cpus.count ?: target->cpus.present.count;
		total += cpus * (groups * source->members.count + !source->shares_rings);
		total += source_has_hardware(source) ? groups : 0; // For its target_clock.
	}
	return total;
}

static bool is_too_costly(const struct target *target, const struct plan *plan, uint64_t limit)
{
	uint64_t needed = descriptors_needed(target, plan);
	return needed > limit || (needed > MANY_DESCRIPTORS && target->threads.count > MANY_THREADS);
}

static void drop_siblings(struct target *target)
{
	size_t kept = 0;
	ARRAY_EACH (thread, &target->threads)
		if (thread->is_sampled)
			target->threads.items[kept++] = *thread;
	target->threads.count = kept;
}

bool attachment_choose(struct target *target, const struct plan *plan, struct error *err)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	getrlimit(RLIMIT_NOFILE, &limit);
	bool matches = capture_options_match_processes(target->options);
	if (matches || is_too_costly(target, plan, limit.rlim_cur)) {
		target->samples_cpus = attachment_may_sample_cpus(target->options, plan);
		target->follows_cpus = may_watch_cpus();
	}
	if (target->samples_cpus)
		log_detail("sampling whole CPUs, and keeping the samples of the target");
	uint64_t in_full = descriptors_needed(target, plan);
	size_t all_threads = target->threads.count;
	if (in_full > limit.rlim_cur && !target->follows_cpus)
		drop_siblings(target);
	uint64_t needed = descriptors_needed(target, plan);
	if (needed > limit.rlim_cur)
		return fail(err,
			    "attaching to %s threads on %zu CPUs takes %" PRIu64
			    " descriptors, and ulimit -Hn allows %" PRIu64
			    "; raise that, choose threads with -t, or %s",
			    format_count(target->threads.count).text, target->cpus.present.count, needed,
			    (uint64_t)limit.rlim_cur,
			    target->follows_cpus ? "record whole CPUs with -a or -G"
						 : "run as root, who can attach to the CPUs instead");
	if (target->threads.count < all_threads)
		warning_raise(
			WARNING_MAPPINGS_LEFT_OUT,
			"code that the other %s threads load from now on will have no stacks or names: following "
			"them takes %" PRIu64 " descriptors, and ulimit -Hn allows %" PRIu64
			"; raise that, or run as root",
			format_count(all_threads - target->threads.count).text, in_full,
			(uint64_t)limit.rlim_cur);
	if (matches && !target->samples_cpus && all_threads)
		warning_raise(WARNING_TARGET_LEFT_OUT,
			      "only the processes that match now%s are recorded; taking in "
			      "others later needs root, and no group, -t or --no-inherit",
			      target->options->no_inherit ? "" : " and their new children");
	return true;
}

#include "capture/coverage.h"

#include <sys/resource.h>

#include "common/stream/warnings.h"

#define LEAST_UPDATE_PERIOD_NS (50 * NS_PER_MS)
#define NOTABLE_NS (20 * NS_PER_MS) // The kernel tells CPU time in steps of 10 ms.

static void watch(watched_tasks *tasks, const number_list *ids, bool are_processes)
{
	ARRAY_EACH (id, ids)
		ARRAY_PUSH(tasks, { *id, are_processes });
}

void coverage_init(struct coverage *coverage, const struct session *session, const struct command *command)
{
	const struct target *target = session->context.target;
	*coverage = (struct coverage){ session, command };
	if (target->starts_at_exec)
		ARRAY_PUSH(&coverage->recorded, { (uint32_t)command->pid, true });
	watch(&coverage->recorded, &target->whole_pids, true);
	watch(&coverage->recorded, &target->options->tids, false);
	watch(&coverage->omitted, &target->omitted_children, true);
}

void coverage_deinit(struct coverage *coverage)
{
	ARRAY_DEINIT(&coverage->recorded);
	ARRAY_DEINIT(&coverage->omitted);
}

static void read_times(watched_tasks *tasks, bool is_first)
{
	ARRAY_EACH (task, tasks)
		if (proc_read_cpu_time(task->id, task->is_whole_process, &task->last) && is_first)
			task->first = task->last;
}

// Reading /proc can wait for a process that is in the middle of an exec, so the longer the recording has
// lasted, the more rarely it is done.
void coverage_update(struct coverage *coverage)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	// A command's times can be had at the end, whether it still runs or not.
	if (coverage->has_started &&
	    (now < coverage->update_time || coverage->session->context.target->starts_at_exec))
		return;
	read_times(&coverage->recorded, !coverage->has_started);
	read_times(&coverage->omitted, !coverage->has_started);
	coverage->start_time = coverage->start_time ?: now;
	coverage->has_started = true;
	coverage->update_time = now + MAX((now - coverage->start_time) / 4, LEAST_UPDATE_PERIOD_NS);
}

static struct cpu_time time_used(const watched_tasks *tasks)
{
	struct cpu_time sum = { 0 };
	ARRAY_EACH (task, tasks) {
		sum.user_ns += task->last.user_ns - MIN(task->last.user_ns, task->first.user_ns);
		sum.kernel_ns += task->last.kernel_ns - MIN(task->last.kernel_ns, task->first.kernel_ns);
	}
	return sum;
}

static uint64_t total_ns(struct cpu_time time)
{
	return time.user_ns + time.kernel_ns;
}

// Whether the profile is meant to show where CPU time goes, and this user could not have the kernel's part.
static bool lacks_kernel_time(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		ARRAY_EACH (member, &(*sampler)->source->members)
			if (member_triggers(member) && member->is_denied_kernel &&
			    (member_is_clock(member) || member->is_on_core))
				return true;
	return false;
}

static bool report_kernel_time(const struct session *session, struct cpu_time used)
{
	if (!lacks_kernel_time(session) || used.kernel_ns < MAX(NOTABLE_NS, total_ns(used) / 100))
		return false;
	warning_raise(
		WARNING_KERNEL_TIME_LEFT_OUT,
		"the profile covers about %.0f%% of the CPU time: the other %s of %s went to the kernel, which this "
		"user may not sample; use sudo, or run: sudo sysctl kernel.perf_event_paranoid=1",
		100 * (double)used.user_ns / (double)total_ns(used), format_duration(used.kernel_ns).text,
		format_duration(total_ns(used)).text);
	return true;
}

static bool report_children(const watched_tasks *omitted, struct cpu_time recorded)
{
	uint64_t used_ns = total_ns(time_used(omitted));
	if (used_ns < MAX(NOTABLE_NS, total_ns(recorded) / 20))
		return false;
	warning_raise(
		WARNING_CHILDREN_LEFT_OUT,
		"children that were already running are not recorded, and used %s of CPU time to the target's %s; "
		"add --descendants to include them",
		format_duration(used_ns).text, format_duration(total_ns(recorded)).text);
	return true;
}

static bool samples_cpu_time(const struct session *session)
{
	const struct member *leader = session->samplers.items[0]->source->members.items;
	return member_is_clock(leader) || (leader->is_on_core && leader->frequency);
}

static bool has_polled_counters(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		if ((*sampler)->source->role == ROLE_POLLED)
			return true;
	return false;
}

static const char *likely_cause_of_no_samples(const struct coverage *coverage, const struct drain *drain)
{
	const struct target *target = coverage->session->context.target;
	if (!coverage->has_started)
		return target->options->starts_disabled
			       ? "-D -1 waits for 'enable' on the --control channel, which never came"
			       : "the recording ended before the delay of -D did";
	if (drain->samples_taken)
		return "all were lost";
	if (drain->samples_filtered && !target->options->cgroup)
		return "all were filtered, as out of the config's scope or as unspool's own";
	if (target_takes_newcomers(target) && !target->threads.count)
		return "no process that matches -u or --name ran";
	if (!samples_cpu_time(coverage->session))
		return "the event did not occur in the target, or less often than its period, or --filter excluded it";
	if (target->is_system_wide)
		return "nothing ran in that cgroup or on those CPUs";
	if (total_ns(time_used(&coverage->recorded)) >= NOTABLE_NS)
		return "the target ran, but for less than one period, or only in a mode or on CPUs that were left out";
	return "the target used almost no CPU time; --off-cpu shows where it waits, and a higher -F catches brief work";
}

void coverage_report(struct coverage *coverage, const struct drain *drain)
{
	read_times(&coverage->recorded, false);
	read_times(&coverage->omitted, false);
	struct rusage usage;
	if (coverage->session->context.target->starts_at_exec && coverage->command->has_exited &&
	    getrusage(RUSAGE_CHILDREN, &usage) == 0)
		coverage->recorded.items->last =
			(struct cpu_time){ (uint64_t)usage.ru_utime.tv_sec * NS_PER_SECOND +
						   (uint64_t)usage.ru_utime.tv_usec * NS_PER_US,
					   (uint64_t)usage.ru_stime.tv_sec * NS_PER_SECOND +
						   (uint64_t)usage.ru_stime.tv_usec * NS_PER_US };
	struct cpu_time used = time_used(&coverage->recorded);
	bool is_explained = coverage->has_started && report_kernel_time(coverage->session, used);
	is_explained |= coverage->has_started && report_children(&coverage->omitted, used);
	if (!drain->samples_kept && !is_explained && !has_polled_counters(coverage->session))
		warning_raise_quietly(WARNING_NO_SAMPLES, "there are no samples: %s",
				      likely_cause_of_no_samples(coverage, drain));
}

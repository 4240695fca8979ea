#include "capture/perf/open_error.h"

#include <errno.h>

#include "capture/perf/hardware.h"
#include "capture/perf/resolve.h"
#include "common/system/perf_access.h"

static bool explain_missing_counter(const struct member *member, int cpu, struct error *err)
{
	if (!member->is_on_core)
		return fail(err, "the PMU %s has no such event", member->pmu);
	if (!perf_can_sample_cycles(-1))
		return fail(
			err,
			"this machine has no counter for it (most virtual machines have no PMU); try cpu-clock");
	return fail(err,
		    "the PMU of CPU %d counts cycles, but not this event; those that it names are in "
		    "/sys/bus/event_source/devices/*/events",
		    cpu);
}

static bool explain_hardware(const struct data_source *source, const struct member *member, int cause,
			     int cpu, struct error *err)
{
	struct perf_event_attr attr = trial_attr(member, (uint32_t)cpu);
	size_t earlier = (size_t)(member - source->members.items);
	if (earlier && perf_event_opens(&attr, cpu))
		return fail(
			err,
			"it works alone, but the PMU has no counter left for it after the group's first %zu events, "
			"or it belongs to another PMU; split the group",
			earlier);
	attr.precise_ip = 0;
	if (member->attr.precise_ip && perf_event_opens(&attr, cpu))
		return fail(
			err,
			"this PMU cannot sample it so precisely; try :P, which takes the most that it can");
	attr.freq = false;
	attr.sample_period = 0;
	if (member_triggers(member) && perf_event_opens(&attr, cpu))
		return fail(err,
			    "its PMU can count it but not sample it; try it in a group, as in {cpu-clock,%s}",
			    member->name);
	if (cause == ENOENT || cause == ENODEV || (member->is_on_core && !perf_can_sample_cycles(-1)))
		return explain_missing_counter(member, cpu, err);
	if (!member->is_on_core)
		return fail(
			err,
			"the PMU %s refuses it (%s); such PMUs often count only for whole CPUs and in all modes: "
			"try -a, with no modifiers, in a group such as {cpu-clock,%s}",
			member->pmu, strerror(cause), member->name);
	return fail(
		err,
		"the PMU of CPU %d refuses the code %#llx (%s); codes differ between CPU models, so check it and its modifiers against this one's manual",
		cpu, attr.config, strerror(cause));
}

bool explain_open_error(const struct data_source *source, const struct member *member, struct open_args args,
			clockid_t clock, struct error *err)
{
	int cause = errno;
	bool is_denied = cause == EACCES || cause == EPERM;
	if (is_denied && args.pid > 0 && !args.flags && geteuid())
		fail(err, "this user may not profile task %d; run as its owner or as root", args.pid);
	else if (is_denied)
		fail(err, "the kernel denies it to this user (%s); run as root", strerror(cause));
	else if (cause == EMFILE)
		fail(err, "its descriptors are more than ulimit -Hn allows");
	else if (cause == EOVERFLOW)
		fail(err, "its max-stack is above kernel.perf_event_max_stack");
	else if (cause == EBUSY)
		fail(err, "another program has the PMU to itself");
	else if (cause == EINVAL && !source_accepts_clock(source, clock))
		fail(err, "it cannot use the clock of -k; try monotonic");
	else if (member->attr.type == PERF_TYPE_BREAKPOINT && cause == ENOSPC)
		fail(err, "the CPU has no breakpoint register left; most have four");
	else if (member->attr.type == PERF_TYPE_BREAKPOINT && cause == EINVAL)
		fail(err,
		     "the CPU cannot watch that: ADDR must be a multiple of LEN, and x86 has w and rw, but not r");
	else if (member_is_hardware(member))
		explain_hardware(source, member, cause, args.cpu, err);
	else if (cause == ENOENT && args.flags)
		fail(err,
		     "the cgroup of -G is not one that the perf_event controller manages; enable a controller in its parent's cgroup.subtree_control");
	else if (cause == ENOENT)
		fail(err, "this kernel has no event with the config %#llx", member->attr.config);
	else
		fail(err,
		     "the kernel refuses it on CPU %d (perf_event_open: %s); check its terms and modifiers",
		     args.cpu, strerror(cause));
	return member == source->members.items ? false : error_prefix(err, "%s", member->name);
}

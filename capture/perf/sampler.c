#include "capture/perf/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "capture/perf/resolve.h"
#include "capture/perf/sizing.h"
#include "common/base/log.h"

enum { MOST_FILTERED_THREADS = 64 };

struct sampler *sampler_create(const struct data_source *source)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	sampler->source = source;
	sampler->ring_owner = sampler;
	sampler->attrs = xcalloc(source->members.count, sizeof(*sampler->attrs));
	return sampler;
}

static void close_events_from(struct sampler *sampler, size_t first)
{
	while (sampler->events.count > first)
		close(sampler->events.items[--sampler->events.count].fd);
}

void sampler_destroy(struct sampler *sampler)
{
	close_events_from(sampler, 0);
	ARRAY_DEINIT(&sampler->events);
	sampler_close_rings(sampler);
	free(sampler->attrs);
	free(sampler);
}

void sampler_close_rings(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler_ring_count(sampler); i++)
		ring_close(&sampler->rings[i]);
	free(sampler->rings);
	sampler->rings = NULL;
}

bool sampler_open_rings(struct sampler *sampler, clockid_t clock)
{
	const struct data_source *source = sampler->source;
	sampler_close_rings(sampler);
	sampler->rings = xcalloc(source->cpus.count, sizeof(*sampler->rings));
	for (size_t i = 0; i < source->cpus.count; i++) {
		if (!ring_open(&sampler->rings[i], source->cpus.items[i], clock, sampler->ring_bytes,
			       sizing_wake_bytes(source, sampler->ring_bytes)))
			return false;
		sampler->rings[i].largest_record = sizing_largest_record(source, sampler->ring_bytes);
	}
	return true;
}

static void make_attrs(struct sampler *sampler, const struct sampler_context *context)
{
	const struct data_source *source = sampler->source;
	uint32_t dump_bytes = sizing_dump_bytes(source, sampler->ring_owner->ring_bytes);
	bool needs_deferred_output = !context->has_deferred_output;
	for (size_t i = 0; i < source->members.count; i++) {
		struct perf_event_attr *attr = &sampler->attrs[i];
		*attr = attr_for_member(&context->settings, source, &source->members.items[i], dump_bytes);
		attr->disabled = i == 0; // Followers run whenever their leader does.
		attr->enable_on_exec = i == 0 && sampler->starts_at_exec;
		if (needs_deferred_output && attr_flag(attr, ATTR_DEFER_CALLCHAIN)) {
			attr_set_flag(attr, ATTR_DEFER_OUTPUT, true);
			// The kernel offers deferred chains only to those CPU-wide events that ask for some
			// other sideband too. This kind is rare, and is dropped on reading.
			attr->bpf_event = context->target->is_system_wide;
			needs_deferred_output = false;
		}
	}
}

static bool explain_open_error(const struct sampler *sampler, const struct member *member,
			       struct open_args args, clockid_t clock, struct error *err)
{
	int cause = errno;
	bool is_hardware = member->attr.type != PERF_TYPE_SOFTWARE && !member->tracepoint;
	if (is_hardware && (cause == ENOENT || cause == ENODEV))
		fail(err,
		     "this machine has no counter for it (most virtual machines have no PMU); try cpu-clock");
	else if (cause == EOPNOTSUPP)
		fail(err,
		     "this machine cannot sample it in this way; try without :p, or as a group's follower");
	else if ((cause == EACCES || cause == EPERM) && args.pid > 0 && !args.flags && geteuid())
		fail(err, "this user may not profile task %d; run as its owner or as root", args.pid);
	else if (cause == EMFILE)
		fail(err, "one descriptor for each event, thread and CPU is more than ulimit -Hn allows");
	else if (cause == EOVERFLOW)
		fail(err, "its max-stack is above kernel.perf_event_max_stack");
	else if (cause == EINVAL && !source_accepts_clock(sampler->source, clock))
		fail(err, "it cannot use the clock of -k; try monotonic");
	else if (cause == EINVAL && member->pmu && member_triggers(member))
		fail(err, "its PMU refuses to sample it; it may count in a group, as in {cpu-clock,%s}",
		     member->name);
	else
		fail(err, "the kernel refuses it on CPU %d (perf_event_open: %s)", args.cpu, strerror(cause));
	return member == sampler->source->members.items ? false : error_prefix(err, "%s", member->name);
}

static bool set_filter(int fd, const struct sampler *sampler, const struct member *member,
		       const number_list *own_threads, struct error *err)
{
	SCOPED_BUFFER struct buffer filter = { 0 };
	if (member->filter)
		buffer_printf(&filter, "(%s)", member->filter);
	enum event_role role = sampler->source->role;
	if (member->tracepoint && member_triggers(member) && role != ROLE_SCHED_TRACE)
		for (size_t i = 0; i < MIN(own_threads->count, MOST_FILTERED_THREADS); i++)
			buffer_printf(&filter, "%s%s != %u", filter.size ? " && " : "",
				      role == ROLE_WAKING ? "pid" : "common_pid", own_threads->items[i]);
	// Without a filter of the user's, failure costs nothing: our own samples are also dropped later.
	if (!filter.size || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, buffer_text(&filter)) == 0 ||
	    !member->filter)
		return true;
	return fail_misuse(err,
			   "the kernel refuses the filter '%s' (%s); the fields are in the format file of %s",
			   member->filter, strerror(errno), member->tracepoint);
}

// A thread that has exited meanwhile is no failure: its group is left out.
static bool open_group(struct sampler *sampler, struct sampler_context *context, uint32_t cpu_index,
		       struct open_args args, bool inherits, struct error *err)
{
	const struct data_source *source = sampler->source;
	const struct ring *rings = sampler->ring_owner->rings;
	size_t first = sampler->events.count;
	for (size_t i = 0; i < source->members.count; i++) {
		const struct member *member = &source->members.items[i];
		sampler->attrs[i].inherit = inherits;
		struct open_event event = { open_with_fallbacks(&context->missing, &sampler->attrs[i], args),
					    cpu_index };
		if (event.fd < 0 && errno == ESRCH) {
			close_events_from(sampler, first);
			return true;
		}
		if (event.fd < 0)
			return explain_open_error(sampler, member, args, context->settings.clock, err);
		bool is_connected =
			ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id) == 0 &&
			(!rings || ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, rings[cpu_index].fd) == 0);
		ARRAY_PUSH(&sampler->events, event);
		if (!is_connected)
			return fail(err, "cannot connect it to its ring: %s", strerror(errno));
		if (!set_filter(event.fd, sampler, member, &context->own_threads, err))
			return false;
		args.group_fd = sampler->events.items[first].fd;
	}
	return true;
}

static bool open_on_cpu(struct sampler *sampler, struct sampler_context *context, uint32_t cpu_index,
			struct error *err)
{
	const struct target *target = context->target;
	struct open_args args = { -1, (int)sampler->source->cpus.items[cpu_index], -1, 0 };
	// The sideband covers more than is sampled: a process can enter the cgroup with its mappings, and
	// any thread can change those of its siblings.
	bool is_sideband = sampler->source->role == ROLE_SIDEBAND;
	if (source_watches_all_tasks(sampler->source) || target->is_system_wide) {
		if (target->cgroup_fd >= 0 && !is_sideband && !source_watches_all_tasks(sampler->source)) {
			args.pid = target->cgroup_fd;
			args.flags = PERF_FLAG_PID_CGROUP;
		}
		return open_group(sampler, context, cpu_index, args, false, err);
	}
	ARRAY_EACH (thread, &target->threads) {
		args.pid = (pid_t)thread->tid;
		if ((thread->is_sampled || is_sideband) &&
		    !open_group(sampler, context, cpu_index, args, thread->inherits || is_sideband, err))
			return false;
	}
	return true;
}

bool sampler_open_events(struct sampler *sampler, struct sampler_context *context, struct error *err)
{
	const struct data_source *source = sampler->source;
	const struct target *target = context->target;
	sampler->starts_at_exec = target->starts_at_exec && !source_watches_all_tasks(source) &&
				  (!target->options->delay_ms || source->role == ROLE_SIDEBAND);
	make_attrs(sampler, context);
	fail(err, "the target has exited");
	size_t cpus_opened = 0;
	for (uint32_t cpu_index = 0; cpu_index < source->cpus.count; cpu_index++) {
		size_t first = sampler->events.count;
		if (open_on_cpu(sampler, context, cpu_index, err)) {
			cpus_opened++;
			continue;
		}
		if (!source->ignore_open_failure)
			return false;
		log_detail("%s: leaving out CPU %u: %s", source->origin, source->cpus.items[cpu_index],
			   err->message);
		close_events_from(sampler, first);
	}
	for (size_t i = 0; i < source->members.count; i++)
		if (attr_flag(&sampler->attrs[i], ATTR_DEFER_OUTPUT) &&
		    cpus_opened == target->online_cpus.count)
			context->has_deferred_output = true;
	return sampler->events.count != 0;
}

void sampler_switch(const struct sampler *sampler, bool on)
{
	SAMPLER_EACH_GROUP(leader, sampler)
	ioctl(leader->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool sampler_read_group(const struct sampler *sampler, const struct open_event *leader,
			struct reading *readings)
{
	uint64_t format = sampler->attrs[0].read_format;
	size_t count = sampler->source->members.count;
	// The number of members if it is a group, then for each a value, an id and perhaps its losses.
	size_t skipped = format & PERF_FORMAT_GROUP ? 1 : 0, stride = format & READ_FORMAT_LOST ? 3 : 2;
	size_t size = (skipped + count * stride) * sizeof(uint64_t);
	SCOPED_FREE uint64_t *words = xcalloc(size, 1);
	if (read(leader->fd, words, size) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint64_t *member = words + skipped + i * stride;
		readings[i] = (struct reading){ member[0], stride == 3 ? member[2] : 0 };
	}
	return true;
}

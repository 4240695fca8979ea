#include "capture/perf/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "capture/perf/open_error.h"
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
		fd_release(&sampler->events.items[--sampler->events.count].fd);
}

void sampler_destroy(struct sampler *sampler)
{
	close_events_from(sampler, 0);
	ARRAY_DEINIT(&sampler->events);
	target_clock_close(&sampler->clock);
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

static bool open_ring(struct sampler *sampler, size_t cpu_index, clockid_t clock)
{
	const struct data_source *source = sampler->source;
	struct ring *ring = &sampler->rings[cpu_index];
	if (!ring_open(ring, source->cpus.items[cpu_index], clock, sampler->ring_bytes,
		       sizing_wake_bytes(source, sampler->ring_bytes)))
		return false;
	ring->largest_record = sizing_largest_record(source, sampler->ring_bytes);
	return true;
}

bool sampler_open_rings(struct sampler *sampler, clockid_t clock)
{
	sampler_close_rings(sampler);
	sampler->rings = xcalloc(sampler->source->cpus.count, sizeof(*sampler->rings));
	for (size_t i = 0; i < source_online_cpus(sampler->source); i++)
		if (!open_ring(sampler, i, clock))
			return false;
	return true;
}

static void make_attrs(struct sampler *sampler, const struct sampler_context *context)
{
	const struct data_source *source = sampler->source;
	uint32_t dump_bytes = sizing_dump_bytes(source, sampler->ring_owner->ring_bytes);
	if (!source->dump_bytes && dump_bytes < RECORD_MAX_BYTES &&
	    dump_bytes == sizing_usual_dump_bytes(source))
		sampler->lowered_dump_bytes = dump_bytes;
	bool needs_deferred_output = !context->has_deferred_output;
	for (size_t i = 0; i < source->members.count; i++) {
		struct perf_event_attr *attr = &sampler->attrs[i];
		*attr = attr_for_member(&context->settings, source, &source->members.items[i], dump_bytes);
		// The idle task is never part of the target, and would only fill the rings.
		attr->exclude_idle |= member_is_clock(&source->members.items[i]) &&
				      context->target->samples_cpus && !context->target->is_system_wide;
		attr->disabled = i == 0; // Followers run whenever their leader does.
		attr->enable_on_exec = i == 0 && sampler->starts_at_exec;
		if (needs_deferred_output && attr_flag(attr, ATTR_DEFER_CALLCHAIN)) {
			attr_set_flag(attr, ATTR_DEFER_OUTPUT, true);
			// The kernel offers deferred chains only to those CPU-wide events that ask for some
			// other sideband too. This kind is rare, and is dropped on reading.
			attr->bpf_event = context->target->samples_cpus;
			needs_deferred_output = false;
		}
	}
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

static bool connect_to_ring(const struct sampler *sampler, struct open_event *event, struct error *err)
{
	struct ring *rings = sampler->ring_owner->rings;
	const struct data_source *source = sampler->source;
	const struct member *member =
		&source->members.items[(event - sampler->events.items) % source->members.count];
	if (rings &&
	    !stack_copier_attach(sampler->copier, source, member, event->fd, &rings[event->cpu_index], err))
		return false;
	if (rings && !ring_is_open(&rings[event->cpu_index]))
		return true;
	event->is_connected =
		!rings || ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, rings[event->cpu_index].fd) == 0;
	return event->is_connected || fail(err, "cannot connect it to its ring: %s", strerror(errno));
}

static bool identify(struct open_event *event, struct sampler_context *context, struct error *err)
{
	uint64_t id;
	if (ioctl(event->fd, PERF_EVENT_IOC_ID, &id) < 0)
		return fail(err, "cannot get its id: %s", strerror(errno));
	if (event->id)
		table_put(&context->declared_ids, id)->number = event->id;
	else
		event->id = id;
	return true;
}

// Sets *has_exited, and fails, if the thread has.
static bool open_group(struct sampler *sampler, struct sampler_context *context, struct open_event *group,
		       struct open_args args, bool *has_exited, struct error *err)
{
	const struct data_source *source = sampler->source;
	for (size_t i = 0; i < source->members.count; i++) {
		const struct member *member = &source->members.items[i];
		struct open_event *event = &group[i];
		member_encode_for_cpu(member, (uint32_t)args.cpu, &sampler->attrs[i]);
		event->fd = open_with_fallbacks(&context->missing, &sampler->attrs[i], args);
		*has_exited = event->fd < 0 && errno == ESRCH;
		if (event->fd < 0)
			return *has_exited ? fail(err, "the target has exited")
					   : explain_open_error(source, member, args, context->settings.clock,
								err);
		if (!identify(event, context, err) || !connect_to_ring(sampler, event, err) ||
		    !set_filter(event->fd, sampler, member, &context->own_threads, err))
			return false;
		args.group_fd = group->fd;
	}
	return true;
}

// The sideband covers more than is sampled, since a process can enter the cgroup with its mappings.
static bool open_cpu_group(struct sampler *sampler, struct sampler_context *context, struct open_event *group,
			   struct error *err)
{
	const struct data_source *source = sampler->source;
	struct open_args args = { -1, (int)source->cpus.items[group->cpu_index], -1, 0 };
	if (context->target->cgroup_fd >= 0 && source->role != ROLE_SIDEBAND &&
	    !source_watches_all_tasks(source)) {
		args.pid = context->target->cgroup_fd;
		args.flags = PERF_FLAG_PID_CGROUP;
	}
	bool unused;
	return open_group(sampler, context, group, args, &unused, err);
}

static struct open_event *add_group(struct sampler *sampler, uint32_t cpu_index)
{
	size_t first = sampler->events.count;
	for (size_t i = 0; i < sampler->source->members.count; i++)
		ARRAY_PUSH(&sampler->events, { .fd = -1, .cpu_index = cpu_index });
	return &sampler->events.items[first];
}

// The kernel refuses events on an offline CPU, but a stream can declare ids only at its start. So such a CPU
// gets made-up ids. They are far from the kernel's own, even in the low 32 bits that some tables use.
static bool attach_to_cpu(struct sampler *sampler, struct sampler_context *context, uint32_t cpu_index,
			  struct error *err)
{
	struct open_event *group = add_group(sampler, cpu_index);
	if (cpu_index < source_online_cpus(sampler->source))
		return open_cpu_group(sampler, context, group, err);
	for (size_t i = 0; i < sampler->source->members.count; i++)
		group[i].id = (UINT64_C(1) << 62) - ++context->reserved_id_count;
	return true;
}

// The sideband covers more than is sampled, since any thread can change the mappings of its siblings.
// A thread that has exited meanwhile is left out.
static bool attach_to_threads(struct sampler *sampler, struct sampler_context *context, uint32_t cpu_index,
			      struct error *err)
{
	const struct data_source *source = sampler->source;
	bool is_sideband = source->role == ROLE_SIDEBAND, has_exited = false;
	ARRAY_EACH (thread, &context->target->threads) {
		if (!thread->is_sampled && !is_sideband)
			continue;
		for (size_t i = 0; i < source->members.count; i++)
			sampler->attrs[i].inherit = thread->inherits || is_sideband;
		size_t first = sampler->events.count;
		struct open_args args = { (pid_t)thread->tid, (int)source->cpus.items[cpu_index], -1, 0 };
		if (open_group(sampler, context, add_group(sampler, cpu_index), args, &has_exited, err))
			continue;
		if (!has_exited)
			return false;
		close_events_from(sampler, first);
	}
	return true;
}

bool sampler_open_events(struct sampler *sampler, struct sampler_context *context, struct error *err)
{
	const struct data_source *source = sampler->source;
	const struct target *target = context->target;
	bool is_delayed = target->options->delay_ms || target->options->starts_disabled;
	sampler->starts_at_exec = target->starts_at_exec && !source_watches_all_tasks(source) &&
				  (!is_delayed || source->role == ROLE_SIDEBAND);
	sampler->is_on = sampler->starts_at_exec;
	make_attrs(sampler, context);
	size_t online_cpus_opened = 0;
	for (uint32_t cpu_index = 0; cpu_index < source->cpus.count; cpu_index++) {
		size_t first = sampler->events.count;
		bool is_online = cpu_index < source_online_cpus(source);
		if (target_attaches_to_cpus(target, source)
			    ? attach_to_cpu(sampler, context, cpu_index, err)
			    : attach_to_threads(sampler, context, cpu_index, err)) {
			online_cpus_opened += is_online;
			continue;
		}
		if (is_online && !source->ignore_open_failure)
			return false;
		log_detail("%s: leaving out CPU %u: %s", source->origin, source->cpus.items[cpu_index],
			   err->message);
		close_events_from(sampler, first);
	}
	for (size_t i = 0; i < source->members.count; i++)
		if (attr_flag(&sampler->attrs[i], ATTR_DEFER_OUTPUT) &&
		    online_cpus_opened == target->cpus.online.count)
			context->has_deferred_output = true;
	bool needs_clock = source_has_hardware(source) && !target_attaches_to_cpus(target, source);
	return online_cpus_opened && sampler->events.count &&
	       (!needs_clock || target_clock_open(&sampler->clock, target, sampler->starts_at_exec, err));
}

// The target's clock starts after the events and stops before them. Otherwise they would seem to have been
// multiplexed for the time between.
void sampler_switch(struct sampler *sampler, bool on)
{
	sampler->is_on = on;
	target_clock_switch(&sampler->clock, false);
	SAMPLER_EACH_GROUP (leader, sampler)
		ioctl(leader->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		target_clock_switch(&sampler->clock, true);
}

// When a CPU goes offline, the kernel stops the events that are attached to it for good.
static bool reopen_cpu_group(struct sampler *sampler, struct sampler_context *context,
			     struct open_event *group, struct error *err)
{
	for (size_t i = 0; i < sampler->source->members.count; i++) {
		fd_release(&group[i].fd);
		group[i] = (struct open_event){ -1, group[i].cpu_index, group[i].id };
	}
	if (!open_cpu_group(sampler, context, group, err))
		return false;
	if (sampler->is_on)
		ioctl(group->fd, PERF_EVENT_IOC_ENABLE, 0);
	return true;
}

bool sampler_resume_cpu(struct sampler *sampler, struct sampler_context *context, uint32_t cpu, bool *had_gap,
			struct error *err)
{
	const struct data_source *source = sampler->source;
	for (size_t i = 0; i < sampler_ring_count(sampler); i++)
		if (source->cpus.items[i] == cpu && !ring_is_open(&sampler->rings[i]) &&
		    !open_ring(sampler, i, context->settings.clock))
			return fail(err, "cannot make a ring: %s", strerror(errno));
	bool is_on_cpus = target_attaches_to_cpus(context->target, source), has_events = false;
	for (size_t i = 0; i < sampler->events.count; i += is_on_cpus ? source->members.count : 1) {
		struct open_event *event = &sampler->events.items[i];
		if (source->cpus.items[event->cpu_index] != cpu)
			continue;
		has_events = true;
		if (!is_on_cpus && event->is_connected)
			continue;
		*had_gap = true;
		if (is_on_cpus ? !reopen_cpu_group(sampler, context, event, err)
			       : !connect_to_ring(sampler, event, err))
			return false;
	}
	bool is_wanted = source->role == ROLE_SIDEBAND ||
			 (number_list_has(&source->cpus, cpu) && !source->ignore_open_failure);
	return has_events || !is_wanted || fail(err, "no event could be opened for it at the start");
}

bool sampler_read_group(const struct sampler *sampler, const struct open_event *leader,
			struct reading *readings)
{
	uint64_t format = sampler->attrs[0].read_format;
	size_t count = sampler->source->members.count;
	bool has_times = format & PERF_FORMAT_TOTAL_TIME_ENABLED, has_losses = format & READ_FORMAT_LOST;
	bool is_group = format & PERF_FORMAT_GROUP;
	// A group reads as its size, the times, and a value, an id and the losses for each member. A single
	// event has its value in place of the size.
	size_t size = (is_group + 2 * has_times + count * (2 + has_losses)) * sizeof(uint64_t);
	SCOPED_FREE uint8_t *bytes = xcalloc(size, 1);
	if (read(leader->fd, bytes, size) != (ssize_t)size)
		return false;
	struct cursor in = cursor_over(bytes, size);
	struct reading reading = { .value = cursor_u64(&in) };
	reading.enabled_ns = has_times ? cursor_u64(&in) : 0;
	reading.running_ns = has_times ? cursor_u64(&in) : 0;
	for (size_t i = 0; i < count; i++) {
		if (is_group)
			reading.value = cursor_u64(&in);
		cursor_u64(&in);
		reading.lost = has_losses ? cursor_u64(&in) : 0;
		readings[i] = reading;
	}
	return true;
}

#include "capture/drain/sleepers.h"

#include <fcntl.h>

#include "capture/drain/sleeper_sample.h"
#include "capture/folder.h"
#include "common/stream/warnings.h"

#define READ_FOR_NS NS_PER_MS // In one pass, since the rings fill meanwhile.

// An event on a cgroup covers its descendants too. The older hierarchy has another name for the list.
static void list_cgroup(int folder, number_list *tids)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	if (!folder_read(folder, "cgroup.threads", 64 * MIB, &text) &&
	    !folder_read(folder, "tasks", 64 * MIB, &text))
		return;
	char *rest = buffer_text(&text);
	for (uint32_t tid; (tid = (uint32_t)strtoul(rest, &rest, 10));)
		ARRAY_PUSH(tids, tid);
	SCOPED_TEXTS owned_text_list names = { 0 };
	folder_list(folder, ".", &names);
	ARRAY_EACH (name, &names) {
		SCOPED_FD int child = openat(folder, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (child >= 0)
			list_cgroup(child, tids);
	}
}

// Only threads that the events cover may be listed, or the ends of their waits would never be seen.
static void list_sampled_threads(const struct task_tracker *tracker, number_list *tids)
{
	const struct target *target = tracker->session->context.target;
	if (target->cgroup_fd >= 0) {
		list_cgroup(target->cgroup_fd, tids);
		return;
	}
	bool all_inherit = true;
	ARRAY_EACH (thread, &target->threads) {
		all_inherit &= thread->inherits;
		if (thread->is_sampled && !target->samples_cpus)
			ARRAY_PUSH(tids, thread->tid);
	}
	TABLE_EACH (entry, &tracker->tasks.by_tid)
		if (target->samples_cpus || (all_inherit && ((const struct task *)entry->pointer)->is_new))
			ARRAY_PUSH(tids, (uint32_t)entry->key);
}

void sleepers_begin(struct sleeper_search *search, const struct task_tracker *tracker)
{
	sleepers_end(search);
	ARRAY_EACH (each, &tracker->session->samplers) {
		const struct sampler *sampler = *each;
		if (sampler->source->role != ROLE_OFF_CPU || sampler->source->records_switches)
			continue;
		search->sampler = sampler;
		list_sampled_threads(tracker, &search->tids);
		number_list_sort(&search->tids);
		search->list_fd = sampler->source->bpf.most_bytes
					  ? program_list_sleepers(sampler->copier->program, &search->tids)
					  : -1;
		return;
	}
}

void sleepers_end(struct sleeper_search *search)
{
	if (search->sampler)
		fd_release(&search->list_fd);
	number_list_deinit(&search->tids);
	*search = (struct sleeper_search){ 0 };
}

bool sleepers_have_work(const struct sleeper_search *search, const struct nonblocking_writer *writer)
{
	return search->sampler && writer_pressure(writer) == PRESSURE_NONE;
}

// The program gives threads in the order of their ids, and passes over those that are running.
static bool take_from_program(struct sleeper_search *search, struct sleeping_thread *out)
{
	ssize_t size = read(search->list_fd, out, sizeof(*out));
	if (size == sizeof(*out)) {
		while (search->next < search->tids.count && search->tids.items[search->next] < out->tid)
			search->next++;
		bool is_listed =
			search->next < search->tids.count && search->tids.items[search->next] == out->tid;
		search->next += is_listed;
		return is_listed;
	}
	if (!size)
		search->next = search->tids.count;
	fd_release(&search->list_fd);
	search->list_fd = -1; // After an error, /proc does for the rest.
	return false;
}

size_t sleepers_go_on(struct sleeper_search *search, struct sample_filter *filter)
{
	const struct task_tracker *tracker = filter->tracker;
	size_t written = 0;
	for (uint64_t start = clock_ns(CLOCK_MONOTONIC);
	     sleepers_have_work(search, tracker->describer.writer) &&
	     clock_ns(CLOCK_MONOTONIC) - start < READ_FOR_NS;) {
		struct sleeping_thread thread;
		if (search->next == search->tids.count) {
			sleepers_end(search);
		} else if (search->list_fd >= 0
				   ? take_from_program(search, &thread)
				   : sleeper_read_from_proc(search->tids.items[search->next++], &thread)) {
			const struct task *task = tasks_find(&tracker->tasks, thread.tid);
			written += task && sleeper_put_sample(filter, search->sampler, task->pid, &thread);
		}
	}
	return written;
}

void sleepers_give_up(struct sleeper_search *search)
{
	if (search->next < search->tids.count)
		warning_raise(
			WARNING_SLEEPERS_LEFT_OUT,
			"sampling ended before %zu of %zu threads were looked at, so the waits that those were "
			"already in are left out; record for longer",
			search->tids.count - search->next, search->tids.count);
	sleepers_end(search);
}

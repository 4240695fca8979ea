#include "common/pool/pool.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/pool/shared_store.h"
#include "common/pool/worker.h"
#include "common/pool/worker_process.h"
#include "common/process/module_table.h"
#include "common/stream/reader.h"

#define HANG_NS (10 * NS_PER_SECOND)

enum {
	MAX_OTHER_FDS = 4,
	BUSY_CHECK_MS = 10,      // A worker can grow by about 1 MB in each.
	IDLE_CHECK_MS = 500,     // Longer than a live round, so that waiting for the next costs no wake-up.
	MAX_ATTACHMENTS = 12000, // Each costs a worker up to four of the 65530 mappings that it may have.
	MAX_IDLE_DEATHS = 100,   // In a row, of workers that had not begun an item.

	// Replacing a worker that has done few jobs will not free memory for long.
	JOBS_OF_A_YOUNG_WORKER = 16,
	MAX_FUTILE_REPLACEMENTS = 3,
};

struct job_list {
	struct job *first, *last;
};

// One of the pool's workers. It outlasts its process, which is replaced from time to time.
struct pool_member {
	struct worker_process process;
	struct job_list waiting; // Jobs of its shard.
	bool is_retiring;        // It gets no more jobs, and ends when it has answered those it has.
	uint64_t last_sign_of_life, stalled_ns;
};

struct pool {
	struct pool_config config;
	struct pool_member *members;
	struct job_list waiting;    // Jobs for any worker.
	struct table crash_records; // By attachment.
	struct shared_store shared;
	struct pollfd *polled;
	uint64_t last_check;
	uint64_t next_clear_time;
	size_t next_to_clear;
	uint32_t idle_deaths, futile_replacements;
	bool has_failed;
	struct ending failure;
};

#define EACH_MEMBER(member, pool)                          \
	for (struct pool_member *member = (pool)->members; \
	     member < (pool)->members + (pool)->config.worker_count; member++)

void job_reset(struct job *job)
{
	job->request.size = job->reply.size = job->abandoned_items.count = 0;
	job->worker = 0;
	job->done = false;
	job->suspect = job->deaths = job->deaths_on_suspect = 0;
}

void job_deinit(struct job *job)
{
	buffer_deinit(&job->request);
	buffer_deinit(&job->reply);
	ARRAY_DEINIT(&job->abandoned_items);
}

static struct job_list *list_of(struct pool *pool, const struct job *job)
{
	if (job->worker == ANY_WORKER)
		return &pool->waiting;
	return &pool->members[(unsigned)job->worker % pool->config.worker_count].waiting;
}

static void list_append(struct job_list *list, struct job *job)
{
	job->next = NULL;
	*(list->first ? &list->last->next : &list->first) = job;
	list->last = job;
}

static void list_prepend(struct job_list *list, struct job *job)
{
	if (!list->first)
		list->last = job;
	job->next = list->first;
	list->first = job;
}

static void give_up(struct pool *pool, Unspool__End__Outcome outcome, const char *what, const char *detail)
{
	if (pool->has_failed)
		return;
	pool->has_failed = true;
	pool->failure.outcome = outcome;
	snprintf(pool->failure.reason, sizeof(pool->failure.reason), "%s: %s", what, detail);
}

// Ends the member's process and puts its unanswered jobs back, in order. The next job starts another.
// Workers that use memory which it shared go with it.
static int replace(struct pool *pool, struct pool_member *member)
{
	struct worker_process *process = &member->process;
	for (uint64_t number = process->jobs_sent; number > process->jobs_answered; number--) {
		struct job *job = process->jobs[(number - 1) % WORKER_SLOTS];
		list_prepend(list_of(pool, job), job);
	}
	process->figures->restarts++;
	member->is_retiring = false;
	member->stalled_ns = 0;
	int status = worker_process_end(process);
	bool must_end[MAX_WORKERS] = { 0 };
	shared_store_drop_worker(&pool->shared, (size_t)(member - pool->members), must_end);
	EACH_MEMBER (other, pool)
		if (must_end[other - pool->members] && other->process.pid)
			replace(pool, other);
	return status;
}

static void reap_worker(struct pool *pool, struct pool_member *member, bool has_hung)
{
	const struct worker_process *process = &member->process;
	uint32_t item = process->status->item, attachment = process->status->attachment;
	uint64_t number = process->status->jobs_finished;
	bool was_working = number >= process->jobs_answered && number < process->jobs_sent &&
			   (item != NO_ITEM || attachment != NO_ATTACHMENT);
	struct job *job = was_working ? process->jobs[number % WORKER_SLOTS] : NULL;

	int status = replace(pool, member);
	const char *cause = has_hung ? "Hung" : WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Exited";
	log_detail("replacing %s-%td: %s", pool->config.worker_name, member - pool->members, cause);
	bool was_killed = !has_hung && WIFSIGNALED(status) &&
			  (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
	if (job)
		blame_death(&pool->crash_records, job, item, attachment, was_killed);
	if (job && (item != NO_ITEM || job->deaths))
		return;
	if (++pool->idle_deaths == MAX_IDLE_DEATHS)
		give_up(pool, UNSPOOL__END__OUTCOME__STAGE_FAILED,
			"workers keep dying before they do any work", cause);
}

static void retire(struct pool *pool, struct pool_member *member)
{
	run_stats_own_stage()->state_clears += !member->is_retiring;
	member->is_retiring = true;
	if (!worker_process_load(&member->process))
		replace(pool, member);
}

static bool can_take_job(const struct pool_member *member)
{
	return !member->is_retiring && worker_process_load(&member->process) < WORKER_SLOTS;
}

static void send_first(struct pool *pool, struct pool_member *member, struct job_list *list)
{
	struct error err;
	if (!member->process.pid &&
	    !worker_process_start(&member->process, &pool->config, (size_t)(member - pool->members), &err)) {
		give_up(pool, UNSPOOL__END__OUTCOME__STAGE_FAILED, "cannot start a worker", err.message);
		return;
	}
	struct job *job = list->first;
	list->first = job->next;
	if (!worker_process_send(&member->process, job))
		reap_worker(pool, member, false);
	else if (member->process.attachments.count > MAX_ATTACHMENTS)
		retire(pool, member);
}

// Prefers the first member, whose caches are warmest, so that a light load starts few workers.
static struct pool_member *least_loaded(struct pool *pool)
{
	struct pool_member *best = NULL;
	EACH_MEMBER (member, pool)
		if (can_take_job(member) &&
		    (!best || worker_process_load(&member->process) < worker_process_load(&best->process)))
			best = member;
	return best;
}

static void dispatch(struct pool *pool)
{
	EACH_MEMBER (member, pool)
		while (!pool->has_failed && member->waiting.first && can_take_job(member))
			send_first(pool, member, &member->waiting);
	for (struct pool_member *member;
	     !pool->has_failed && pool->waiting.first && (member = least_loaded(pool));)
		send_first(pool, member, &pool->waiting);
}

// Growing counts as life, since one call into a library can spend long on loading a module.
static void check_for_hang(struct pool *pool, struct pool_member *member, uint64_t elapsed_ns)
{
	const struct worker_process *process = &member->process;
	uint64_t sign = process->status->heartbeat + process->figures->peak_private_bytes +
			process->figures->private_bytes;
	bool is_stalled = worker_process_load(process) && sign == member->last_sign_of_life;
	member->last_sign_of_life = sign;
	member->stalled_ns = is_stalled ? member->stalled_ns + elapsed_ns : 0;
	if (member->stalled_ns >= HANG_NS)
		reap_worker(pool, member, true);
	else if (is_stalled && run_stats_run_is_broken() && worker_process_is_stopped(process))
		replace(pool, member); // Nobody should have to wait for a run that has failed.
}

// Finds the largest worker of any stage, and the memory of all workers together.
static const struct process_figures *largest_worker(uint64_t *workers_bytes)
{
	const struct process_figures *largest = NULL;
	for (const struct stage_figures *stage = run_stats()->stages;
	     stage < run_stats()->stages + STAGE_COUNT; stage++) {
		for (const struct process_figures *worker = stage->workers;
		     worker < stage->workers + stage->worker_count; worker++) {
			*workers_bytes += worker->private_bytes;
			if (!largest || worker->private_bytes > largest->private_bytes)
				largest = worker;
		}
	}
	return largest;
}

static void shrink(struct pool *pool, struct pool_member *member, bool is_urgent)
{
	bool helps = member->is_retiring || member->process.jobs_answered >= JOBS_OF_A_YOUNG_WORKER ||
		     blame_growth(&pool->crash_records, &member->process.attachments);
	if (!helps && !is_urgent)
		return;
	pool->futile_replacements = helps ? 0 : pool->futile_replacements + 1;
	retire(pool, member);
	if (is_urgent && member->process.pid)
		replace(pool, member);
}

// Near the cap, the largest worker of the whole run is replaced, by whichever head it belongs to.
static void check_memory(struct pool *pool)
{
	uint64_t cap = pool->config.limits.max_memory_bytes, total = run_stats_total_bytes(),
		 workers_bytes = 0;
	if (!cap || total < cap / 100 * 80)
		return;
	const struct process_figures *largest = largest_worker(&workers_bytes);
	bool is_urgent = total > cap / 100 * 92;
	if (total - MIN(total, workers_bytes) > cap || pool->futile_replacements >= MAX_FUTILE_REPLACEMENTS) {
		SCOPED_FREE char *what = xasprintf("stopped at the memory cap of %s", format_size(cap).text);
		give_up(pool, UNSPOOL__END__OUTCOME__MEMORY_CAP, what,
			"clearing state did not help; raise --max-memory");
		return;
	}
	EACH_MEMBER (member, pool)
		if (member->process.pid && member->process.figures == largest &&
		    (total > cap || largest->private_bytes >= cap / 16))
			shrink(pool, member, is_urgent);
}

static void measure(struct pool *pool, struct pool_member *member)
{
	worker_process_measure(&member->process,
			       shared_store_bytes(&pool->shared, (size_t)(member - pool->members)));
}

static void supervise(struct pool *pool)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), elapsed_ns = now - pool->last_check;
	if (elapsed_ns < BUSY_CHECK_MS * NS_PER_MS)
		return;
	pool->last_check = now;
	run_stats_post(false);
	EACH_MEMBER (member, pool) {
		if (!member->process.pid)
			continue;
		if (member->process.status->heartbeat || worker_process_load(&member->process))
			measure(pool, member);
		// Time in which the head itself stood still, as after Ctrl-Z, is not held against a worker.
		check_for_hang(pool, member, MIN(elapsed_ns, IDLE_CHECK_MS * NS_PER_MS));
	}
	check_memory(pool);
}

struct pool *pool_create(const struct pool_config *config)
{
	raise_descriptor_limit();
	signal(SIGCHLD, SIG_DFL); // If it came ignored, there would be no status to wait for.
	struct pool *pool = NEW(struct pool, *config);
	pool->members = xcalloc(config->worker_count, sizeof(*pool->members));
	pool->polled = xcalloc(2 * config->worker_count + MAX_OTHER_FDS, sizeof(*pool->polled));
	run_stats_own_stage()->worker_count = (uint32_t)config->worker_count;
	return pool;
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	EACH_MEMBER (member, pool) {
		if (!member->process.pid)
			continue;
		measure(pool, member);
		kill(member->process.pid, SIGKILL); // All at once, so that they end side by side.
	}
	EACH_MEMBER (member, pool)
		if (member->process.pid)
			worker_process_end(&member->process);
	table_deinit(&pool->crash_records);
	shared_store_deinit(&pool->shared);
	free(pool->polled);
	free(pool->members);
	free(pool);
}

void pool_submit(struct pool *pool, struct job *job)
{
	job->done = false;
	list_append(list_of(pool, job), job);
	dispatch(pool);
}

static void collect(struct pool *pool, struct pool_member *member)
{
	uint64_t answered = member->process.jobs_answered;
	bool is_alive = worker_process_collect(&member->process);
	if (member->process.jobs_answered != answered)
		pool->idle_deaths = 0;
	if (!is_alive)
		reap_worker(pool, member, false);
	else if (member->is_retiring)
		retire(pool, member);
}

struct requester {
	struct pool *pool;
	struct pool_member *member;
};

static int give_attachment(struct pool *pool, struct pool_member *member, uint32_t number,
			   struct file_reply *reply)
{
	int fd;
	if (!worker_process_attach(&member->process, &pool->config, number,
				   crash_record_of(&pool->crash_records, number), reply, &fd))
		give_up(pool, UNSPOOL__END__OUTCOME__STAGE_FAILED, "cannot pass a file to a worker",
			error_cause(errno));
	return fd;
}

// A worker may ask for further files only on behalf of an attachment that it has.
static int open_for_worker(void *context, const struct file_request *request, struct file_reply *reply)
{
	const struct requester *from = context;
	struct pool *pool = from->pool;
	if (request->kind == FILE_ATTACHMENT)
		return give_attachment(pool, from->member, request->module, reply);
	if (request->kind > FILE_ATTACHMENT ||
	    !table_find(&from->member->process.attachments, request->module))
		return -1;
	if (request->kind < FILE_SHARED_PART)
		return module_table_open_file(pool->config.modules, request, reply);
	if (pool->config.worker_count == 1)
		return -1;
	return shared_store_answer(&pool->shared, (size_t)(from->member - pool->members), request, reply);
}

void pool_wait(struct pool *pool, struct pollfd *others, size_t other_count, bool block)
{
	size_t count = 0;
	bool is_busy = false;
	EACH_MEMBER (member, pool) {
		const struct worker_process *process = &member->process;
		pool->polled[count++] = (struct pollfd){ process->pid ? process->socket : -1, POLLIN };
		pool->polled[count++] = (struct pollfd){ process->pid ? process->file_socket : -1, POLLIN };
		is_busy |= worker_process_load(process) != 0;
	}
	struct pollfd *polled_others = pool->polled + count;
	for (size_t i = 0; i < other_count; i++)
		pool->polled[count++] = (struct pollfd){ others[i].fd, others[i].events };
	poll(pool->polled, count, !block || pool->has_failed ? 0 : is_busy ? BUSY_CHECK_MS : IDLE_CHECK_MS);
	for (size_t i = 0; i < other_count; i++)
		others[i].revents = polled_others[i].revents;

	EACH_MEMBER (member, pool) {
		const struct pollfd *sockets = &pool->polled[2 * (member - pool->members)];
		if (!member->process.pid) // It may have gone with another since the poll.
			continue;
		if (sockets[0].revents)
			collect(pool, member);
		else if (sockets[1].revents &&
			 !file_request_answer(member->process.file_socket, open_for_worker,
					      &(struct requester){ pool, member }))
			reap_worker(pool, member, false);
	}
	supervise(pool);
	dispatch(pool);
}

void pool_note_time(struct pool *pool, uint64_t record_time)
{
	uint64_t step = pool->config.limits.clear_state_ns / pool->config.worker_count;
	if (!step || !record_time || record_time < pool->next_clear_time)
		return;
	// One worker at a time, so that the others keep up meanwhile.
	struct pool_member *member = &pool->members[pool->next_to_clear % pool->config.worker_count];
	if (pool->next_clear_time && member->process.pid)
		retire(pool, member);
	pool->next_to_clear += pool->next_clear_time != 0;
	pool->next_clear_time = record_time + step;
}

const struct ending *pool_failure(const struct pool *pool)
{
	return pool->has_failed ? &pool->failure : NULL;
}

// The test program doubles as the worker. Each byte of a request is an item that tells it how to behave,
// and each byte of the reply tells what became of that item.
#include "common/pool/pool.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/units.h"
#include "common/ipc/run_stats.h"
#include "common/pool/worker.h"
#include "common/stream/reader.h"
#include "tests/support/shell.h"

enum { ATTACHMENT = 7 };
#define CAP_BYTES (200 * MIB)

static struct attachment attached;
static bool is_first_worker;

static void attach(void *context, const struct attachment *attachment)
{
	(void)context;
	attached = *attachment;
	is_first_worker = attachment->description[0];
}

// Grows to the cap and waits for the head to notice, so that the outcome does not depend on its pace.
static void outgrow_the_cap(void)
{
	for (uint64_t size = 0;; size += 4 * MIB, worker_progress()) {
		if (size < CAP_BYTES * 95 / 100 &&
		    mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			 -1, 0) == MAP_FAILED)
			abort();
		usleep(1000);
	}
}

static uint8_t behave(uint8_t order)
{
	if (order == 'm' || order == 'M' || order == 'g' || order == 'G')
		worker_enter_attachment(ATTACHMENT);
	if (order == 'c' || (order == 'm' && !attached.crash_count) ||
	    (order == 'M' && attached.crash_count < MAX_CRASHES))
		raise(SIGUSR1);
	if (order == 'k' && is_first_worker)
		raise(SIGKILL);
	if (order == 'h' && is_first_worker)
		raise(SIGSTOP);
	if (order == 'G' || (order == 'g' && !attached.blamed_for_size))
		outgrow_the_cap();
	return order == 'm' || order == 'M' || order == 'g' ? (uint8_t)('0' + attached.crash_count) : order;
}

static void serve(void *context, const uint8_t *request, size_t size, struct buffer *reply)
{
	(void)context;
	if (attached.number != ATTACHMENT)
		worker_fetch_attachment(ATTACHMENT);
	for (uint32_t i = 0; i < size; i++)
		buffer_append_u8(reply, worker_begin_item(i) ? behave(request[i]) : '-');
}

__attribute__((constructor)) static void become_worker_if_asked(void)
{
	if (worker_is_this_process())
		_exit(worker_run(&(struct worker_handlers){ attach, serve }));
}

static int describe(void *context, uint32_t attachment, struct buffer *description)
{
	(void)context, (void)attachment;
	static int workers;
	buffer_append_u8(description, !workers++);
	return -1;
}

static struct pool *start_pool(size_t workers, struct limits limits)
{
	static char *argv[] = { "test", NULL };
	struct error err;
	cr_assert(run_stats_join(-1, STAGE_UNWIND, &err));
	return pool_create(&(struct pool_config){ "test-worker", workers, argv, limits, describe });
}

// Submits each word as a job, all at once, and returns the replies as words.
static const char *run_jobs(struct pool *pool, const char *words)
{
	struct job jobs[16] = { 0 };
	size_t count = 0;
	for (const char *word = words; *word; word += strspn(word, " "), count++) {
		buffer_append(&jobs[count].request, word, strcspn(word, " "));
		word += jobs[count].request.size;
		jobs[count].worker = ANY_WORKER;
		pool_submit(pool, &jobs[count]);
	}
	const char *replies = "";
	for (size_t i = 0; i < count; i++) {
		while (!jobs[i].done && !pool_failure(pool))
			pool_wait(pool, NULL, 0, true);
		replies = text_of("%s%s%s", replies, i ? " " : "", buffer_text(&jobs[i].reply));
		job_deinit(&jobs[i]);
	}
	return replies;
}

static uint32_t restarts(size_t worker)
{
	return run_stats_own_stage()->workers[worker].restarts;
}

TestSuite(pool, .timeout = 100);

Test(pool, jobs_spread_over_workers)
{
	struct pool *pool = start_pool(3, (struct limits){ 0 });
	cr_expect_str_eq(run_jobs(pool, "a b d e f"), "a b d e f");
	for (size_t i = 0; i < 3; i++)
		cr_expect_str_eq(run_ok("cat /proc/%d/comm", run_stats_own_stage()->workers[i].pid),
				 text_of("test-worker-%zu\n", i));
	pool_destroy(pool);
}

Test(pool, a_killed_worker_is_replaced_and_all_its_jobs_are_redone)
{
	struct pool *pool = start_pool(1, (struct limits){ 0 });
	cr_expect_str_eq(run_jobs(pool, "a bkb d e f"), "a bkb d e f");
	cr_expect_eq(restarts(0), 1);
	pool_destroy(pool);
}

Test(pool, a_hung_worker_is_replaced)
{
	struct pool *pool = start_pool(1, (struct limits){ 0 });
	cr_expect_str_eq(run_jobs(pool, "aha b"), "aha b");
	cr_expect_eq(restarts(0), 1);
	pool_destroy(pool);
}

Test(pool, an_item_that_keeps_killing_workers_costs_only_itself)
{
	struct pool *pool = start_pool(1, (struct limits){ 0 });
	cr_expect_str_eq(run_jobs(pool, "a bcbcb d"), "a b-b-b d");
	cr_expect_eq(restarts(0), 6);
	pool_destroy(pool);
}

Test(pool, an_attachment_that_kills_workers_is_struck_once_for_all_its_items)
{
	struct pool *pool = start_pool(1, (struct limits){ 0 });
	cr_expect_str_eq(run_jobs(pool, "amm mb"), "a11 1b");
	cr_expect_eq(restarts(0), 3);
	cr_expect_str_eq(run_jobs(pool, "MaM"), "2a2");
	pool_destroy(pool);
}

Test(pool, an_attachment_that_cannot_fit_under_the_cap_is_struck_for_size)
{
	struct pool *pool = start_pool(1, (struct limits){ .max_memory_bytes = CAP_BYTES });
	cr_expect_str_eq(run_jobs(pool, "aga b"), "a1a b");
	cr_expect_null(pool_failure(pool));
	pool_destroy(pool);
}

Test(pool, the_run_stops_when_nothing_brings_memory_under_the_cap)
{
	struct pool *pool = start_pool(1, (struct limits){ .max_memory_bytes = CAP_BYTES });
	run_jobs(pool, "G");
	cr_assert_not_null(pool_failure(pool));
	cr_expect_eq(pool_failure(pool)->outcome, UNSPOOL__END__OUTCOME__MEMORY_CAP);
	expect_contains(pool_failure(pool)->reason, "200.0 MB");
	pool_destroy(pool);
}

Test(pool, clearing_state_ends_one_worker_at_a_time_by_record_time)
{
	struct pool *pool = start_pool(2, (struct limits){ .clear_state_ns = 1000 });
	run_jobs(pool, "a b");
	pid_t first = run_stats_own_stage()->workers[0].pid;
	pool_note_time(pool, 5000);
	pool_note_time(pool, 5499);
	cr_expect_eq(restarts(0) + restarts(1), 0);
	pool_note_time(pool, 5500);
	cr_expect(restarts(0) == 1 && restarts(1) == 0);
	cr_expect_eq(kill(first, 0), -1, "its memory is returned because the process is gone");
	pool_note_time(pool, 6000);
	cr_expect(restarts(0) == 1 && restarts(1) == 1);
	cr_expect_eq(run_stats_own_stage()->state_clears, 2);
	cr_expect_str_eq(run_jobs(pool, "a b"), "a b");
	pool_destroy(pool);
}

#include "symbolize/head/segments.h"

#include "common/base/units.h"
#include "common/perf/sideband.h"
#include "common/stream/interrupt.h"

enum { SEGMENT_RECORDS = 4096, SEGMENT_LOCATIONS = 4096 };
#define SEGMENT_BYTES MIB
#define MAX_BYTES_IN_FLIGHT (6 * MIB)

void segments_init(struct segments *segments, struct catalog *catalog, struct stream_writer *writer,
		   const struct pool_config *workers)
{
	*segments = (struct segments){ catalog, writer, pool_create(workers), workers->worker_count };
	lookups_init(&segments_open(segments)->lookups, segments->worker_count);
}

static void end_workers(struct segments *segments)
{
	if (!segments->pool)
		return;
	if (pool_failure(segments->pool))
		segments->failure = *pool_failure(segments->pool);
	pool_destroy(segments->pool);
	segments->pool = NULL;
}

void segments_deinit(struct segments *segments)
{
	end_workers(segments);
	for (size_t i = 0; i < MAX_SEGMENTS; i++) {
		buffer_deinit(&segments->ring[i].records);
		lookups_deinit(&segments->ring[i].lookups);
		ARRAY_DEINIT(&segments->ring[i].rows.locations);
	}
	buffer_deinit(&segments->definitions);
	job_deinit(&segments->urgent_job);
}

bool segments_must_stop(const struct segments *segments)
{
	return segments->writer_has_failed || stage_interrupted || !segments->pool ||
	       pool_failure(segments->pool);
}

static void write_oldest(struct segments *segments)
{
	struct segment *segment = &segments->ring[segments->written++ % MAX_SEGMENTS];
	segments->definitions.size = 0;
	catalog_define(segments->catalog, &segment->rows, &segment->lookups, &segments->definitions);
	stream_writer_write(segments->writer, segments->definitions.bytes, segments->definitions.size);
	stream_writer_write(segments->writer, segment->records.bytes, segment->records.size);
	segments->bytes_in_flight -= segment->records.size;
	buffer_deinit(&segment->records);
	lookups_deinit(&segment->lookups);
	segment->name_bytes = segments->catalog->name_bytes;
}

static void write_ready(struct segments *segments)
{
	while (segments->written < segments->closed &&
	       lookups_are_done(&segments->ring[segments->written % MAX_SEGMENTS].lookups))
		write_oldest(segments);
	struct error reported_on_commit;
	if (!stream_writer_flush(segments->writer, &reported_on_commit))
		segments->writer_has_failed = true;
}

static void attend(struct segments *segments, int input_fd, bool block)
{
	struct pollfd others[] = { { .fd = stream_writer_fd(segments->writer) },
				   { .fd = input_fd, .events = POLLIN } };
	if (segments_must_stop(segments))
		return;
	pool_wait(segments->pool, others, COUNT_OF(others), block);
	if (others[0].revents)
		segments->writer_has_failed = true;
	write_ready(segments);
}

void segments_wait(struct segments *segments, int input_fd)
{
	attend(segments, input_fd, true);
}

// Once the run must stop, the workers are ended, and what they had not named goes out without names.
static void await_oldest(struct segments *segments)
{
	if (!segments_must_stop(segments)) {
		segments_wait(segments, -1);
		return;
	}
	end_workers(segments);
	write_oldest(segments);
}

void segments_cut(struct segments *segments)
{
	struct segment *segment = segments_open(segments);
	if (!segment->record_count)
		return;
	segment->rows = catalog_cut(segments->catalog);
	segment->record_count = 0;
	segments->bytes_in_flight += segment->records.size;
	segments->closed++;
	if (!segments_must_stop(segments))
		lookups_submit(&segment->lookups, segments->pool);
	attend(segments, -1, false);
	while (segments->closed - segments->written == MAX_SEGMENTS ||
	       segments->bytes_in_flight > MAX_BYTES_IN_FLIGHT)
		await_oldest(segments);
	lookups_init(&segments_open(segments)->lookups, segments->worker_count);
}

static void drain(struct segments *segments)
{
	segments_cut(segments);
	while (segments->written < segments->closed)
		await_oldest(segments);
}

void segments_restart(struct segments *segments)
{
	struct segment *segment = segments_open(segments);
	marker_encode(RECORD_RESTART, &segment->records);
	segment->record_count++;
	drain(segments);
	catalog_restart(segments->catalog);
	for (size_t i = 0; i < MAX_SEGMENTS; i++)
		segments->ring[i].name_bytes = 0;
}

void segments_end_record(struct segments *segments)
{
	struct segment *segment = segments_open(segments);
	segment->record_count++;
	// How many names have come back by now depends on timing; how many had a whole ring ago does not.
	if (catalog_is_full(segments->catalog, segment->name_bytes))
		segments_restart(segments);
	else if (segment->record_count == SEGMENT_RECORDS || segment->records.size >= SEGMENT_BYTES ||
		 segment->lookups.job_by_location.count >= SEGMENT_LOCATIONS)
		segments_cut(segments);
}

struct cursor segments_ask_now(struct segments *segments, struct question question, const void *details,
			       size_t size)
{
	struct job *job = &segments->urgent_job;
	if (segments_must_stop(segments)) // The pool may then still hold the last one.
		return cursor_over("", 0);
	job_reset(job);
	job->worker = ANY_WORKER;
	buffer_append(&job->request, &question, sizeof(question));
	buffer_append(&job->request, details, size);
	pool_submit(segments->pool, job);
	while (!job->done && !segments_must_stop(segments))
		pool_wait(segments->pool, NULL, 0, true);
	return cursor_over(job->reply.bytes, job->done ? job->reply.size : 0);
}

void segments_note_time(struct segments *segments, uint64_t record_time)
{
	if (segments->pool)
		pool_note_time(segments->pool, record_time);
}

const struct ending *segments_finish(struct segments *segments)
{
	drain(segments);
	end_workers(segments);
	return segments->failure.outcome == UNSPOOL__END__OUTCOME__COMPLETE ? NULL : &segments->failure;
}

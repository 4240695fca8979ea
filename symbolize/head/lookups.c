#include "symbolize/head/lookups.h"

void lookups_init(struct lookups *lookups, size_t worker_count)
{
	*lookups = (struct lookups){ .worker_count = worker_count,
				     .jobs = xcalloc(worker_count + 1, sizeof(*lookups->jobs)),
				     .replies = xcalloc(worker_count + 1, sizeof(*lookups->replies)) };
	lookups->jobs[worker_count].done = true;
}

void lookups_deinit(struct lookups *lookups)
{
	for (size_t i = 0; lookups->jobs && i <= lookups->worker_count; i++)
		job_deinit(&lookups->jobs[i]);
	free(lookups->jobs);
	free(lookups->replies);
	ARRAY_DEINIT(&lookups->job_by_location);
	ARRAY_DEINIT(&lookups->lines);
	*lookups = (struct lookups){ 0 };
}

void lookups_ask(struct lookups *lookups, uint32_t shard, struct question question)
{
	uint16_t worker = (uint16_t)(shard % lookups->worker_count);
	struct job *job = &lookups->jobs[worker];
	job->worker = worker;
	buffer_append(&job->request, &question, sizeof(question));
	ARRAY_PUSH(&lookups->job_by_location, worker);
}

void lookups_ask_with(struct lookups *lookups, uint32_t shard, struct question question, const void *details,
		      size_t size)
{
	lookups_ask(lookups, shard, question);
	buffer_append(&lookups->jobs[shard % lookups->worker_count].request, details, size);
}

void lookups_answer(struct lookups *lookups, const struct resolved *answer)
{
	answer_encode(answer, &lookups->jobs[lookups->worker_count].reply);
	ARRAY_PUSH(&lookups->job_by_location, (uint16_t)lookups->worker_count);
}

void lookups_submit(struct lookups *lookups, struct pool *pool)
{
	for (size_t i = 0; i < lookups->worker_count; i++)
		if (lookups->jobs[i].request.size)
			pool_submit(pool, &lookups->jobs[i]);
}

bool lookups_are_done(const struct lookups *lookups)
{
	for (size_t i = 0; i < lookups->worker_count; i++)
		if (lookups->jobs[i].request.size && !lookups->jobs[i].done)
			return false;
	return true;
}

bool lookups_take(struct lookups *lookups, struct resolved *out)
{
	size_t index = lookups->job_by_location.items[lookups->taken++];
	const struct job *job = &lookups->jobs[index];
	struct cursor *reply = &lookups->replies[index];
	if (!reply->next && job->done)
		*reply = cursor_over(job->reply.bytes, job->reply.size);
	return answer_decode(reply, &lookups->lines, out);
}

// The names that one segment of the stream waits for. Each new location is either put to a worker or
// answered on the spot, and the answers come back in the order of the locations.
#pragma once

#include "common/pool/pool.h"
#include "symbolize/protocol.h"

struct lookups {
	size_t worker_count;
	// One for each worker, then one that is never submitted, whose reply holds the head's own answers.
	struct job *jobs;
	struct cursor *replies;
	ARRAY(uint16_t) job_by_location;
	size_t taken;
	line_list lines;
};

void lookups_init(struct lookups *lookups, size_t worker_count);
void lookups_deinit(struct lookups *lookups);

// Questions with the same shard go to the same worker.
void lookups_ask(struct lookups *lookups, uint32_t shard, struct question question);
// For a question of a kind that has details.
void lookups_ask_with(struct lookups *lookups, uint32_t shard, struct question question, const void *details,
		      size_t size);
void lookups_answer(struct lookups *lookups, const struct resolved *answer);

void lookups_submit(struct lookups *lookups, struct pool *pool);
bool lookups_are_done(const struct lookups *lookups);

// Gives the next location's answer, borrowed until the next call. Fails if its job is not done.
bool lookups_take(struct lookups *lookups, struct resolved *out);

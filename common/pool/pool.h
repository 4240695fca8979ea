// A head's pool of worker processes. Workers keep only caches, so the pool can replace one at any time:
// when it dies or hangs, to clear its state, or to stay under the memory cap. Its jobs are then redone.
//
// A job is a request of numbered items and a reply, both opaque here. Files that jobs need, such as
// modules, are attachments: the head numbers them, and a worker asks for each when it first needs it.
// Work that keeps killing workers is narrowed down and left out (blame.h).
#pragma once

#include <poll.h>

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/perf/recording.h"

struct ending;
struct module_table;
struct pool;

enum { ANY_WORKER = -1 };

// The head owns a job, and must leave it alone from submitting it until `done`. All zeros is an empty one.
struct job {
	struct buffer request;
	int worker; // ANY_WORKER, or a shard: any number, taken modulo the pool's size.
	bool done;
	struct buffer reply;

	// The pool's own.
	struct job *next;
	ARRAY(uint32_t) abandoned_items;
	uint64_t suspect;
	uint32_t deaths, deaths_on_suspect;
};

// Empties a job for reuse, keeping its buffers.
void job_reset(struct job *job);
void job_deinit(struct job *job);

struct pool_config {
	const char *worker_name; // "unspool-uw"; a dash and a number are added.
	size_t worker_count;     // Each starts when first needed.
	char **argv;             // The head's own: workers run the same program with the same options.
	struct limits limits;    // With defaults applied.
	// Appends what workers need to know about an attachment, and returns its descriptor (borrowed) or -1.
	// The number comes from a worker: if there is no such attachment, it appends nothing.
	int (*describe)(void *context, uint32_t attachment, struct buffer *description);
	void *context;
	struct module_table *modules; // Finds the further files that workers ask for.
};

struct pool *pool_create(const struct pool_config *config);

// Ends the workers and posts their final figures. Unfinished jobs are left as they are.
void pool_destroy(struct pool *pool);

// Never blocks.
void pool_submit(struct pool *pool, struct job *job);

// Waits until a job is done or one of `others` is ready (at most four; revents is filled), or for a signal.
// With `block` false it only collects what is ready. It may also return early; callers loop.
// All supervision happens here, including run_stats_post.
void pool_wait(struct pool *pool, struct pollfd *others, size_t other_count, bool block);

// Tells the time of the newest record, which paces the clearing of state.
void pool_note_time(struct pool *pool, uint64_t record_time);

// NULL while all is well. Else why the stage must end its stream now: the memory cap is exceeded and
// nothing helps, or workers cannot be started.
const struct ending *pool_failure(const struct pool *pool);

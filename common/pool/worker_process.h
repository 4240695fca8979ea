// One worker as its head sees it: starting it, handing it jobs, taking replies, measuring and ending it.
// What to do when it fails or grows is the pool's business.
#pragma once

#include "common/base/table.h"
#include "common/ipc/file_request.h"
#include "common/ipc/run_stats.h"
#include "common/pool/blame.h"
#include "common/pool/pool.h"
#include "common/pool/worker_protocol.h"

// All zeros is a worker that is not running.
struct worker_process {
	pid_t pid;
	int socket, file_socket, statm_fd; // The first carries jobs, and the second requests for files.
	int slots[WORKER_SLOTS];
	uint64_t slot_bytes[WORKER_SLOTS]; // The most that each has held.
	const struct worker_status *status;
	struct process_figures *figures;

	struct job *jobs[WORKER_SLOTS]; // Job number n is in slot n % WORKER_SLOTS.
	uint64_t jobs_sent, jobs_answered;
	struct table attachments; // Those sent, each with the bytes by which the worker grew in it.
};

bool worker_process_start(struct worker_process *worker, const struct pool_config *config, size_t index,
			  struct error *err);

// Kills it if need be, and returns its wait status. Its jobs are forgotten.
int worker_process_end(struct worker_process *worker);

bool worker_process_is_stopped(const struct worker_process *worker); // By a signal.

static inline size_t worker_process_load(const struct worker_process *worker)
{
	return worker->jobs_sent - worker->jobs_answered;
}

// Needs a free slot. The job counts as sent even on failure, after which the worker must be ended.
bool worker_process_send(struct worker_process *worker, struct job *job);

// Makes the reply to its request for an attachment, with a descriptor or -1. False, with errno, if there is a
// descriptor that cannot be copied.
bool worker_process_attach(struct worker_process *worker, const struct pool_config *config, uint32_t number,
			   union crash_record crash_record, struct file_reply *reply, int *fd);

// Marks as done each job whose reply has come. False if the worker has gone.
bool worker_process_collect(struct worker_process *worker);

// Posts its memory, with what it shares, and charges any growth to the attachment that it last worked on.
void worker_process_measure(struct worker_process *worker, uint64_t shared_bytes);

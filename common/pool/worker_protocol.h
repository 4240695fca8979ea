// What passes between a head and one of its workers. Both run the same program, so structs travel as they
// are.
//
// A worker has a few slots of shared memory, used in turn. The head puts a job in one and sends a message;
// the worker overwrites it with the reply and sends its size. The head keeps its own copy of every request
// and copies every reply out, so a worker can spoil nothing by dying at any moment.
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#define WORKER_SOCKET_VARIABLE "UNSPOOL_WORKER_SOCKET"
#define NO_ITEM UINT32_MAX

enum { WORKER_SLOTS = 3 };

// The descriptors of the first message, in order.
enum {
	SETUP_FD_STATUS,
	SETUP_FD_FILE_REQUESTS,
	SETUP_FD_SLOTS,
	SETUP_FD_COUNT = SETUP_FD_SLOTS + WORKER_SLOTS
};

struct setup_message {
	char name[16];
};

// In the slot: the request, padded to 8, and then the abandoned items as u32.
struct job_message {
	uint64_t request_size, abandoned_count;
};

// The text of the reply to a request for a FILE_ATTACHMENT. Only a path can make a description too long for
// it, and is then cut.
struct attachment_message {
	uint32_t crash_count, blamed_for_size;
	uint8_t description[PATH_MAX - 2 * sizeof(uint32_t)];
};

// Written by the worker, read by the head.
struct worker_status {
	_Atomic uint64_t heartbeat;
	_Atomic uint64_t jobs_finished;
	_Atomic uint32_t item;            // NO_ITEM between jobs.
	_Atomic uint32_t attachment;      // The one being worked on, or NO_ATTACHMENT.
	_Atomic uint32_t last_attachment; // The latest that was not NO_ATTACHMENT.
};

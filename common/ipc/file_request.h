// A worker opens no files. When a module refers to another, the worker asks its head, which looks for it
// (common/process/debug_search.h) and sends a descriptor. A head does not read what it finds, so it offers
// one candidate after another until the worker has the right one.
#pragma once

#include <limits.h>

#include "common/model/module.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

enum file_kind {
	FILE_DEBUG,            // A module's separate debug file. The name, if any, is from .gnu_debuglink.
	FILE_DWZ,              // The supplementary file that .gnu_debugaltlink names.
	FILE_DWO,              // The split DWARF of one compilation unit.
	FILE_GIVEN_KALLSYMS,   // The one named by --kallsyms.
	FILE_RUNNING_KALLSYMS, // /proc/kallsyms.
	FILE_CACHED_KALLSYMS,  // perf's copy for the build id.
	// An entry of the cache (common/pool/cache_entry.h), whose key is the name.
	FILE_CACHE_OPEN,
	FILE_CACHE_CREATE,
	FILE_CACHE_COMMIT,
	FILE_CACHE_DISCARD,
	// Memory that workers share (common/pool/shared_part.h): asking for it, and ending a turn to fill it.
	FILE_SHARED_PART,
	FILE_SHARED_PART_FILLED,
	FILE_SHARED_PART_FAILED,
	FILE_ATTACHMENT, // The module itself, or whatever else has its number (common/pool/pool.h).
};

struct file_request {
	enum file_kind kind;
	uint32_t module; // The number of the one that needs the file.
	uint32_t skip;   // How many candidates the worker has already been offered.
	uint32_t part;   // Which of the module's shared parts.
	uint64_t size;   // Of the cache entry to create.
	struct build_id build_id;
	char name[PATH_MAX];
	char referrer[PATH_MAX]; // For FILE_DWZ, the path of the file that holds the name.
};

enum file_outcome {
	FILE_NONE,    // There are no more candidates.
	FILE_OPENED,  // The text is its path.
	FILE_REFUSED, // The text says why a candidate cannot be had, and what would help.
	FILE_PENDING, // The descriptor is a socket, on which the real reply will come from unspool-fetch.
	FILE_TO_FILL, // The shared part is empty, and it is this worker's turn to fill it.
	FILE_BUSY,    // Another worker is filling it.
};

struct file_reply {
	enum file_outcome outcome;
	bool is_from_server; // debuginfod is the last place to look.
	char text[PATH_MAX];
};

// Sets the socket on which this process asks. Until then there are no files.
void file_requests_connect(int socket);

// These two wait for the reply, and return its descriptor or -1. The outcome is never FILE_PENDING.
int file_request_ask(const struct file_request *request, struct file_reply *reply);
int file_reply_receive(int socket, struct file_reply *reply);

// For a head: answers the request that is waiting on the socket, and returns false if there is no proper one.
// The opener is given a reply of zeros, and returns a descriptor, which is closed once sent, or -1.
typedef int file_opener(void *context, const struct file_request *request, struct file_reply *reply);
bool file_request_answer(int socket, file_opener *opener, void *context);

// A head's way to the servers in DEBUGINFOD_URLS. The program unspool-fetch does the downloading, and is
// started by the first request. What a server sends is not checked here: callers verify the build id.
#pragma once

#include "common/ipc/file_request.h"

// Sent to unspool-fetch together with a socket, on which it sends one struct file_reply.
struct download_request {
	struct build_id build_id;
	bool is_executable; // The module itself is wanted, not its debug file.
	bool is_live;       // The answer must come soon, even if the file does not.
};

// Never waits. Returns that socket with FILE_PENDING, or -1: with FILE_REFUSED if the program cannot be
// started, and leaving the reply alone if there are no servers or no build id.
int debuginfod_ask(const struct download_request *request, struct file_reply *reply);

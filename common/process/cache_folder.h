// The head's side of what is kept between runs (see common/pool/cache_entry.h and docs/cache.md). It opens,
// names and removes the files, and never reads them. Whatever goes wrong, the answer is that there is no
// file.
#pragma once

#include "common/ipc/file_request.h"

// Answers a request of one of the FILE_CACHE kinds, as a file_opener does.
int cache_folder_answer(const struct file_request *request, struct file_reply *reply);

#include "common/pool/shared_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/pool/shared_part.h"

enum { MAX_STORED_PARTS = 128 }; // Each costs a descriptor. Past this, workers keep copies of their own.

static void remove_part(struct shared_store *store, struct stored_part *part)
{
	close(part->fd);
	*part = store->parts.items[--store->parts.count];
}

static int add_part(struct shared_store *store, size_t worker, const struct file_request *request,
		    struct file_reply *reply)
{
	if (request->part >= MAX_SHARED_PARTS || store->parts.count == MAX_STORED_PARTS)
		return -1;
	SCOPED_FD int fd = memfd_create("unspool-shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0)
		return -1;
	ARRAY_PUSH(&store->parts, { request->module, request->part, fd_take(&fd), .filler = worker });
	reply->outcome = FILE_TO_FILL;
	return copy;
}

int shared_store_answer(struct shared_store *store, size_t worker, const struct file_request *request,
			struct file_reply *reply)
{
	struct stored_part *part = NULL;
	ARRAY_EACH (other, &store->parts)
		if (other->attachment == request->module && other->number == request->part)
			part = other;
	if (request->kind == FILE_SHARED_PART) {
		if (!part)
			return add_part(store, worker, request, reply);
		int copy = part->is_filled ? fcntl(part->fd, F_DUPFD_CLOEXEC, 0) : -1;
		reply->outcome = !part->is_filled ? FILE_BUSY : copy >= 0 ? FILE_OPENED : FILE_NONE;
		part->is_used_by[worker] |= reply->outcome != FILE_NONE;
		return copy;
	}
	if (!part || part->filler != worker || part->is_filled)
		return -1;
	part->is_filled = request->kind == FILE_SHARED_PART_FILLED &&
			  fcntl(part->fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
	if (part->is_filled)
		reply->outcome = FILE_OPENED;
	else
		remove_part(store, part); // The next worker to ask has its turn.
	return -1;
}

uint64_t shared_store_bytes(const struct shared_store *store, size_t worker)
{
	uint64_t bytes = 0;
	struct stat status;
	ARRAY_EACH (part, &store->parts)
		if (part->filler == worker && fstat(part->fd, &status) == 0)
			bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
	return bytes;
}

void shared_store_drop_worker(struct shared_store *store, size_t worker, bool must_end[MAX_WORKERS])
{
	for (size_t i = store->parts.count; i--;) {
		struct stored_part *part = &store->parts.items[i];
		part->is_used_by[worker] = false;
		if (part->filler != worker)
			continue;
		for (size_t other = 0; other < MAX_WORKERS; other++)
			must_end[other] |= part->is_used_by[other];
		remove_part(store, part);
	}
}

void shared_store_deinit(struct shared_store *store)
{
	ARRAY_EACH (part, &store->parts)
		close(part->fd);
	ARRAY_DEINIT(&store->parts);
}

#include "common/pool/shared_part.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/ipc/file_request.h"
#include "common/ipc/heartbeat.h"

#define HUGE_PAGE_BYTES (2 * MIB)
#define LEAST_CACHED_BYTES (32 * KIB) // Smaller parts are made as quickly as they are found.
enum { FIRST_WAIT_US = 500, LONGEST_WAIT_US = 16000 };

static int ask(const struct shared_part *part, enum file_kind kind, struct file_reply *reply)
{
	return file_request_ask(&(struct file_request){ kind, part->attachment, .part = part->number },
				reply);
}

static bool map(struct shared_part *part, size_t size, int protection, int sharing)
{
	void *bytes = mmap(NULL, size, protection, sharing, part->fd, 0);
	part->bytes = bytes == MAP_FAILED ? NULL : bytes;
	part->size = size;
	return part->is_mapped = part->bytes;
}

// Closes the descriptor, which the head has sealed against writing.
static bool map_filled(struct shared_part *part)
{
	struct stat status;
	bool is_mapped =
		fstat(part->fd, &status) == 0 && map(part, (size_t)status.st_size, PROT_READ, MAP_PRIVATE);
	close(fd_take(&part->fd));
	return is_mapped;
}

bool shared_part_find(struct shared_part *part)
{
	struct file_reply reply = { FILE_NONE };
	part->fd = -1;
	if ((part->bytes = cache_entry_map(&part->key, &part->size)))
		return part->is_mapped = true;
	for (useconds_t wait = FIRST_WAIT_US; part->is_shared; wait = MIN(2 * wait, LONGEST_WAIT_US)) {
		part->fd = ask(part, FILE_SHARED_PART, &reply);
		if (reply.outcome != FILE_BUSY)
			break;
		worker_progress();
		usleep(wait);
	}
	if (reply.outcome == FILE_OPENED && map_filled(part))
		return true;
	part->is_shared = reply.outcome == FILE_TO_FILL;
	return false;
}

static void give_up_turn(struct shared_part *part)
{
	struct file_reply reply;
	close(fd_take(&part->fd));
	ask(part, FILE_SHARED_PART_FAILED, &reply);
}

void *shared_part_allocate(struct shared_part *part, size_t size)
{
	// A worker may not call ftruncate, so it sets the size by writing the last byte.
	if (part->is_shared && pwrite(part->fd, "", 1, (off_t)size - 1) == 1 &&
	    map(part, size, PROT_READ | PROT_WRITE, MAP_SHARED))
		return part->bytes;
	if (part->is_shared) // As when `ulimit -f` is too low.
		give_up_turn(part);
	part->is_shared = false;
	part->size = size;
	if (size < HUGE_PAGE_BYTES)
		return part->bytes = malloc(size);
	// Huge pages, where the kernel has them to spare, save most of the cost of touching fresh memory.
	if (posix_memalign(&part->bytes, HUGE_PAGE_BYTES, size) != 0)
		return part->bytes = NULL;
	madvise(part->bytes, size / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return part->bytes;
}

bool shared_part_finish(struct shared_part *part, bool is_filled)
{
	if (is_filled && part->size >= LEAST_CACHED_BYTES)
		cache_entry_store(&part->key, part->bytes, part->size);
	if (!part->is_shared && is_filled)
		return true;
	shared_part_deinit(part); // The head cannot seal memory that is still mapped for writing.
	struct file_reply reply = { FILE_NONE };
	if (part->is_shared && is_filled)
		ask(part, FILE_SHARED_PART_FILLED, &reply);
	if (reply.outcome == FILE_OPENED)
		return map_filled(part);
	if (part->is_shared)
		give_up_turn(part);
	return false;
}

void shared_part_publish(struct shared_part *part, struct buffer contents)
{
	if (part->is_shared) {
		void *room = shared_part_allocate(part, contents.size);
		if (shared_part_finish(part, room && memcpy(room, contents.bytes, contents.size))) {
			buffer_deinit(&contents);
			return;
		}
	}
	*part = (struct shared_part){ .key = part->key,
				      .bytes = xrealloc(contents.bytes, contents.size, 1),
				      .size = contents.size };
	shared_part_finish(part, true);
}

void shared_part_deinit(struct shared_part *part)
{
	if (part->is_mapped)
		munmap(part->bytes, part->size);
	else
		free(part->bytes);
	part->is_mapped = false;
	part->bytes = NULL;
}

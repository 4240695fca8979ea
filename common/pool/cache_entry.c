#include "common/pool/cache_entry.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/cursor.h"
#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/ipc/file_request.h"
#include "common/ipc/heartbeat.h"

// An entry's bytes are followed by the CRC-32 of its key and those bytes. Both are handled in steps, since a
// slow disk must not pass for a hang.
#define STEP_BYTES (4 * MIB)

bool cache_is_off;

static int ask(const struct cache_key *key, enum file_kind kind, size_t size)
{
	if (cache_is_off || !key->text[0])
		return -1;
	struct file_request request = { kind, key->attachment, .size = size };
	struct file_reply reply;
	strcpy(request.name, key->text);
	return file_request_ask(&request, &reply);
}

static uint32_t checksum_of(const struct cache_key *key, const uint8_t *bytes, size_t size)
{
	uint32_t checksum = libdeflate_crc32(0, key->text, strlen(key->text));
	for (size_t done = 0; done < size; done += STEP_BYTES, worker_progress())
		checksum = libdeflate_crc32(checksum, bytes + done, MIN(size - done, STEP_BYTES));
	return checksum;
}

void *cache_entry_map(const struct cache_key *key, size_t *size)
{
	SCOPED_FD int fd = ask(key, FILE_CACHE_OPEN, 0);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || (size_t)status.st_size <= sizeof(uint32_t))
		return NULL;
	uint8_t *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return NULL;
	*size = (size_t)status.st_size - sizeof(uint32_t);
	if (checksum_of(key, bytes, *size) == load_u32(bytes + *size))
		return bytes;
	munmap(bytes, (size_t)status.st_size);
	return NULL;
}

void cache_entry_store(const struct cache_key *key, const void *bytes, size_t size)
{
	SCOPED_FD int fd = ask(key, FILE_CACHE_CREATE, size);
	if (fd < 0)
		return;
	uint32_t checksum = checksum_of(key, bytes, size);
	bool is_written = true;
	for (size_t done = 0; done < size && is_written; done += STEP_BYTES, worker_progress())
		is_written = write_all(fd, (const uint8_t *)bytes + done, MIN(size - done, STEP_BYTES));
	ask(key,
	    is_written && write_all(fd, &checksum, sizeof(checksum)) ? FILE_CACHE_COMMIT : FILE_CACHE_DISCARD,
	    0);
}

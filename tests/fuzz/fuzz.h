// What the fuzz targets share.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/stream/endpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Unlike assert, it is never compiled out.
#define REQUIRE(condition)     \
	((condition) ? (void)0 \
		     : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

// Names a file in memory that holds these bytes until the next call.
static inline struct endpoint file_holding(const void *bytes, size_t size)
{
	static int fd = -1;
	static char path[32];
	if (fd >= 0)
		close(fd);
	fd = memfd_create("fuzz", MFD_CLOEXEC);
	REQUIRE(fd >= 0 && write_all(fd, bytes, size));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return (struct endpoint){ path, -1 };
}

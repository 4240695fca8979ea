#include "common/base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/error.h"
#include "common/base/log.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // Since Linux 5.14.
#endif

static void *checked(void *allocation)
{
	if (!allocation) {
		log_error("out of memory");
		_exit(EXIT_FAILED);
	}
	return allocation;
}

void *xcalloc(size_t count, size_t width)
{
	return checked(calloc(MAX(count, 1), MAX(width, 1)));
}

void make_resident(void *start, size_t size)
{
	enum { LEAST_PAGES = 8 };
	size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)start % page;
	if (size >= LEAST_PAGES * page)
		madvise((char *)start + skipped, (size - skipped) / page * page, MADV_POPULATE_WRITE);
}

void *xcalloc_resident(size_t count, size_t width)
{
	void *items = xrealloc(NULL, count, width);
	make_resident(items, count * width);
	return memset(items, 0, count * width);
}

void *xrealloc(void *items, size_t count, size_t width)
{
	return checked(reallocarray(items, MAX(count, 1), MAX(width, 1)));
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xrealloc(NULL, size, 1);
	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t most)
{
	return checked(strndup(text, most));
}

char *xasprintf(const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

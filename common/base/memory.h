// Allocation that cannot return NULL, scoped cleanup, and a few small macros.
// Running out of memory ends the process, so check sizes from untrusted input against a limit first.
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#ifndef MIN
#define MIN(a, b) (((a) < (b)) ? (a) : (b))
#define MAX(a, b) (((a) > (b)) ? (a) : (b))
#endif
// Yields -1, 0 or 1, as qsort wants.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// A binary search. Yields the first `index` below `count` for which the condition is false, or else `count`.
// The condition must be false for all later ones too.
#define PARTITION_POINT(index, count, condition)           \
	({                                                 \
		size_t low_ = 0, high_ = (count);          \
		while (low_ < high_) {                     \
			size_t index = (low_ + high_) / 2; \
			if (condition)                     \
				low_ = index + 1;          \
			else                               \
				high_ = index;             \
		}                                          \
		low_;                                      \
	})

// libiberty defines and calls other functions by the first two names, so the linker gets different ones.
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t width) __asm__("unspool_xcalloc");
__attribute__((returns_nonnull)) void *xrealloc(void *items, size_t count,
						size_t width) __asm__("unspool_xrealloc");
__attribute__((returns_nonnull)) void *xmemdup(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t most);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);

// Yields a new object on the heap, with this initializer.
#define NEW(type, ...) ((type *)xmemdup(&(type){ __VA_ARGS__ }, sizeof(type)))

// As xcalloc, for memory that will soon be used all over. Faults on fresh pages would cost several times
// as much, and a page that is read before it is written takes two.
__attribute__((returns_nonnull)) void *xcalloc_resident(size_t count, size_t width);

// Maps the whole pages in a range at once, where the kernel can.
void make_resident(void *start, size_t size);

// Starts to fetch memory that will soon be read. To GCC the builtin alone has no effect, so it drops calls
// to functions that do nothing else.
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

static inline void fd_release(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void pointer_release(void *pointer_address)
{
	free(*(void **)pointer_address);
}

// Moves a descriptor out of a scoped variable.
static inline int fd_take(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

#define SCOPED(release) __attribute__((cleanup(release)))
#define SCOPED_FD SCOPED(fd_release)
#define SCOPED_FREE SCOPED(pointer_release)

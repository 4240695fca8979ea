// A growable array of any type. All zeros is an empty one. Growth moves the items.
#pragma once

#include <stddef.h>
#include <string.h>

#include "common/base/memory.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t width)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(MAX(wanted, 8), *capacity * 2);
	return xrealloc(items, *capacity, width);
}

#define ARRAY_RESERVE(array, wanted) \
	((array)->items = array_grow((array)->items, &(array)->capacity, wanted, sizeof(*(array)->items)))

// The value is evaluated first, so it may read the array.
#define ARRAY_PUSH(array, ...)                                     \
	do {                                                       \
		__typeof__(*(array)->items) pushed_ = __VA_ARGS__; \
		ARRAY_RESERVE(array, (array)->count + 1);          \
		(array)->items[(array)->count++] = pushed_;        \
	} while (0)

// Lengthens the array with zeros, if it is shorter.
#define ARRAY_COVER(array, wanted)                                                     \
	do {                                                                           \
		if (!(array)->items || (array)->count < (wanted)) {                    \
			ARRAY_RESERVE(array, wanted);                                  \
			memset((array)->items + (array)->count, 0,                     \
			       ((wanted) - (array)->count) * sizeof(*(array)->items)); \
			(array)->count = (wanted);                                     \
		}                                                                      \
	} while (0)

// Declares `item`, a pointer to each element in turn.
#define ARRAY_EACH(item, array)                                  \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

#define ARRAY_SORT(array, compare) \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) : (void)0)

// Frees a local array at the end of its scope. That works because the items are its first member.
#define SCOPED_ARRAY SCOPED_FREE

#define ARRAY_DEINIT(array) \
	(free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

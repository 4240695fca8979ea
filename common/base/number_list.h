// Sets of CPUs or process ids, and the "0-3,7" notation in which people and the kernel write them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/array.h"

typedef ARRAY(uint32_t) number_list;

static inline void number_list_deinit(number_list *list)
{
	ARRAY_DEINIT(list);
}
#define SCOPED_NUMBERS SCOPED(number_list_deinit)

bool number_list_has(const number_list *list, uint32_t number);
void number_list_sort(number_list *list);

// Adds the numbers that are not there yet. None may exceed `most`, and a list holds at most 65,536.
// After a failure the list may have grown.
bool number_list_parse(const char *text, uint32_t most, number_list *list);

// Adds the numbers in a file of /sys.
bool number_list_read(const char *path, number_list *list);

#include "common/base/number_list.h"

#include <ctype.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/files.h"

enum { MOST_NUMBERS = 65536 };

bool number_list_has(const number_list *list, uint32_t number)
{
	ARRAY_EACH (item, list)
		if (*item == number)
			return true;
	return false;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void number_list_sort(number_list *list)
{
	ARRAY_SORT(list, compare_numbers);
}

static bool take_number(const char **text, uint32_t most, uint64_t *out)
{
	if (!isdigit((unsigned char)**text))
		return false;
	char *end;
	*out = strtoull(*text, &end, 10);
	*text = end;
	return *out <= most;
}

bool number_list_parse(const char *text, uint32_t most, number_list *list)
{
	do {
		uint64_t first, last;
		if (!take_number(&text, most, &first))
			return false;
		last = first;
		if (*text == '-' && (text++, !take_number(&text, most, &last)))
			return false;
		if (last < first || list->count + (last - first) >= MOST_NUMBERS)
			return false;
		for (uint64_t number = first; number <= last; number++)
			if (!number_list_has(list, (uint32_t)number))
				ARRAY_PUSH(list, (uint32_t)number);
	} while (*text++ == ',');
	return text[-1] == '\0';
}

bool number_list_read(const char *path, number_list *list)
{
	SCOPED_BUFFER struct buffer contents = { 0 };
	struct error ignored;
	if (!read_file(path, MOST_NUMBERS, &contents, &ignored))
		return false;
	char *text = buffer_text(&contents);
	text[strcspn(text, "\n")] = '\0';
	return number_list_parse(text, INT32_MAX, list);
}

#include "capture/config/cpu_ids.h"

#include <stdio.h>

#include "common/base/text.h"

enum { PROCESSOR, IMPLEMENTER, PART, VARIANT, REVISION, KEY_COUNT };

static const char *const keys[KEY_COUNT] = { "processor", "CPU implementer", "CPU part", "CPU variant",
					     "CPU revision" };

static bool id_matches(const unsigned long values[KEY_COUNT], char *const *prefixes, size_t prefix_count)
{
	char id[80];
	snprintf(id, sizeof(id), "%lx%lx%lx%lx", values[IMPLEMENTER], values[PART], values[VARIANT],
		 values[REVISION]);
	for (size_t i = 0; i < prefix_count; i++)
		if (starts_with(id, prefixes[i]))
			return true;
	return false;
}

void cpus_with_id(const char *cpuinfo, char *const *prefixes, size_t prefix_count, number_list *out)
{
	SCOPED_FREE char *lines = xstrdup(cpuinfo);
	unsigned long values[KEY_COUNT] = { 0 };
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		const char *colon = strchr(line, ':');
		for (int key = 0; colon && key < KEY_COUNT; key++)
			if (starts_with(line, keys[key]))
				values[key] = strtoul(colon + 1, NULL, 0);
		// The revision is the last line about each CPU.
		if (starts_with(line, keys[REVISION]) && id_matches(values, prefixes, prefix_count))
			ARRAY_PUSH(out, (uint32_t)values[PROCESSOR]);
	}
}

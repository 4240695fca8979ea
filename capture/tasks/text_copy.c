#include "capture/tasks/text_copy.h"

#include "capture/tasks/proc.h"
#include "common/base/text.h"
#include "common/model/module.h"

static bool adjoin(const struct sideband *low, const struct sideband *high)
{
	return low->mmap.start + low->mmap.size == high->mmap.start;
}

static bool are_of_one_file(const struct sideband *a, const struct sideband *b)
{
	return a->mmap.inode && a->mmap.inode == b->mmap.inode && !strcmp(a->mmap.path, b->mmap.path);
}

static uint64_t bias_of(const struct sideband *mapping)
{
	return mapping->mmap.start - mapping->mmap.file_offset;
}

void text_copy_restore(const struct sideband *before, struct sideband *mapping, const char *rest)
{
	const char *path = mapping->mmap.path;
	if (!mapping->mmap.is_executable || !rest || !adjoin(before, mapping) ||
	    are_of_one_file(before, mapping) ||
	    !(module_path_is_anonymous(path) || ends_with(path, " (deleted)")))
		return;
	SCOPED_FREE char *line = xstrndup(rest, strcspn(rest, "\n"));
	struct sideband after = { 0 };
	if (!proc_next_mapping(&(char *){ line }, &after) || !adjoin(mapping, &after) ||
	    !are_of_one_file(before, &after))
		return;
	// A piece of the text that stayed behind tells its offset. Other segments do so only if they agree,
	// since lld shifts each one by a page.
	if (!before->mmap.is_executable && !after.mmap.is_executable && bias_of(before) != bias_of(&after))
		return;
	const uint64_t start = mapping->mmap.start, size = mapping->mmap.size;
	mapping->mmap = before->mmap;
	mapping->mmap.start = start;
	mapping->mmap.size = size;
	mapping->mmap.file_offset = start - bias_of(before->mmap.is_executable ? before : &after);
	mapping->mmap.is_executable = true;
}

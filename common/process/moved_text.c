#include "common/process/moved_text.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/model/module.h"

#define HUGE_PAGE_BYTES (2 * MIB)

static bool is_anonymous(const struct mapping *mapping)
{
	return mapping->file_offset == mapping->start;
}

// A copy in hugetlbfs is rounded out to whole pages.
static bool lies_within(const struct mapping *copy, const struct mapping *text)
{
	return (copy->start >= text->start ||
		copy->start == text->start / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES) &&
	       (copy->end <= text->end || copy->end == ALIGN_UP(text->end, HUGE_PAGE_BYTES));
}

static bool takes_every_huge_page(const struct mapping *copy, const struct mapping *text)
{
	return copy->start >= text->start && copy->end <= text->end &&
	       copy->end - copy->start >= HUGE_PAGE_BYTES && copy->start - text->start < HUGE_PAGE_BYTES &&
	       text->end - copy->end < HUGE_PAGE_BYTES;
}

bool moved_text_replaces(const struct space *space, uint32_t program, const struct mapping *added,
			 const char *path)
{
	const struct mapping *text = space_mapping_from(space, added->start);
	if (!text || text->start >= added->end || is_anonymous(text))
		return false;
	// A program is never unloaded. A memfd, and a temporary file in hugetlbfs, show as deleted.
	if (text->module == program)
		return lies_within(added, text) && added->module != program &&
		       (module_path_is_anonymous(path) || ends_with(path, " (deleted)"));
	return module_path_is_anonymous(path) && takes_every_huge_page(added, text);
}

void moved_text_take_in(const struct space *space, struct mapping *added)
{
	const struct mapping *copy = space_mapping_before(space, added->start);
	const struct mapping *first = copy ? space_mapping_before(space, copy->start) : NULL;
	if (first && is_anonymous(copy) && first->end == copy->start && copy->end == added->start &&
	    first->module == added->module &&
	    added->start - first->start == added->file_offset - first->file_offset) {
		added->start = first->start;
		added->file_offset = first->file_offset;
	}
}

#include "common/process/archive.h"

#include <elf.h>
#include <string.h>

enum {
	PAGE_BYTES = 4096,
	MOST_PAGES_SEARCHED = 16384, // A file's code starts within 64 MB of its header.
};

// Whatever is appended to an ELF file comes after its section headers.
void archive_init(struct archive *archive, int fd)
{
	union {
		Elf32_Ehdr small;
		Elf64_Ehdr large;
	} header;
	*archive = (struct archive){ .first_page = 1 };
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.small.e_ident, ELFMAG, SELFMAG) != 0)
		return;
	uint64_t sections =
		header.small.e_ident[EI_CLASS] == ELFCLASS64 ? header.large.e_shoff : header.small.e_shoff;
	archive->first_page = sections ? sections / PAGE_BYTES + 1 : 0;
}

void archive_deinit(struct archive *archive)
{
	table_deinit(&archive->start_by_page);
}

bool archive_may_hold(const struct archive *archive, uint64_t offset)
{
	return archive->first_page && offset / PAGE_BYTES >= archive->first_page;
}

static bool starts_elf(int fd, uint64_t page)
{
	char magic[SELFMAG];
	return pread(fd, magic, SELFMAG, (off_t)(page * PAGE_BYTES)) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

// A JIT may map its code from a file, piece by piece, so a search stops where an earlier one began.
uint64_t archive_find(struct archive *archive, int fd, uint64_t offset)
{
	const uint64_t top = offset / PAGE_BYTES;
	uint64_t start = 0;
	for (uint64_t page = top; page >= archive->first_page && top - page < MOST_PAGES_SEARCHED; page--) {
		const struct table_entry *known = table_find(&archive->start_by_page, page);
		if (known || starts_elf(fd, page)) {
			start = known ? known->number : page * PAGE_BYTES;
			break;
		}
	}
	return table_put(&archive->start_by_page, top)->number = start;
}

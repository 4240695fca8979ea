#include "common/perf/build_id.h"

#include <elf.h>

#include "common/base/cursor.h"
#include "common/base/memory.h"

enum { MAX_NOTE_BYTES = 4096, MAX_HEADERS = 256 };

bool build_id_from_notes(const void *notes, uint64_t size, struct build_id *out)
{
	for (struct cursor in = cursor_over(notes, size); in.left;) {
		uint64_t name_size = cursor_u32(&in), id_size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		const uint8_t *name = cursor_take(&in, ALIGN_UP(name_size, 4), 1);
		const uint8_t *id = cursor_take(&in, id_size, 1);
		if (name && id && id_size && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4)) {
			*out = build_id_from(id, id_size);
			return true;
		}
		cursor_take(&in, ALIGN_UP(id_size, 4) - id_size, 1);
	}
	return false;
}

// Returns how many whole items there were.
static size_t read_items(int fd, void *out, size_t count, size_t width, uint64_t offset)
{
	const ssize_t got = pread(fd, out, count * width, (off_t)offset);
	return got < 0 ? 0 : (size_t)got / width;
}

static bool read_notes(int fd, uint64_t offset, uint64_t size, struct build_id *out)
{
	uint8_t notes[MAX_NOTE_BYTES];
	return build_id_from_notes(notes, read_items(fd, notes, MIN(size, sizeof(notes)), 1, offset), out);
}

// Note segments come first, as for the kernel. Some linkers leave the id in a section that none covers.
#define DEFINE_READ_BUILD_ID(bits)                                                                          \
	static bool read_build_id_##bits(int fd, uint64_t start, const Elf##bits##_Ehdr *file,              \
					 struct build_id *out)                                              \
	{                                                                                                   \
		Elf##bits##_Phdr segments[MAX_HEADERS];                                                     \
		size_t count = read_items(fd, segments, MIN(file->e_phnum, MAX_HEADERS), sizeof(*segments), \
					  start + file->e_phoff);                                           \
		for (size_t i = 0; i < count; i++)                                                          \
			if (segments[i].p_type == PT_NOTE &&                                                \
			    read_notes(fd, start + segments[i].p_offset, segments[i].p_filesz, out))        \
				return true;                                                                \
		Elf##bits##_Shdr sections[MAX_HEADERS];                                                     \
		count = read_items(fd, sections, MIN(file->e_shnum, MAX_HEADERS), sizeof(*sections),        \
				   start + file->e_shoff);                                                  \
		for (size_t i = 0; i < count; i++)                                                          \
			if (sections[i].sh_type == SHT_NOTE &&                                              \
			    read_notes(fd, start + sections[i].sh_offset, sections[i].sh_size, out))        \
				return true;                                                                \
		return false;                                                                               \
	}

DEFINE_READ_BUILD_ID(32)
DEFINE_READ_BUILD_ID(64)

bool build_id_read(int fd, struct build_id *out)
{
	return build_id_read_at(fd, 0, out);
}

bool build_id_read_at(int fd, uint64_t start, struct build_id *out)
{
	union {
		Elf32_Ehdr small;
		Elf64_Ehdr large;
	} header;
	if (!read_items(fd, &header, 1, sizeof(header), start) ||
	    memcmp(header.small.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	return header.small.e_ident[EI_CLASS] == ELFCLASS64 ? read_build_id_64(fd, start, &header.large, out)
							    : read_build_id_32(fd, start, &header.small, out);
}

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

static bool read_exactly(int fd, void *out, size_t size, uint64_t offset)
{
	return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_notes(int fd, uint64_t offset, uint64_t size, struct build_id *out)
{
	uint8_t notes[MAX_NOTE_BYTES];
	size = MIN(size, sizeof(notes));
	return read_exactly(fd, notes, size, offset) && build_id_from_notes(notes, size, out);
}

// Note segments come first, as for the kernel. Some linkers leave the id in a section that none covers.
#define DEFINE_READ_BUILD_ID(bits)                                                           \
	static bool read_build_id_##bits(int fd, uint64_t start, struct build_id *out)       \
	{                                                                                    \
		Elf##bits##_Ehdr file;                                                       \
		Elf##bits##_Phdr segment;                                                    \
		Elf##bits##_Shdr section;                                                    \
		if (!read_exactly(fd, &file, sizeof(file), start))                           \
			return false;                                                        \
		for (size_t i = 0; i < MIN(file.e_phnum, MAX_HEADERS); i++)                  \
			if (read_exactly(fd, &segment, sizeof(segment),                      \
					 start + file.e_phoff + i * sizeof(segment)) &&      \
			    segment.p_type == PT_NOTE &&                                     \
			    read_notes(fd, start + segment.p_offset, segment.p_filesz, out)) \
				return true;                                                 \
		for (size_t i = 0; i < MIN(file.e_shnum, MAX_HEADERS); i++)                  \
			if (read_exactly(fd, &section, sizeof(section),                      \
					 start + file.e_shoff + i * sizeof(section)) &&      \
			    section.sh_type == SHT_NOTE &&                                   \
			    read_notes(fd, start + section.sh_offset, section.sh_size, out)) \
				return true;                                                 \
		return false;                                                                \
	}

DEFINE_READ_BUILD_ID(32)
DEFINE_READ_BUILD_ID(64)

bool build_id_read(int fd, struct build_id *out)
{
	return build_id_read_at(fd, 0, out);
}

bool build_id_read_at(int fd, uint64_t start, struct build_id *out)
{
	uint8_t ident[EI_NIDENT];
	if (!read_exactly(fd, ident, sizeof(ident), start) || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return false;
	return ident[EI_CLASS] == ELFCLASS64 ? read_build_id_64(fd, start, out)
					     : read_build_id_32(fd, start, out);
}

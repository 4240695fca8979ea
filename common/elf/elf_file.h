// An untrusted ELF file, mapped read-only. Only workers open these: libelf and libdw may crash on one.
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/array.h"
#include "common/base/cursor.h"
#include "common/model/module.h"

struct error;

struct elf_segment {
	uint64_t file_offset, file_size, address;
	bool is_executable;
};

// All zeros is a closed file.
struct elf_file {
	Elf *elf;
	const uint8_t *bytes;
	size_t size;
	uint64_t start;   // Where `bytes` lie in a larger file, all of which is then mapped; else 0.
	uint16_t machine; // EM_*
	bool is_64_bit;
	uint64_t entry;
	uint64_t stamp; // A hash of its inode, size and times, which changes with the file.
	struct build_id build_id;
	ARRAY(struct elf_segment) segments; // PT_LOAD, cut to the file's size.
};

// The descriptor stays the caller's and may be closed at once.
bool elf_file_open(struct elf_file *file, int fd, struct error *err);
bool elf_file_open_at(struct elf_file *file, int fd, uint64_t start, struct error *err);
void elf_file_deinit(struct elf_file *file);

// Turns an offset in the whole file into the address that symbols, DWARF and CFI use.
bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address);

// Returns the file's bytes from an address to the end of its segment, or NULL.
const uint8_t *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *size);

// The same bytes, of which there may be none.
static inline struct cursor elf_file_cursor_at(const struct elf_file *file, uint64_t address)
{
	size_t size = 0;
	const uint8_t *bytes = elf_file_bytes_at(file, address, &size);
	return cursor_over(bytes, size);
}

static inline size_t elf_word_size(const struct elf_file *file)
{
	return file->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
}

// Returns the named section if it has contents in this file, or NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

// Returns a section's bytes as they are in the file; none if it is NULL or lies outside the file.
struct cursor elf_section_contents(Elf_Scn *section);

#include "common/elf/elf_file.h"

#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/table.h"
#include "common/perf/build_id.h"

static void read_segments(struct elf_file *file)
{
	size_t count = 0;
	elf_getphdrnum(file->elf, &count);
	GElf_Phdr header;
	for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &header); i++) {
		if (header.p_type != PT_LOAD || header.p_offset > file->size)
			continue;
		ARRAY_PUSH(&file->segments, { .file_offset = header.p_offset,
					      .file_size = MIN(header.p_filesz, file->size - header.p_offset),
					      .address = header.p_vaddr,
					      .is_executable = header.p_flags & PF_X });
	}
}

static uint64_t stamp_of(int fd, uint64_t start)
{
	struct stat status = { 0 };
	fstat(fd, &status);
	const uint64_t facts[] = { status.st_dev,         status.st_ino,          status.st_size,
				   status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
				   status.st_ctim.tv_nsec };
	uint64_t stamp = start;
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		stamp = hash_u64(stamp ^ facts[i]);
	return stamp;
}

// Before Linux 6.0, `perf inject --jit` wrote files that have sections only.
static void read_sections_as_segments(struct elf_file *file)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
		    (header.sh_flags & SHF_ALLOC) && header.sh_offset <= file->size)
			ARRAY_PUSH(&file->segments,
				   { .file_offset = header.sh_offset,
				     .file_size = MIN(header.sh_size, file->size - header.sh_offset),
				     .address = header.sh_addr,
				     .is_executable = header.sh_flags & SHF_EXECINSTR });
}

// libelf may write to an image that it did not map itself, so the mapping is a private one that allows it.
static struct elf_file begin_inside(int fd, uint64_t start)
{
	struct stat status;
	size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
	char *whole = size > start
			      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0)
			      : MAP_FAILED;
	if (whole == MAP_FAILED)
		return (struct elf_file){ 0 };
	return (struct elf_file){ elf_memory(whole + start, size - start), (uint8_t *)whole + start,
				  size - start, start };
}

bool elf_file_open(struct elf_file *file, int fd, struct error *err)
{
	return elf_file_open_at(file, fd, 0, err);
}

bool elf_file_open_at(struct elf_file *file, int fd, uint64_t start, struct error *err)
{
	elf_version(EV_CURRENT);
	*file = start ? begin_inside(fd, start)
		      : (struct elf_file){ .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL) };
	GElf_Ehdr header = { 0 };
	bool is_usable =
		file->elf && gelf_getehdr(file->elf, &header) && header.e_ident[EI_DATA] == ELFDATA2LSB;
	if (is_usable && !start)
		file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
	if (!is_usable || !file->bytes) {
		elf_file_deinit(file);
		return fail(err, "not a readable little-endian ELF file");
	}
	elf_cntl(file->elf, ELF_C_FDDONE);
	file->machine = header.e_machine;
	file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	file->entry = header.e_entry;
	build_id_read_at(fd, start, &file->build_id);
	file->stamp = stamp_of(fd, start);
	read_segments(file);
	if (!header.e_phnum)
		read_sections_as_segments(file);
	return true;
}

void elf_file_deinit(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->start)
		munmap((void *)(file->bytes - file->start), file->start + file->size);
	ARRAY_DEINIT(&file->segments);
	*file = (struct elf_file){ 0 };
}

bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address)
{
	file_offset -= file->start;
	// By exact range, not by page: lld puts several segments on one page of the file.
	ARRAY_EACH (segment, &file->segments) {
		if (file_offset - segment->file_offset < segment->file_size) {
			*address = file_offset - segment->file_offset + segment->address;
			return true;
		}
	}
	return false;
}

const uint8_t *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *size)
{
	ARRAY_EACH (segment, &file->segments) {
		uint64_t into = address - segment->address;
		if (into < segment->file_size) {
			*size = segment->file_size - into;
			return file->bytes + segment->file_offset + into;
		}
	}
	return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = elf_nextscn(file->elf, NULL); section;
	     section = elf_nextscn(file->elf, section)) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(file->elf, names, header.sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

struct cursor elf_section_contents(Elf_Scn *section)
{
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
}

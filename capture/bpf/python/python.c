// Finds CPython's runtime in a file. Three exported symbols are enough, so a stripped file will do.
// Any user can make such a file and capture is privileged, so it is read with checks here, and not by libelf.
#include "capture/bpf/python/python.h"

#include <elf.h>

#include "common/base/units.h"
#include "common/model/interpreted.h"
#include "common/model/module.h"

#define MOST_TABLE_BYTES (16 * MIB)
enum { DEBUG_OFFSETS_BYTES = 1024 };

// Addresses in the file; 0 for a symbol that it does not define.
struct python_symbols {
	uint64_t runtime, code_type, version;
};

// Returns a copy of a table in the file with a NUL after it, or NULL if it is too large or not all there.
static void *read_table(int fd, uint64_t offset, uint64_t size)
{
	if (size > MOST_TABLE_BYTES)
		return NULL;
	void *table = xcalloc(size + 1, 1);
	if (pread(fd, table, size, (off_t)offset) == (ssize_t)size)
		return table;
	free(table);
	return NULL;
}

static struct python_symbols find_symbols(int fd, const Elf64_Ehdr *header)
{
	struct python_symbols found = { 0 };
	SCOPED_FREE Elf64_Shdr *sections =
		read_table(fd, header->e_shoff, header->e_shnum * sizeof(*sections));
	size_t index = 0;
	while (sections && index < header->e_shnum && sections[index].sh_type != SHT_DYNSYM)
		index++;
	if (!sections || index == header->e_shnum || sections[index].sh_link >= header->e_shnum)
		return found;
	const Elf64_Shdr *table = &sections[index], *strings = &sections[table->sh_link];
	SCOPED_FREE Elf64_Sym *symbols = read_table(fd, table->sh_offset, table->sh_size);
	SCOPED_FREE char *names = read_table(fd, strings->sh_offset, strings->sh_size);
	for (size_t i = 0; symbols && names && i < table->sh_size / sizeof(*symbols); i++) {
		if (symbols[i].st_name >= strings->sh_size || symbols[i].st_shndx == SHN_UNDEF)
			continue;
		const char *name = names + symbols[i].st_name;
		if (!strcmp(name, "_PyRuntime"))
			found.runtime = symbols[i].st_value;
		else if (!strcmp(name, "PyCode_Type"))
			found.code_type = symbols[i].st_value;
		else if (!strcmp(name, "Py_Version"))
			found.version = symbols[i].st_value;
	}
	return found;
}

struct python_file {
	int fd;
	const Elf64_Phdr *segments, *segments_end;
};

// Returns how many bytes it has read of what the file holds for a symbol's address.
static size_t read_at_address(const struct python_file *file, uint64_t address, void *out, size_t size)
{
	for (const Elf64_Phdr *segment = file->segments; address && segment < file->segments_end; segment++) {
		uint64_t offset = address - segment->p_vaddr;
		if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
			continue;
		ssize_t got = pread(file->fd, out, size, (off_t)(segment->p_offset + offset));
		return (size_t)MAX(got, 0);
	}
	return 0;
}

// Gives what the process adds to the file's addresses. A mapping starts at a page, so perhaps before its
// segment.
static bool find_bias(const struct python_file *file, struct code_mapping mapping, uint64_t *bias)
{
	for (const Elf64_Phdr *segment = file->segments; segment < file->segments_end; segment++) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    mapping.file_offset < segment->p_offset + segment->p_filesz) {
			*bias = mapping.start - mapping.file_offset + segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static enum inspection refuse(const char *what, struct error *err)
{
	fail(err, "it is %s, and unspool knows the 64-bit builds of CPython 3.%d to 3.%d", what,
	     OLDEST_PYTHON_MINOR, NEWEST_PYTHON_MINOR);
	return INSPECTED_UNSUPPORTED;
}

static enum inspection inspect_runtime(const struct python_file *file, const struct python_symbols *symbols,
				       uint64_t bias, struct buffer *value, struct error *err)
{
	uint32_t version = 0;
	if (!read_at_address(file, symbols->version, &version, sizeof(version)))
		return refuse("an older version", err);
	uint8_t runtime[DEBUG_OFFSETS_BYTES] = { 0 };
	size_t size = read_at_address(file, symbols->runtime, runtime, sizeof(runtime));
	struct python_process process = { bias + symbols->runtime, bias + symbols->code_type };
	uint32_t major = version >> 24, minor = version >> 16 & 0xff;
	if (major != 3 || !symbols->runtime || !python_layout_of(minor, runtime, size, &process.layout)) {
		SCOPED_FREE char *what = xasprintf("version %u.%u", major, minor);
		return refuse(what, err);
	}
	buffer_append(value, &process, sizeof(process));
	return INSPECTED_INTERPRETER;
}

static enum inspection inspect(int fd, struct code_mapping mapping, struct buffer *value, struct error *err)
{
	SCOPED_FREE Elf64_Ehdr *header = read_table(fd, 0, sizeof(*header));
	if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return INSPECTED_OTHER_FILE;
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return refuse("a 32-bit program", err);
	SCOPED_FREE Elf64_Phdr *segments =
		read_table(fd, header->e_phoff, header->e_phnum * sizeof(*segments));
	if (!segments)
		return INSPECTED_OTHER_FILE;
	const struct python_file file = { fd, segments, segments + header->e_phnum };
	const struct python_symbols symbols = find_symbols(fd, header);
	uint64_t bias;
	if (!symbols.code_type || !find_bias(&file, mapping, &bias))
		return INSPECTED_OTHER_FILE; // Such as a python that only calls its libpython.
	return inspect_runtime(&file, &symbols, bias, value, err);
}

const struct interpreter python_interpreter = {
	.language = "Python",
	.module = "[python]",
	.prefix = PYTHON_PREFIX,
	.process_map = "pythons",
	.may_be_in = module_path_is_python,
	.inspect = inspect,
	.decode = python_decode,
	.copy_sleeper = python_copy_sleeper,
};

#include "common/elf/elf_tables.h"

#include <gelf.h>

enum { MAX_ENTRIES = 1 << 24, VERSION_IS_HIDDEN = 0x8000 };

static struct cursor contents_at(const struct elf_file *file, uint64_t address, uint64_t most)
{
	size_t size = 0;
	const uint8_t *bytes = address ? elf_file_bytes_at(file, address, &size) : NULL;
	return cursor_over(bytes ?: (const uint8_t *)"", MIN(size, most));
}

static bool find_dynamic(const struct elf_file *file, uint64_t tag, uint64_t *value)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_DYNAMIC)
			continue;
		struct cursor in = contents_at(file, segment.p_vaddr, segment.p_filesz);
		for (uint64_t found; (found = cursor_number(&in, elf_word_size(file))) != DT_NULL;) {
			*value = cursor_number(&in, elf_word_size(file));
			if (found == tag)
				return true;
		}
	}
	return false;
}

uint64_t dynamic_value(const struct elf_file *file, uint64_t tag)
{
	uint64_t value;
	return find_dynamic(file, tag, &value) ? value : 0;
}

bool dynamic_has(const struct elf_file *file, uint64_t tag)
{
	uint64_t value;
	return find_dynamic(file, tag, &value);
}

static struct cursor dynamic_table(const struct elf_file *file, uint64_t tag, uint64_t most)
{
	return contents_at(file, dynamic_value(file, tag), most);
}

static struct symbol_list symbol_list_over(const struct elf_file *file, struct cursor entries,
					   struct cursor names)
{
	while (names.left && names.next[names.left - 1])
		names.left--;
	size_t count = entries.left / (file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	return (struct symbol_list){ entries.next, MIN(count, MAX_ENTRIES), file->is_64_bit, names };
}

struct symbol_list symbol_list_static(const struct elf_file *file)
{
	Elf_Scn *section = elf_file_section(file, ".symtab");
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return (struct symbol_list){ 0 };
	return symbol_list_over(file, elf_section_contents(section),
				elf_section_contents(elf_getscn(file->elf, header.sh_link)));
}

// Only the hash table knows where the exported symbols end: with its last chain.
static size_t count_dynamic_symbols(const struct elf_file *file)
{
	struct cursor in = dynamic_table(file, DT_HASH, 2 * sizeof(uint32_t));
	if (cursor_u32(&in))
		return cursor_u32(&in);
	in = dynamic_table(file, DT_GNU_HASH, UINT64_MAX);
	uint32_t bucket_count = cursor_u32(&in), first_hashed = cursor_u32(&in),
		 filter_words = cursor_u32(&in);
	cursor_u32(&in); // The filter's shift.
	cursor_take(&in, filter_words, elf_word_size(file));
	size_t last = 0;
	for (uint32_t i = 0; i < bucket_count && in.left; i++) {
		uint32_t chain_start = cursor_u32(&in);
		last = MAX(last, chain_start);
	}
	if (last < first_hashed)
		return first_hashed;
	cursor_take(&in, last - first_hashed, sizeof(uint32_t));
	while (in.left && !(cursor_u32(&in) & 1))
		last++;
	return last + 1;
}

struct symbol_list symbol_list_imported(const struct elf_file *file)
{
	struct symbol_list list =
		symbol_list_over(file, dynamic_table(file, DT_SYMTAB, UINT64_MAX),
				 dynamic_table(file, DT_STRTAB, dynamic_value(file, DT_STRSZ)));
	list.versions = dynamic_table(file, DT_VERSYM, UINT64_MAX);
	return list;
}

struct symbol_list symbol_list_exported(const struct elf_file *file)
{
	struct symbol_list list = symbol_list_imported(file);
	size_t count = count_dynamic_symbols(file);
	list.count = MIN(list.count, count);
	return list;
}

struct elf_symbol symbol_list_at(const struct symbol_list *list, size_t index)
{
	if (index >= list->count)
		return (struct elf_symbol){ .name = "" };
	Elf64_Sym entry;
	if (list->is_64_bit) {
		memcpy(&entry, list->entries + index * sizeof(entry), sizeof(entry));
	} else {
		Elf32_Sym small;
		memcpy(&small, list->entries + index * sizeof(small), sizeof(small));
		entry = (Elf64_Sym){ small.st_name,  small.st_info,  small.st_other,
				     small.st_shndx, small.st_value, small.st_size };
	}
	struct cursor versions = list->versions;
	cursor_take(&versions, index, sizeof(uint16_t));
	return (struct elf_symbol){
		.name = entry.st_name < list->names.left ? (const char *)list->names.next + entry.st_name
							 : "",
		.address = entry.st_value,
		.size = entry.st_size,
		.type = ELF64_ST_TYPE(entry.st_info),
		.binding = ELF64_ST_BIND(entry.st_info),
		.is_defined = entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS,
		.is_old_version = cursor_u16(&versions) & VERSION_IS_HIDDEN,
	};
}

struct elf_symbol symbol_list_find(struct symbol_list list, const char *name)
{
	for (size_t i = 0; i < list.count; i++) {
		struct elf_symbol symbol = symbol_list_at(&list, i);
		if (symbol.is_defined && !strcmp(symbol.name, name))
			return symbol;
	}
	return (struct elf_symbol){ .name = "" };
}

// x86-64 and arm64 use RELA entries, and i386 uses REL. A static program has only the sections.
static struct relocation_list relocations(const struct elf_file *file, uint64_t tag, uint64_t size_tag,
					  const char *section_name)
{
	struct cursor in = dynamic_table(file, tag, dynamic_value(file, size_tag));
	if (!in.left)
		in = elf_section_contents(elf_file_section(file, section_name));
	size_t entry_size = file->is_64_bit ? sizeof(Elf64_Rela) : sizeof(Elf32_Rel);
	return (struct relocation_list){ in.next, MIN(in.left / entry_size, MAX_ENTRIES), entry_size,
					 file->is_64_bit };
}

struct relocation_list relocation_list_plt(const struct elf_file *file)
{
	return relocations(file, DT_JMPREL, DT_PLTRELSZ, file->is_64_bit ? ".rela.plt" : ".rel.plt");
}

struct relocation_list relocation_list_other(const struct elf_file *file)
{
	return file->is_64_bit ? relocations(file, DT_RELA, DT_RELASZ, ".rela.dyn")
			       : relocations(file, DT_REL, DT_RELSZ, ".rel.dyn");
}

struct relocation relocation_list_at(const struct relocation_list *list, size_t index)
{
	const uint8_t *bytes = list->entries + index * list->entry_size;
	if (list->is_64_bit) {
		Elf64_Rela entry;
		memcpy(&entry, bytes, sizeof(entry));
		return (struct relocation){ entry.r_offset, (uint64_t)entry.r_addend,
					    ELF64_R_TYPE(entry.r_info), ELF64_R_SYM(entry.r_info) };
	}
	Elf32_Rel entry;
	memcpy(&entry, bytes, sizeof(entry));
	return (struct relocation){ entry.r_offset, 0, ELF32_R_TYPE(entry.r_info),
				    ELF32_R_SYM(entry.r_info) };
}

// The symbol and relocation tables of an untrusted ELF file of either class, borrowed from its bytes.
// What the loader uses is found as the loader finds it, so it needs no section headers.
#pragma once

#include "common/elf/elf_file.h"

struct symbol_list {
	const uint8_t *entries;
	size_t count;
	bool is_64_bit;
	struct cursor names;    // Ends in a NUL.
	struct cursor versions; // Of dynamic symbols.
};

struct elf_symbol {
	const char *name; // May end in @VERSION or @@VERSION.
	uint64_t address, size;
	uint8_t type, binding; // STT_* and STB_*.
	bool is_defined;
	bool is_old_version; // Kept only for old programs, as cfree is.
};

struct symbol_list symbol_list_static(const struct elf_file *file);   // .symtab
struct symbol_list symbol_list_exported(const struct elf_file *file); // .dynsym

// .dynsym for look-ups by index only: nothing says where the imports end, so the count is an upper bound.
struct symbol_list symbol_list_imported(const struct elf_file *file);

// An index out of range gives an undefined symbol with an empty name.
struct elf_symbol symbol_list_at(const struct symbol_list *list, size_t index);

// Searches the whole list for a definition. Without one the symbol is undefined.
struct elf_symbol symbol_list_find(struct symbol_list list, const char *name);

struct relocation_list {
	const uint8_t *entries;
	size_t count, entry_size;
	bool is_64_bit;
};

struct relocation {
	uint64_t slot, addend; // A 32-bit file keeps the addend in the slot instead.
	uint32_t type, symbol;
};

struct relocation_list relocation_list_plt(const struct elf_file *file);
struct relocation_list relocation_list_other(const struct elf_file *file);
struct relocation relocation_list_at(const struct relocation_list *list, size_t index);

// Returns the value of a DT_* entry, or 0.
uint64_t dynamic_value(const struct elf_file *file, uint64_t tag);
bool dynamic_has(const struct elf_file *file, uint64_t tag);

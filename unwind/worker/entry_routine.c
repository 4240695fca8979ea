#include "unwind/worker/entry_routine.h"

#include <gelf.h>

#include "common/elf/elf_tables.h"

enum { LONGEST_ENTRY_ROUTINE = 128 }; // Unless CFI or a symbol gives its size.

// An entry point proves nothing: some linkers, and `perf inject --jit`, give one to every library, where it
// is merely the first function. Nor does PT_INTERP, which libraries such as libc have so that they can be
// run. Linkers leave DT_DEBUG in programs only, and did so long before they set DF_1_PIE.
static bool is_program(const struct elf_file *file)
{
	GElf_Ehdr header;
	return (gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC) ||
	       (dynamic_value(file, DT_FLAGS_1) & DF_1_PIE) || dynamic_has(file, DT_DEBUG);
}

// A dynamic linker needs no other library, and exports the interface by which debuggers follow its work.
static bool is_interpreter(const struct elf_file *file)
{
	static const char *const interface[] = { "_r_debug", "_dl_debug_state", "rtld_db_dlactivity" };
	if (dynamic_has(file, DT_NEEDED))
		return false;
	for (size_t i = 0; i < COUNT_OF(interface); i++)
		if (symbol_list_find(symbol_list_exported(file), interface[i]).is_defined)
			return true;
	return false;
}

// Without this, a short routine in a stripped file would take in the functions behind it.
static uint64_t end_of_straight_code(const struct unwind_module *image, uint64_t address, uint64_t limit)
{
	for (bool goes_on = true; goes_on && address < limit;) {
		size_t size;
		const uint8_t *code = elf_file_bytes_at(&image->file, address, &size);
		struct instruction next = code ? image->arch->decode(code, size) : (struct instruction){ 0 };
		if (!next.size || next.flow == FLOW_UNKNOWN)
			return limit;
		address += next.size;
		goes_on = !may_leave(&next) && next.flow != FLOW_JUMP && next.flow != FLOW_TRAP;
	}
	return MIN(address, limit);
}

static uint64_t end_of_entry_routine(const struct unwind_module *image)
{
	const uint64_t entry = image->file.entry;
	struct fde fde;
	if (fde_index_find(&image->functions, entry, &fde))
		return fde.end;
	uint64_t limit = MIN(entry + LONGEST_ENTRY_ROUTINE, fde_index_next_start(&image->functions, entry));
	const struct symbol_list symbols = symbol_list_static(&image->file);
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = symbol_list_at(&symbols, i);
		if (symbol.type == STT_FUNC && symbol.address == entry && symbol.size)
			return entry + symbol.size;
		if (symbol.type == STT_FUNC && symbol.address > entry)
			limit = MIN(limit, symbol.address);
	}
	return end_of_straight_code(image, entry, limit);
}

struct address_range entry_routine_of(const struct unwind_module *image)
{
	const struct elf_file *file = &image->file;
	if (!file->entry || !(is_program(file) || is_interpreter(file)))
		return (struct address_range){ 0 };
	return (struct address_range){ file->entry, end_of_entry_routine(image) };
}

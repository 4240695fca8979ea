#include "unwind/worker/image.h"

#include <gelf.h>

#include "common/base/error.h"
#include "common/elf/debug_file.h"
#include "common/ipc/run_stats.h"

enum { LONGEST_ENTRY_ROUTINE = 128 }; // Unless CFI or a symbol gives its size.

// Go's CFI gives these a caller, but they have none.
static const char *const runtime_entry_names[] = {
	"runtime.goexit",      "runtime.goexit.abi0", "runtime.mstart",
	"runtime.mstart.abi0", "runtime.rt0_go",      "runtime.rt0_go.abi0",
};

static const struct architecture *architecture_of_file(const struct elf_file *file)
{
	for (enum arch arch = ARCH_X86_64; arch <= ARCH_ARM64; arch++)
		if (architecture_of(arch)->machine == file->machine)
			return architecture_of(arch);
	return NULL;
}

struct unwind_module *image_create(const struct module *module, int fd, const struct search_paths *search)
{
	struct unwind_module *image = xcalloc(1, sizeof(*image));
	image->module = *module;
	image->module.path = xstrdup(module->path ? module->path : "");
	image->search = search;
	struct error ignored; // Stacks that end here say no_module, and the names' side says why.
	if (fd >= 0 && elf_file_open(&image->file, fd, &ignored))
		image->arch = architecture_of_file(&image->file);
	return image;
}

void image_destroy(struct unwind_module *image)
{
	if (!image)
		return;
	dwarf_end(image->separate_frames.dwarf);
	dwarf_end(image->own_frames.dwarf);
	if (image->eh_frame)
		dwarf_cfi_end(image->eh_frame);
	ARRAY_DEINIT(&image->runtime_entries);
	fde_index_deinit(&image->functions);
	elf_file_deinit(&image->debug_file);
	elf_file_deinit(&image->file);
	free(image->module.path);
	free(image);
}

// Goes through the functions in a file's .symtab.
struct function_symbols {
	Elf *elf;
	Elf_Data *table;
	size_t names_section;
	int position;
	GElf_Sym symbol;
};

static struct function_symbols function_symbols_of(const struct elf_file *file)
{
	Elf_Scn *section = elf_file_section(file, ".symtab");
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return (struct function_symbols){ 0 };
	return (struct function_symbols){ file->elf, elf_getdata(section, NULL), header.sh_link };
}

static bool function_symbols_next(struct function_symbols *symbols)
{
	while (gelf_getsym(symbols->table, symbols->position++, &symbols->symbol))
		if (GELF_ST_TYPE(symbols->symbol.st_info) == STT_FUNC)
			return true;
	return false;
}

static bool needs_libraries(const struct elf_file *file, const GElf_Phdr *dynamic)
{
	Elf_Data *entries =
		elf_getdata_rawchunk(file->elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_NEEDED)
			return true;
	return false;
}

// Some linkers give libraries an entry point too, which is merely their first function.
static bool can_be_started(const struct unwind_module *image)
{
	bool is_self_contained = true;
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(image->file.elf, i, &header); i++) {
		if (header.p_type == PT_INTERP)
			return true;
		if (header.p_type == PT_DYNAMIC)
			is_self_contained = !needs_libraries(&image->file, &header);
	}
	return is_self_contained && image->module.kind != MODULE_VDSO;
}

static uint64_t end_of_entry_routine(const struct unwind_module *image)
{
	uint64_t entry = image->file.entry;
	struct fde fde;
	if (fde_index_find(&image->functions, entry, &fde))
		return fde.end;
	uint64_t end = MIN(entry + LONGEST_ENTRY_ROUTINE, fde_index_next_start(&image->functions, entry));
	for (struct function_symbols all = function_symbols_of(&image->file); function_symbols_next(&all);) {
		if (all.symbol.st_value == entry && all.symbol.st_size)
			return entry + all.symbol.st_size;
		if (all.symbol.st_value > entry)
			end = MIN(end, all.symbol.st_value);
	}
	return end;
}

void image_load(struct unwind_module *image)
{
	if (image->is_loaded)
		return;
	image->is_loaded = true;
	image->eh_frame = dwarf_getcfi_elf(image->file.elf);
	fde_index_init(&image->functions, &image->file);
	if (image->file.entry && can_be_started(image))
		image->entry_routine =
			(struct address_range){ image->file.entry, end_of_entry_routine(image) };
}

bool image_is_entry_routine(const struct unwind_module *image, uint64_t address)
{
	return range_holds(&image->entry_routine, address);
}

static void read_runtime_entries(struct unwind_module *image)
{
	if (!elf_file_section(&image->file, ".go.buildinfo"))
		return;
	for (struct function_symbols all = function_symbols_of(&image->file); function_symbols_next(&all);) {
		const char *name = elf_strptr(all.elf, all.names_section, all.symbol.st_name);
		for (size_t i = 0; name && i < COUNT_OF(runtime_entry_names); i++)
			if (!strcmp(name, runtime_entry_names[i]))
				ARRAY_PUSH(&image->runtime_entries,
					   { all.symbol.st_value, all.symbol.st_value + all.symbol.st_size });
	}
}

bool image_is_runtime_entry(struct unwind_module *image, uint64_t address)
{
	if (!image->has_read_runtime_entries)
		read_runtime_entries(image);
	image->has_read_runtime_entries = true;
	ARRAY_EACH (range, &image->runtime_entries)
		if (range_holds(range, address))
			return true;
	return false;
}

static Dwarf_Frame *row_at(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *row;
	return cfi && dwarf_cfi_addrframe(cfi, address, &row) == 0 ? row : NULL;
}

Dwarf_Frame *image_eh_frame_row(struct unwind_module *image, uint64_t address)
{
	return row_at(image->eh_frame, address);
}

// libdw inflates every debug section of a file, so it is given only files that have the one that matters.
static struct debug_frame load_debug_frame(const struct elf_file *file)
{
	bool has_section = elf_file_section(file, ".debug_frame") || elf_file_section(file, ".zdebug_frame");
	return (struct debug_frame){ true,
				     has_section ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL };
}

static void load_separate_frames(struct unwind_module *image)
{
	image->separate_frames.is_loaded = true;
	const struct debug_search search = { image->search, .may_download = !run_stats()->is_live };
	struct error ignored;
	if (!debug_file_open(&image->module, &image->file, &search, &image->debug_file, NULL, &ignored))
		return;
	image->separate_frames = load_debug_frame(&image->debug_file);
	if (!image->separate_frames.dwarf)
		elf_file_deinit(&image->debug_file);
}

Dwarf_Frame *image_debug_frame_row(struct unwind_module *image, uint64_t address)
{
	if (!image->own_frames.is_loaded)
		image->own_frames = load_debug_frame(&image->file);
	Dwarf_Frame *row = row_at(dwarf_getcfi(image->own_frames.dwarf), address);
	if (row)
		return row;
	if (!image->separate_frames.is_loaded)
		load_separate_frames(image);
	return row_at(dwarf_getcfi(image->separate_frames.dwarf), address);
}

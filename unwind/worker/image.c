#include "unwind/worker/image.h"

#include "common/base/error.h"
#include "common/elf/elf_tables.h"
#include "unwind/worker/entry_routine.h"

// Go's CFI gives these a caller, but they have none. Since Go 1.18 its pclntab says so.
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

struct unwind_module *image_create(const struct module *module, int fd)
{
	struct unwind_module *image = xcalloc(1, sizeof(*image));
	image->module = *module;
	image->module.path = xstrdup(module->path ? module->path : "");
	struct error ignored; // Stacks that end here say no_module, and the symbolizer reports why.
	if (fd >= 0 && elf_file_open_at(&image->file, fd, module->elf_offset, &ignored))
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
	debug_file_deinit(&image->debug_file);
	elf_file_deinit(&image->file);
	free(image->module.path);
	free(image);
}

void image_load(struct unwind_module *image)
{
	if (image->is_loaded)
		return;
	image->is_loaded = true;
	image->eh_frame = dwarf_getcfi_elf(image->file.elf);
	fde_index_init(&image->functions, &image->file);
	image->entry_routine = entry_routine_of(image);
}

bool image_is_entry_routine(const struct unwind_module *image, uint64_t address)
{
	return range_holds(&image->entry_routine, address);
}

static void read_runtime_entries(struct unwind_module *image)
{
	if (!elf_file_section(&image->file, ".go.buildinfo"))
		return;
	const struct symbol_list symbols = symbol_list_static(&image->file);
	for (size_t at = 0; at < symbols.count; at++) {
		const struct elf_symbol symbol = symbol_list_at(&symbols, at);
		for (size_t i = 0; symbol.type == STT_FUNC && i < COUNT_OF(runtime_entry_names); i++)
			if (!strcmp(symbol.name, runtime_entry_names[i]))
				ARRAY_PUSH(&image->runtime_entries,
					   { symbol.address, symbol.address + symbol.size });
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

const struct pclntab *image_pclntab(struct unwind_module *image)
{
	if (!image->has_read_pclntab)
		pclntab_init(&image->pclntab, &image->file);
	image->has_read_pclntab = true;
	return &image->pclntab;
}

bool image_is_python_evaluator(struct unwind_module *image, uint64_t address)
{
	if (!image->has_read_python_evaluator) {
		struct elf_symbol symbol =
			symbol_list_find(symbol_list_exported(&image->file), "_PyEval_EvalFrameDefault");
		image->python_evaluator =
			(struct address_range){ symbol.address, symbol.address + symbol.size };
	}
	image->has_read_python_evaluator = true;
	return range_holds(&image->python_evaluator, address);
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
	if (debug_file_open(&image->module, &image->file, &image->debug_file))
		image->separate_frames = load_debug_frame(&image->debug_file.file);
	if (!image->separate_frames.dwarf)
		debug_file_deinit(&image->debug_file);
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

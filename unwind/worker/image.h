// A module's file as a walk sees it: its CFI and its entry routines. Each part is read when it is first
// needed. Addresses are the file's own. Every call reads untrusted bytes, with libelf and libdw.
#pragma once

#include <elfutils/libdw.h>

#include "common/elf/debug_file.h"
#include "common/elf/fde_index.h"
#include "common/elf/pclntab.h"
#include "unwind/worker/arch/architecture.h"

struct address_range {
	uint64_t start, end;
};

static inline bool range_holds(const struct address_range *range, uint64_t address)
{
	return range->start <= address && address < range->end;
}

struct debug_frame {
	bool is_loaded;
	Dwarf *dwarf; // NULL if there is no .debug_frame.
};

struct unwind_module {
	struct module module;
	bool kills_workers;
	struct elf_file file;
	const struct architecture *arch; // NULL if there is no usable file.

	bool is_loaded;
	Dwarf_CFI *eh_frame;
	struct fde_index functions;
	struct address_range entry_routine;

	bool has_read_pclntab, has_read_python_evaluator;
	struct pclntab pclntab;
	struct address_range python_evaluator;

	bool has_read_runtime_entries;
	ARRAY(struct address_range) runtime_entries;

	struct debug_frame own_frames, separate_frames;
	struct debug_file debug_file;
};

// Copies the module and maps the file. The descriptor, -1 if there is none, stays the caller's.
struct unwind_module *image_create(const struct module *module, int fd);
void image_destroy(struct unwind_module *image);

// The calls below need an image that has a usable file, and this one first.
void image_load(struct unwind_module *image);

// Whether the address lies in the routine at which the kernel starts this program or interpreter.
bool image_is_entry_routine(const struct unwind_module *image, uint64_t address);

// Whether it lies in a function that a language's runtime puts at the bottom of its stacks.
bool image_is_runtime_entry(struct unwind_module *image, uint64_t address);

// It is empty unless the file was built by Go.
const struct pclntab *image_pclntab(struct unwind_module *image);

// Whether the address lies in the function by which CPython runs bytecode.
bool image_is_python_evaluator(struct unwind_module *image, uint64_t address);

// Each returns a row, which is the caller's to free, or NULL. The second may ask the head for a debug file.
Dwarf_Frame *image_eh_frame_row(struct unwind_module *image, uint64_t address);
Dwarf_Frame *image_debug_frame_row(struct unwind_module *image, uint64_t address);

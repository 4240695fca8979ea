// Picks a module's separate debug file from the candidates that the head offers. One is used only if its
// build id, or failing that its checksum, matches. The first one with DWARF wins, else the first with a
// symbol table.
#pragma once

#include "common/elf/elf_file.h"
#include "common/model/problem.h"

// All zeros is an empty one.
struct debug_file {
	struct elf_file file;
	char *path;
	// If the file is closed: which one was looked for, or why one was refused.
	enum problem_kind problem_kind;
	char *problem;
};

void debug_file_deinit(struct debug_file *debug);

// `mapped` is the module's own file.
bool debug_file_open(const struct module *module, const struct elf_file *mapped, struct debug_file *out);

// Opens the supplementary file into which dwz moved the DWARF that `file`, found at `path`, shares with
// others. Succeeds, and leaves *out empty, if there is none.
bool debug_file_open_dwz(const struct module *module, const struct elf_file *file, const char *path,
			 struct debug_file *out);

// Names the addresses of one ELF module: symbol, inline chain, file and line. It keeps only caches, so
// an answer depends on the module and the offset alone, never on what was asked before.
#pragma once

#include "common/base/array.h"
#include "common/model/module.h"
#include "common/model/problem.h"

struct resolver;

struct resolver_options {
	bool no_inline;    // Give only the real function, still with a file and line.
	bool symbols_only; // Read no DWARF.
};

struct resolved_line {
	const char *name;         // Demangled; "module+0xSTART" if there is no symbol.
	const char *linkage_name; // As in the file; NULL if there is no symbol.
	const char *file;         // NULL if unknown.
	uint32_t line;
};

// Borrowed until the resolver is next called.
struct resolved {
	uint64_t address;                  // The ELF address; the offset again if that cannot be told.
	uint64_t symbol_offset;            // From the start of the outermost function.
	const struct resolved_line *lines; // At least one: the innermost first, the real function last.
	size_t line_count;
	const char *problem; // Why a name or debug info that should be here is not, and the remedy; or NULL.
	enum problem_kind problem_kind;
};

// Copies the module and options, and takes over the descriptor. The file is only mapped until it is needed,
// and one that cannot be parsed still gives answers, with a problem. A resolver lasts as long as its worker.
struct resolver *resolver_create(const struct module *module, int fd, const struct resolver_options *options);

struct resolved resolver_lookup(struct resolver *resolver, uint64_t file_offset);

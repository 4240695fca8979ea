// Notices functions that have been merged because their code is identical: by a linker's --icf, or by GCC's
// -fipa-icf, which -O2 turns on. One copy then has the symbols of all, and nothing in a sample says which was
// called.
#pragma once

#include "common/base/buffer.h"
#include "symbolize/worker/debug_info.h"
#include "symbolize/worker/symbols.h"

// Whether the file's linker is one that can merge functions. GNU ld cannot.
bool linker_may_merge(const struct elf_file *file);

struct twin_evidence {
	const struct symbols *symbols;
	struct debug_info *debug_info; // May be NULL.
	bool linker_may_merge;
};

// Appends " [merged with NAME]" or " [merged with NAME and N more]". Returns false, and appends nothing, if
// the symbol's other names are mere aliases.
bool twins_describe(const struct twin_evidence *evidence, const struct code_symbol *symbol,
		    struct buffer *out);

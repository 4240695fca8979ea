// Finds a module's separate debug file: by build id (debug directories, --symfs, perf's cache, debuginfod)
// and by debuglink. A candidate is used only if its build id, or failing that its checksum, matches.
#pragma once

#include "common/module/elf_file.h"
#include "common/module/module.h"
#include "common/module/search_paths.h"

struct debug_search {
	const struct search_paths *paths;
	bool may_download; // From the servers in DEBUGINFOD_URLS, within a deadline.
};

// On failure the error says, for the user, which file was looked for or why one was refused.
// `found_path`, unless NULL, receives the file's path, which is the caller's to free.
bool debug_file_open(const struct module *module, const struct elf_file *mapped,
		     const struct debug_search *search, struct elf_file *out, char **found_path,
		     struct error *err);

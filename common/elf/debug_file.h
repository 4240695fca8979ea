// Finds a module's separate debug file: by build id (debug directories, --symfs, perf's cache, debuginfod)
// and by debuglink. A candidate is used only if its build id, or failing that its checksum, matches.
// The first one with DWARF wins, else the first with a symbol table.
#pragma once

#include "common/elf/elf_file.h"
#include "common/process/module.h"
#include "common/process/search_paths.h"

struct debug_search {
	const struct search_paths *paths;
	// Whether to wait for the servers in DEBUGINFOD_URLS, within a deadline. Otherwise only what is
	// cached, or arrives at once, is used (see debuginfod_fetch_briefly).
	bool may_download;
};

// On failure the error says, for the user, which file was looked for or why one was refused. Its status is
// EXIT_DAMAGED if the file may well exist but is out of reach: one was refused, or a server did not answer.
// `found_path`, unless NULL, receives the file's path, which is the caller's to free.
bool debug_file_open(const struct module *module, const struct elf_file *mapped,
		     const struct debug_search *search, struct elf_file *out, char **found_path,
		     struct error *err);

// Finds the file into which dwz moved the shared part of `debug`, which was found at `debug_path`.
// Succeeds, and leaves *out closed, if `debug` refers to none.
bool debug_file_open_shared_part(const struct module *module, const struct elf_file *debug,
				 const char *debug_path, const struct debug_search *search,
				 struct elf_file *out, struct error *err);

// The places where the recorded machine's "/" may be: --symfs, the process's own view, and ours ("").
struct debug_roots {
	char *prefixes[3];
	size_t count;
};

struct debug_roots debug_roots_of(const struct module *module, const struct search_paths *paths);
void debug_roots_deinit(struct debug_roots *roots);

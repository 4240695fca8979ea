// Asks the resolver about files in the scratch folder. Returned text lasts until the test ends.
#pragma once

#include "common/elf/elf_file.h"
#include "common/process/search_paths.h"
#include "symbolize/worker/resolver.h"
#include "tests/support/shell.h"

// All zeros but for the file is what `unspool convert` does by default.
struct naming {
	const char *file;          // Relative to the scratch folder, or absolute.
	const char *recorded_path; // If it is not the file's own.
	const char *symfs, *debug_dir;
	uint32_t viewer_pid;
	bool is_vdso, is_live, no_inline, symbols_only;
};

struct named_module {
	struct search_paths paths;
	struct module recorded;
	bool is_live;
	struct elf_file file;
	struct resolver *resolver;
};

// The object must not move afterwards.
void named_module_open(struct named_module *module, struct naming naming);
void named_module_close(struct named_module *module);

// Takes an ELF address.
struct resolved named_module_lookup(struct named_module *module, uint64_t address);

// Returns "outer chain.c:12;inlined chain.c:7", and " ! PROBLEM" after it if there is one.
const char *describe_address(struct naming naming, uint64_t address);

// Returns a symbol's address according to nm.
uint64_t address_of(const char *file, const char *symbol);

// Builds tests/fixtures/names/chain.c as ./chain with this compiler and these options, and returns the
// address of a marked instruction, whose description is CHAIN.
uint64_t build_chain(const char *compiler);
#define CHAIN "outer chain.c:300;middle chain.c:200;leaf chain.c:100"

// Moves the symbols and debug info of ./chain to ./chain.debug.
void split_chain(void);

// Returns "ab/cdef..." for the build id of a file.
const char *build_id_path(const char *file);

// Builds tests/fixtures/names/stubs.c as ./stubs, and returns the names of all bytes of its PLT sections, one
// line for each distinct name, sorted. Fails the test if a call in main is not to the stub of that name.
const char *name_stubs(const char *compiler, const char *objdump);
#define ALL_STUBS ".plt\nchosen@plt\nfirst@plt\nsecond@plt\n"

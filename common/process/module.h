// A module is a file, or something like one, that processes have mapped as code.
#pragma once

#include "common/perf/build_id.h"

struct attachment;
struct buffer;

// The numbers of these enums are stored in streams.
enum module_kind {
	MODULE_UNKNOWN = 0, // Stands for addresses that lie in no mapping.
	MODULE_FILE = 1,
	MODULE_VDSO = 2,
	MODULE_JIT = 3, // Executable memory with no ELF file behind it.
	MODULE_KERNEL = 4,
};

enum module_state {
	MODULE_VERIFIED = 0,   // Or it needs no file.
	MODULE_UNVERIFIED = 1, // Taken from --symfs, with nothing to check it against.
	MODULE_MISSING = 2,
	MODULE_MISMATCHED = 3, // The file at its path is not the one that was mapped, and is not used.
};

struct module {
	uint32_t number; // Dense, in order of first appearance. Also its number as a pool attachment.
	enum module_kind kind;
	enum module_state state;
	struct build_id build_id; // The recording's, else that of the file that was found.
	uint32_t viewer_pid;      // A live process that maps it and sees another file system than ours, or 0.
	char *path;               // As recorded, without " (deleted)".
};

// Whether an MMAP record's path stands for memory that has no file.
bool module_path_is_anonymous(const char *path);

// Whether it names the file in which a JIT logs its code, and which it maps to make that known.
bool module_path_is_jitdump(const char *path);

// Carry a module from a head to a worker. The decoded path is the caller's to free.
void module_describe(const struct module *module, struct buffer *out);
struct module module_from_attachment(const struct attachment *attachment);

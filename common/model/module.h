// A module is a file, or something like one, that processes have mapped as code.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct buffer;

// The page in which the kernel runs a copy of each instruction that a uprobe has replaced.
#define UPROBES_PATH "[uprobes]"

enum { BUILD_ID_MAX_BYTES = 20 };

// A GNU build id names the contents of an ELF file. Size 0 means unknown.
// Bytes past the size are zero, and a longer id is cut, as the kernel and perf do.
struct build_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX_BYTES];
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id build_id_from(const void *bytes, uint64_t size);

// False if either is unknown. Trailing zeros do not count, since older perf pads short ids with them.
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct build_id_text build_id_hex(const struct build_id *id);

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
	uint32_t owner_uid, owner_gid; // Of the file that was found. Its contents are theirs to choose.
	uint64_t elf_offset;           // Where its ELF file starts inside a larger one, such as an archive.
	char *path;                    // As recorded, without " (deleted)".
};

// Whether an MMAP record's path stands for memory that has no file.
bool module_path_is_anonymous(const char *path);

bool module_path_is_c_library(const char *path);

// Whether it is named as the file that holds CPython's interpreter is.
bool module_path_is_python(const char *path);

// Whether it names the file in which a JIT logs its code, and which it maps to make that known.
bool module_path_is_jitdump(const char *path);

// Carry a module from a head to a worker. The decoded path borrows from the description.
void module_describe(const struct module *module, struct buffer *out);
struct module module_from_description(const uint8_t *description);

// Decompresses the parts of an untrusted ELF file that hold names, within limits, into an ELF image in
// memory. libdw would inflate every debug section, though most of the bytes describe variables, and before
// elfutils 0.189 it cannot read zstd.
#pragma once

#include "common/elf/elf_file.h"
#include "common/pool/shared_part.h"

// All zeros is an empty one. Only the sections of `file` can be used, not its segments.
struct unpacked {
	struct elf_file file;
	struct shared_part memory;
};

void unpacked_deinit(struct unpacked *unpacked);

bool has_dwarf(const struct elf_file *file);

// Returns a file whose DWARF sections are plain and named .debug_*: `file` itself if nothing in it is
// compressed, else one in *storage, whose memory says with whom to share it. Returns NULL on failure.
const struct elf_file *unpack_dwarf(const struct elf_file *file, struct unpacked *storage, struct error *err);

// Unpacks MiniDebugInfo (.gnu_debugdata). Succeeds, and leaves *out empty, if there is none.
bool unpack_mini_debug_info(const struct elf_file *file, struct unpacked *out, struct error *err);

// Names kernel addresses from the kallsyms that belongs to the recording, or says why there is none.
#pragma once

#include "symbolize/worker/resolver.h"

// The kernel that was recorded.
struct kernel_identity {
	struct build_id build_id;
	bool is_running_build;
	bool is_other_boot;       // For certain; a recording by perf cannot tell.
	char running_boot_id[40]; // Empty if unknown.
	char anchor[32];          // A symbol, such as _text, whose address shows where the image was loaded.
	uint64_t anchor_address;  // 0 if unknown.
};

struct kernel_names;

// `is_given` tells whether the user named a file with --kallsyms. Nothing is read until the first lookup.
struct kernel_names *kernel_names_create(const struct kernel_identity *identity, bool is_given);

// Borrowed until the next call. An address without a name gets no lines.
struct resolved kernel_names_lookup(struct kernel_names *names, uint64_t address);

// Call this after a batch of lookups.
void kernel_names_update_cache(struct kernel_names *names);

// The symbols of a kallsyms file: lines of "ADDRESS TYPE NAME [MODULE]". The text is untrusted.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cache_key;
struct kallsyms;

struct kernel_symbol {
	const char *name; // Borrowed until the next call.
	uint64_t offset;
	bool is_in_image; // Rather than in a module or BPF program.
};

// Takes over the descriptor; -1 gives no symbols. The kernel is slow to print its list, but begins with the
// image in address order, so a file that `is_the_kernels_own` is read only as far as questions reach.
struct kallsyms *kallsyms_create(int fd, bool is_the_kernels_own);
void kallsyms_destroy(struct kallsyms *symbols);

// False if the file is empty, or has zeros in place of addresses.
bool kallsyms_has_addresses(const struct kallsyms *symbols);

// Of a symbol of the image; 0 if there is none.
uint64_t kallsyms_address_of(struct kallsyms *symbols, const char *name);

// Finds the function that holds an address.
bool kallsyms_find(struct kallsyms *symbols, uint64_t address, struct kernel_symbol *out);

// The symbols of the running kernel's image stay the same until it stops. The first call takes those that an
// earlier run has read, and the second keeps them for later runs if more have been read since. The key is
// borrowed.
void kallsyms_use_cache(struct kallsyms *symbols, const struct cache_key *key);
void kallsyms_update_cache(struct kallsyms *symbols);

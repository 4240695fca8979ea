// Makes each rotated file self-contained. It remembers what earlier files were told, and tells a new file
// again: the kernel's mappings and the clocks at once, a process and its threads when the file first
// mentions them. Counter readings are restarted from zero.
#pragma once

#include "common/profile/profile.h"

struct carry_over;
struct outputs;

// Both arguments must outlive it.
struct carry_over *carry_over_create(const struct profile *profile, struct outputs *outputs);
void carry_over_destroy(struct carry_over *carry);

// Call it for every file but the first, once the writers have begun.
void carry_over_begin_file(struct carry_over *carry, uint64_t start_time);

// Writes what the file still lacks for this item, and then the item.
void carry_over_write(struct carry_over *carry, const struct item *item);

// A head's modules: one for each distinct file that was mapped, found and verified when first seen.
// A bounded number of descriptors stay open, the least recently used being closed and reopened on demand.
#pragma once

#include "common/ipc/file_request.h"
#include "common/perf/note.h"
#include "common/perf/sideband.h"
#include "common/process/search_paths.h"

struct module_table;

// Both arguments must outlive the table. `is_live` means that the recording is still being made, so
// nothing slow may be waited for. Module 0 is MODULE_UNKNOWN.
struct module_table *module_table_create(const struct recording *recording, const struct search_paths *search,
					 bool is_live);
void module_table_destroy(struct module_table *table);

// Takes what concerns modules from a note (images, hints) and ignores the rest.
void module_table_apply_note(struct module_table *table, const Note *note);

// Returns the module of a user-space MMAP record, opening it now if it is new; 0 for a mapping that is
// not executable or is the kernel's. Modules never move.
uint32_t module_table_add(struct module_table *table, const struct sideband *mmap);

size_t module_table_count(const struct module_table *table);
const struct module *module_table_at(const struct module_table *table, uint32_t number);

// Returns the module's open file, borrowed until the table is next called, or -1.
int module_table_fd(struct module_table *table, uint32_t number);

// As pool_config.describe.
int module_table_describe(struct module_table *table, uint32_t number, struct buffer *description);

// Answers a worker's request for a further file: fills in the reply, and returns its descriptor or -1.
int module_table_open_file(const struct module_table *table, const struct file_request *request,
			   struct file_reply *reply);

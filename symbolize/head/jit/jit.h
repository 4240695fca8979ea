// Names the code that processes generate, from their jitdump files (by time) and their perf maps.
// Records must come in time order, each after the address spaces have taken it.
#pragma once

#include "common/process/module_table.h"
#include "common/process/spaces.h"
#include "symbolize/head/code_map.h"

struct jit;

// All arguments must outlive the object. `symfs` may be NULL. The limit is on the names of all processes
// together.
struct jit *jit_create(const struct recording *recording, const struct spaces *spaces,
		       struct module_table *modules, const char *symfs, bool is_live, size_t max_name_bytes);
void jit_destroy(struct jit *jit);

void jit_apply_mmap(struct jit *jit, const struct sideband *mmap, uint32_t module);

// Clock snapshots relate the recording's clock to that of jitdump files.
void jit_apply_note(struct jit *jit, const Note *note);

struct code_match jit_find(struct jit *jit, uint32_t pid, uint64_t address, uint64_t time);

// Whether the process is still running and has yet to write the names of the code that it had at this
// time: they are in its output buffer, or it is a JVM that writes its map on exit.
bool jit_names_are_due(struct jit *jit, uint32_t pid, uint64_t time);

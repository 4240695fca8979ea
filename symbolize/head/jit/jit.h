// Finds the code that processes generate in their jitdumps (by time) and their perf maps, and in those of the
// ancestors that they inherited it from. Records must come in time order, each after the address spaces have
// taken it.
#pragma once

#include "common/process/module_table.h"
#include "common/process/spaces.h"
#include "symbolize/head/jit/code_log.h"

struct jit;

// All borrowed for as long as the object lasts.
struct jit_sources {
	const struct recording *recording;
	const struct spaces *spaces;
	struct module_table *modules;
	struct segments *segments;
	const char *symfs; // May be NULL.
};

// The limit is on the indexes of all processes together.
struct jit *jit_create(const struct jit_sources *sources, size_t max_bytes);
void jit_destroy(struct jit *jit);

// Takes any record and ignores those that do not matter. `module` is an MMAP's, else 0.
void jit_apply_sideband(struct jit *jit, const struct sideband *record, uint32_t module);

// Clock snapshots relate the recording's clock to those of jitdumps.
void jit_apply_note(struct jit *jit, const Note *note);

// Borrowed until the next call.
struct jit_match {
	const struct code_entry *code; // NULL if no log names the address.
	const struct code_log *log;    // The one that does, or that should; NULL if the process has none.
	const char *problem;           // Or NULL.
};

// It may wait for a worker.
struct jit_match jit_find(struct jit *jit, uint32_t pid, uint64_t address, uint64_t time);

// Whether the names of the code that the process had at this time have yet to be written by one that is still
// running: they are in its output buffer, or it is a JVM that writes its map on exit.
bool jit_names_are_due(struct jit *jit, uint32_t pid, uint64_t time);

// As pool_config.describe, for attachments that are logs.
int jit_describe_log(const struct jit *jit, uint32_t attachment, struct buffer *description);

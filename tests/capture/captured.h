// Runs unspool-capture and takes its stream apart. What these return lasts until the test ends.
#pragma once

#include "common/stream/tally.h"
#include "tests/support/shell.h"
#include "tests/support/synth.h"

// The fixture makes these calls on request, and at no other time.
#define CALLS "syscalls:sys_enter_getppid"

struct captured {
	struct outcome outcome;
	struct recording recording;
	ARRAY(struct sample) samples;
	ARRAY(struct sideband) sidebands;
	ARRAY(const Note *) notes;
	ARRAY(void *) records;
	struct tally tally;
};

// Runs a script that leaves a complete stream in the file "raw", with ./acts built. In the script,
// `await FILE` waits for a file, and `started` until capture is writing raw.
const struct captured *capture_by(const char *script);

// The same for "unspool-capture -o raw ARGUMENTS", which must succeed.
const struct captured *capture(const char *arguments);

// Skips the test unless this user can record CALLS, and the whole system.
void require_tracepoints(void);

bool kernel_accepts_deferral(void);
bool kernel_reads_inherited_groups(void);

// Return the start of a command line: capture as a user without privileges, or on a kernel that refuses.
const char *capture_as_nobody(void);
const char *capture_refused(const char *what);

const struct event *event_named(const struct captured *captured, const char *name);
size_t samples_of(const struct captured *captured, const char *event_name);
size_t records_of(const struct captured *captured, uint32_t type);

// The last mapping whose path ends so, or NULL.
const struct sideband *mapping_of(const struct captured *captured, const char *path_end);

uint32_t number_in(const char *file);

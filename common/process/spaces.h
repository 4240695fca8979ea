// The executable mappings and thread names of every process, followed through mmap, fork, exec and exit.
// Records must be applied in time order. A process is forgotten shortly after its last thread exits,
// in record time.
#pragma once

#include "common/model/jitdump_view.h"
#include "common/model/mapping.h"
#include "common/perf/sideband.h"

struct spaces;

struct spaces *spaces_create(void);
void spaces_destroy(struct spaces *spaces);

// Takes any record and ignores those that do not matter. `module` is an MMAP's number in the caller's
// own numbering; 0 unmaps the range.
void spaces_apply(struct spaces *spaces, const struct sideband *record, uint32_t module);

// Empty for an unknown process. Borrowed until the next record is applied.
struct space spaces_find(const struct spaces *spaces, uint32_t pid);

struct jitdump_views {
	const struct jitdump_view *items; // The newest first.
	size_t count;
};

// Borrowed likewise.
struct jitdump_views spaces_jitdumps(const struct spaces *spaces, uint32_t pid);

// A number for the program that the process is running: new after each fork and exec, 0 if unknown.
uint64_t spaces_image(const struct spaces *spaces, uint32_t pid);

// Who runs the process, as noted for it or for an ancestor; UINT32_MAX if unknown.
uint32_t spaces_user(const struct spaces *spaces, uint32_t pid);
void spaces_note_user(struct spaces *spaces, uint32_t pid, uint32_t uid);

// NULL for an unknown thread. Borrowed until the next record is applied.
const char *spaces_thread_name(const struct spaces *spaces, uint32_t tid);

// Whether the process has exec'd and has not been seen running since: its samples then carry the old
// image's registers.
bool spaces_is_in_exec(const struct spaces *spaces, uint32_t pid);
void spaces_note_running(struct spaces *spaces, uint32_t pid);

// Whether the user address of a sample in the kernel is where the old image called exec: the new one is
// still being loaded, or has nothing there.
bool spaces_address_predates_exec(const struct spaces *spaces, uint32_t pid, uint64_t address);

// False for the mappings of the kernel and of virtual machines.
static inline bool mmap_is_user_space(const struct sideband *mmap)
{
	unsigned mode = mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mmap->pid != UINT32_MAX &&
	       (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN);
}

// False for a new thread, and for a record that only describes a task which was already running.
static inline bool fork_makes_process(const struct sideband *fork)
{
	return !(fork->misc & PERF_RECORD_MISC_FORK_EXEC) && fork->pid != fork->task.parent_pid &&
	       fork->pid == fork->tid;
}

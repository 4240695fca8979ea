// Finds the file behind a mapping, and makes sure that it is the one that was mapped: by build id where the
// recording has one, else by inode. A file from --symfs that has no build id to match is used unverified.
#pragma once

#include <sys/types.h>

#include "common/model/module.h"
#include "common/process/search_paths.h"

// The latest process to map a file, and where it did.
struct mapper {
	uint32_t pid; // 0 if the process cannot be on this machine.
	uint32_t tid;
	uint64_t start, end;
};

// Where another stage holds a file open; pid 0 if none does.
struct file_hint {
	uint32_t pid, fd;
};

// What the recording tells of a mapped file.
struct wanted_file {
	const char *path;
	struct build_id build_id;
	dev_t device;
	uint64_t inode, inode_generation; // 0 if unknown.
	uint64_t mapped_realtime;         // 0 if unknown.
	bool is_deleted;
	struct mapper process;
	struct file_hint hint;
};

struct found_file {
	int fd; // The caller's to close; -1 if the state is MISSING or MISMATCHED.
	enum module_state state;
	uint32_t viewer; // Another process through whose root it was found, or 0.
};

// Looks only where the answer can change from one mapping to the next: the hint and the process's view.
int find_file_in_process(const struct wanted_file *wanted);

// Looks there, at the file's own path, under --symfs, in perf's build-id cache, in the roots of other
// processes and, unless the recording is live, on debuginfod.
struct found_file find_file(const struct wanted_file *wanted, const struct search_paths *search,
			    bool is_live);

// The folder in which perf keeps its copies of the files with this build id. It is the caller's to free.
char *perf_cache_entry(const struct build_id *id);

// Opens one of those copies, or returns -1. `name` is "elf", "vdso" or "kallsyms".
int open_in_perf_cache(const struct build_id *id, const char *name);

// Returns an id under which /proc shows the process's memory and root, or 0. It is that of another thread
// once the main one has exited.
uint32_t find_live_thread(uint32_t pid, uint32_t tid);

// Whether a path can mean another file to this thread than to us.
bool thread_has_own_root(uint32_t tid);

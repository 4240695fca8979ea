// Reads what /proc says about tasks. Any of them may vanish at any moment, so failure is ordinary here.
#pragma once

#include "common/base/buffer.h"
#include "common/base/number_list.h"
#include "common/perf/sideband.h"

enum { COMM_BYTES = 16, COMMAND_LINE_BYTES = 4096 };

struct proc_status {
	char comm[COMM_BYTES];
	uint32_t parent_pid;
	uint32_t thread_count;
	uint64_t start_ticks;                       // Clock ticks from boot to its start.
	uint64_t start_code, end_code, start_stack; // Meaningless without the right to trace it.
	uint32_t cpu;                               // On which it last ran.
	bool is_runnable;
	bool is_zombie;
	bool is_kernel_thread;
};

// Each adds to the list.
void proc_list_processes(number_list *pids);
void proc_list_threads(uint32_t pid, number_list *tids);

bool proc_has_task(uint32_t tid);
bool proc_read_status(uint32_t tid, struct proc_status *out);
bool proc_read_pid(uint32_t tid, uint32_t *pid);
bool proc_read_uid(uint32_t pid, uint32_t *uid);

// Whether this user may attach events to the process.
bool proc_may_profile(uint32_t pid);

struct cpu_time {
	uint64_t user_ns, kernel_ns;
};

// That of one thread, or of a whole process and the children that it has waited for.
bool proc_read_cpu_time(uint32_t id, bool is_whole_process, struct cpu_time *out);

// Unlike the status, this never waits for an exec. Returns NULL or text that the caller frees.
char *proc_read_comm(uint32_t tid);

// Replaces the buffer's contents with the arguments, each ended by a NUL, and cut if they are long.
// False if there are none, as in a kernel thread, a zombie, or the middle of an exec.
bool proc_read_command_line(uint32_t pid, struct buffer *out);

// Reads the memory map through any thread that is alive, since the main one may not be.
bool proc_read_maps(uint32_t pid, struct buffer *out);

// Consumes a line of such a map into `mmap` of the record, whose path borrows from the text.
bool proc_next_mapping(char **text, struct sideband *record);

// Opens the regular file that is mapped there, and that the process knows by this path. Returns -1, with
// the cause in errno, if it cannot.
int proc_open_mapped_file(uint32_t tid, uint64_t start, uint64_t end, const char *path);

bool proc_read_memory(uint32_t tid, uint64_t address, size_t size, struct buffer *out);

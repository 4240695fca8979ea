#include "capture/tasks/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "capture/folder.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "common/system/perf_access.h"

enum { KERNEL_THREAD_FLAG = 0x200000 };

// Counted from the state, which follows the name in /proc/TID/stat.
enum stat_field {
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_USER_TIME = 11,
	STAT_KERNEL_TIME,
	STAT_CHILDREN_USER_TIME,
	STAT_CHILDREN_KERNEL_TIME,
	STAT_THREADS = 17,
	STAT_START_TIME = 19,
	STAT_START_CODE = 23,
	STAT_END_CODE,
	STAT_START_STACK,
	STAT_CPU = 36,
	STAT_FIELDS_USED
};

struct stat_line {
	char comm[COMM_BYTES];
	char state;
	uint64_t numbers[STAT_FIELDS_USED];
};

static struct short_text task_path(uint32_t tid, const char *file)
{
	struct short_text path;
	snprintf(path.text, sizeof(path.text), "/proc/%u/%s", tid, file);
	return path;
}

static void list_numbers(const char *path, number_list *out)
{
	SCOPED_TEXTS owned_text_list names = { 0 };
	folder_list(AT_FDCWD, path, &names);
	uint64_t number;
	ARRAY_EACH (name, &names)
		if (parse_count(*name, &number))
			ARRAY_PUSH(out, (uint32_t)number);
}

void proc_list_processes(number_list *pids)
{
	list_numbers("/proc", pids);
	number_list_sort(pids); // So that parents mostly come before their children.
}

void proc_list_threads(uint32_t pid, number_list *tids)
{
	list_numbers(task_path(pid, "task").text, tids);
}

bool proc_has_task(uint32_t tid)
{
	return access(task_path(tid, "").text, F_OK) == 0;
}

// A whole process's line adds up the times of all its threads, so it is slower to read.
static bool read_stat(uint32_t id, bool is_whole_process, struct stat_line *out)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/task/%u/stat", id, id);
	SCOPED_BUFFER struct buffer contents = { 0 };
	if (!folder_read(AT_FDCWD, is_whole_process ? task_path(id, "stat").text : path, 1024, &contents))
		return false;
	char *text = buffer_text(&contents), *opening = strchr(text, '('), *closing = strrchr(text, ')');
	if (!opening || !closing || !closing[1])
		return false;
	char *rest = closing + 2;
	out->state = *rest;
	for (size_t i = 0; i < STAT_FIELDS_USED; i++) {
		const char *field = strsep(&rest, " ");
		if (!field)
			return false;
		out->numbers[i] = strtoull(field, NULL, 10);
	}
	*closing = '\0';
	snprintf(out->comm, sizeof(out->comm), "%s", opening + 1);
	return true;
}

bool proc_read_status(uint32_t tid, struct proc_status *out)
{
	struct stat_line line;
	if (!read_stat(tid, false, &line))
		return false;
	*out = (struct proc_status){
		.parent_pid = (uint32_t)line.numbers[STAT_PARENT],
		.thread_count = (uint32_t)line.numbers[STAT_THREADS],
		.start_ticks = line.numbers[STAT_START_TIME],
		.start_code = line.numbers[STAT_START_CODE],
		.end_code = line.numbers[STAT_END_CODE],
		.start_stack = line.numbers[STAT_START_STACK],
		.cpu = (uint32_t)line.numbers[STAT_CPU],
		.is_runnable = line.state == 'R',
		.is_zombie = line.state == 'Z' || line.state == 'X',
		.is_kernel_thread = line.numbers[STAT_FLAGS] & KERNEL_THREAD_FLAG,
	};
	memcpy(out->comm, line.comm, sizeof(out->comm));
	return true;
}

bool proc_read_cpu_time(uint32_t id, bool is_whole_process, struct cpu_time *out)
{
	struct stat_line line;
	if (!read_stat(id, is_whole_process, &line))
		return false;
	uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	*out = (struct cpu_time){ line.numbers[STAT_USER_TIME] * tick_ns,
				  line.numbers[STAT_KERNEL_TIME] * tick_ns };
	if (is_whole_process) {
		out->user_ns += line.numbers[STAT_CHILDREN_USER_TIME] * tick_ns;
		out->kernel_ns += line.numbers[STAT_CHILDREN_KERNEL_TIME] * tick_ns;
	}
	return true;
}

bool proc_may_profile(uint32_t pid)
{
	struct perf_event_attr attr = perf_dummy_attr();
	SCOPED_FD int fd = perf_event_open(&attr, (pid_t)pid, -1, -1, 0);
	return fd >= 0 || errno == ESRCH; // Its main thread may have exited.
}

bool proc_read_pid(uint32_t tid, uint32_t *pid)
{
	static const char label[] = "\nTgid:";
	SCOPED_BUFFER struct buffer contents = { 0 };
	if (!folder_read(AT_FDCWD, task_path(tid, "status").text, 1024, &contents))
		return false;
	const char *line = strstr(buffer_text(&contents), label);
	if (line)
		*pid = (uint32_t)strtoul(line + strlen(label), NULL, 10);
	return line != NULL;
}

bool proc_read_uid(uint32_t pid, uint32_t *uid)
{
	struct stat status;
	if (stat(task_path(pid, "").text, &status) < 0)
		return false;
	*uid = status.st_uid;
	return true;
}

char *proc_read_comm(uint32_t tid)
{
	return folder_read_line(AT_FDCWD, task_path(tid, "comm").text);
}

static bool read_task_file(uint32_t tid, const char *file, size_t most, struct buffer *out)
{
	return folder_read(AT_FDCWD, task_path(tid, file).text, most, out) && out->size;
}

// What describes the address space is empty for a main thread that has exited.
static bool read_through_any_thread(uint32_t pid, const char *file, size_t most, struct buffer *out)
{
	if (read_task_file(pid, file, most, out))
		return true;
	struct proc_status status;
	if (!proc_read_status(pid, &status) || status.thread_count < 2)
		return false;
	SCOPED_NUMBERS number_list tids = { 0 };
	proc_list_threads(pid, &tids);
	ARRAY_EACH (tid, &tids)
		if (read_task_file(*tid, file, most, out))
			return true;
	return false;
}

bool proc_read_command_line(uint32_t pid, struct buffer *out)
{
	if (!read_through_any_thread(pid, "cmdline", COMMAND_LINE_BYTES, out))
		return false;
	if (out->bytes[out->size - 1])
		buffer_append_u8(out, 0);
	return true;
}

bool proc_read_maps(uint32_t pid, struct buffer *out)
{
	return read_through_any_thread(pid, "maps", GIB, out);
}

// Consumes a number and the separator behind it.
static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);
	*text += **text != '\0';
	return number;
}

bool proc_next_mapping(char **text, struct sideband *record)
{
	char *line = strsep(text, "\n");
	if (!line)
		return false;
	record->mmap.start = take_number(&line, 16);
	record->mmap.size = take_number(&line, 16) - record->mmap.start;
	const char *permissions = strsep(&line, " ");
	if (!line)
		return false;
	record->mmap.is_executable = strchr(permissions, 'x') != NULL;
	record->mmap.file_offset = take_number(&line, 16);
	record->mmap.device_major = (uint32_t)take_number(&line, 16);
	record->mmap.device_minor = (uint32_t)take_number(&line, 16);
	record->mmap.inode = take_number(&line, 10);
	line += strspn(line, " ");
	record->mmap.path = *line ? line : "//anon";
	return true;
}

// The first way also reaches a file that was replaced since, but it needs CAP_SYS_ADMIN.
int proc_open_mapped_file(uint32_t tid, uint64_t start, uint64_t end, const char *path)
{
	SCOPED_FREE char *mapped = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);
	SCOPED_FREE char *named = xasprintf("/proc/%u/root%s", tid, path);
	int fd = open_regular(mapped);
	return fd >= 0 ? fd : open_regular(named);
}

bool proc_read_memory(uint32_t tid, uint64_t address, size_t size, struct buffer *out)
{
	SCOPED_FD int fd = open(task_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);
	out->size = 0;
	return fd >= 0 && pread(fd, buffer_extend(out, size), size, (off_t)address) == (ssize_t)size;
}

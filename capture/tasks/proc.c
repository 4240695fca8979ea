#include "capture/tasks/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "capture/folder.h"
#include "common/base/units.h"

enum { KERNEL_THREAD_FLAG = 0x200000 };

// Counted from the state, which follows the name in /proc/TID/stat.
enum stat_field { STAT_STATE = 0, STAT_PARENT = 1, STAT_FLAGS = 6, STAT_THREADS = 17, STAT_FIELDS_USED };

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

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void proc_list_processes(number_list *pids)
{
	list_numbers("/proc", pids);
	ARRAY_SORT(pids, compare_numbers); // So that parents mostly come before their children.
}

void proc_list_threads(uint32_t pid, number_list *tids)
{
	list_numbers(task_path(pid, "task").text, tids);
}

bool proc_has_task(uint32_t tid)
{
	return access(task_path(tid, "").text, F_OK) == 0;
}

bool proc_read_status(uint32_t tid, struct proc_status *out)
{
	char path[64]; // Unlike /proc/TID/stat, this does not add up the times of all threads.
	snprintf(path, sizeof(path), "/proc/%u/task/%u/stat", tid, tid);
	SCOPED_BUFFER struct buffer contents = { 0 };
	if (!folder_read(AT_FDCWD, path, 1024, &contents))
		return false;
	char *text = buffer_text(&contents), *opening = strchr(text, '('), *closing = strrchr(text, ')');
	if (!opening || !closing || !closing[1])
		return false;
	char *rest = closing + 2, *fields[STAT_FIELDS_USED];
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (!(fields[i] = strsep(&rest, " ")))
			return false;
	*out = (struct proc_status){
		.parent_pid = (uint32_t)strtoul(fields[STAT_PARENT], NULL, 10),
		.thread_count = (uint32_t)strtoul(fields[STAT_THREADS], NULL, 10),
		.is_zombie = *fields[STAT_STATE] == 'Z' || *fields[STAT_STATE] == 'X',
		.is_kernel_thread = strtoul(fields[STAT_FLAGS], NULL, 10) & KERNEL_THREAD_FLAG,
	};
	*closing = '\0';
	snprintf(out->comm, sizeof(out->comm), "%s", opening + 1);
	return true;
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

bool proc_read_memory(uint32_t tid, uint64_t address, size_t size, struct buffer *out)
{
	SCOPED_FD int fd = open(task_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);
	out->size = 0;
	return fd >= 0 && pread(fd, buffer_extend(out, size), size, (off_t)address) == (ssize_t)size;
}

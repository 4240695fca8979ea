#include "capture/tasks/asleep.h"

#include <errno.h>
#include <fcntl.h>

#include "capture/folder.h"
#include "common/base/units.h"

static bool read_task_file(uint32_t tid, const char *name, struct buffer *out)
{
	SCOPED_FREE char *path = xasprintf("/proc/%u/%s", tid, name);
	return folder_read(AT_FDCWD, path, MIB, out);
}

bool asleep_read_switches(uint32_t tid, uint64_t *switches)
{
	static const char *const labels[] = { "\nvoluntary_ctxt_switches:", "\nnonvoluntary_ctxt_switches:" };
	SCOPED_BUFFER struct buffer text = { 0 };
	if (!read_task_file(tid, "status", &text))
		return false;
	*switches = 0;
	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		const char *line = strstr(buffer_text(&text), labels[i]);
		if (!line)
			return false;
		*switches += strtoull(line + strlen(labels[i]), NULL, 10);
	}
	return true;
}

// The file holds "running", or the number of a system call, perhaps its arguments, and the two registers. The
// kernel gives those only once the thread has left its CPU.
enum sleep_state asleep_read_place(uint32_t tid, uint64_t *sp, uint64_t *ip)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	if (!read_task_file(tid, "syscall", &text))
		return errno == EACCES || errno == EPERM ? SLEEP_HIDDEN : SLEEP_NONE;
	char *rest = strchr(buffer_text(&text), ' ');
	if (!rest)
		return SLEEP_NONE;
	for (*ip = 0; rest; rest = strchr(rest + 1, ' ')) {
		*sp = *ip;
		*ip = strtoull(rest, NULL, 16);
	}
	return SLEEP_SOUND;
}

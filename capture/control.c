#include "capture/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"

// A FIFO is opened for both reading and writing, so that this neither waits for a peer nor sees one leave.
static bool open_end(const char *name, bool is_fifo, int *fd, struct error *err)
{
	uint64_t number;
	struct stat status;
	if (is_fifo && stat(name, &status) == 0 && !S_ISFIFO(status.st_mode))
		return fail_misuse(err, "--control: %s is not a FIFO; make one with mkfifo", name);
	if (is_fifo)
		*fd = open(name, O_RDWR | O_CLOEXEC);
	else if (parse_count(name, &number) && number <= INT32_MAX)
		*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	else
		errno = EBADF;
	return *fd >= 0 || fail_misuse(err, "--control: cannot open %s: %s", name, strerror(errno));
}

bool control_open(struct control *control, const char *spec, struct error *err)
{
	bool is_fifo = starts_with(spec, "fifo:");
	if (!is_fifo && !starts_with(spec, "fd:"))
		return fail_misuse(err, "--control: '%s' is neither fifo:PATH[,ACK_PATH] nor fd:N[,ACK_N]",
				   spec);
	SCOPED_FREE char *names = xstrdup(strchr(spec, ':') + 1);
	char *ack_name = names;
	strsep(&ack_name, ",");
	return open_end(names, is_fifo, &control->fd, err) &&
	       (!ack_name || open_end(ack_name, is_fifo, &control->ack_fd, err));
}

void control_close(struct control *control)
{
	fd_release(&control->fd);
	fd_release(&control->ack_fd);
	*control = NO_CONTROL;
}

static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){ fd, event }, 1, 0) > 0;
}

static enum control_command command_named(const char *name)
{
	static const char *const names[] = { [CONTROL_ENABLE] = "enable",
					     [CONTROL_DISABLE] = "disable",
					     [CONTROL_STOP] = "stop",
					     [CONTROL_OTHER] = "ping" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return (enum control_command)i;
	log_warning("--control: ignoring '%s'; the commands are enable, disable, stop and ping", name);
	return CONTROL_OTHER;
}

bool control_next(struct control *control, enum control_command *command)
{
	// The bound keeps a writer that never ends its line from holding up the rings.
	for (size_t i = 0; i < 2 * sizeof(control->line) && is_ready(control->fd, POLLIN); i++) {
		char next;
		if (read(control->fd, &next, 1) != 1) {
			control_close(control);
		} else if (next && next != '\n' && next != '\r') {
			if (control->length < sizeof(control->line) - 1)
				control->line[control->length++] = next;
		} else if (control->length) {
			control->line[control->length] = '\0';
			control->length = 0;
			*command = command_named(control->line);
			return true;
		}
	}
	return false;
}

// perf sends the NUL too, and its clients count on five bytes.
void control_acknowledge(const struct control *control)
{
	static const char ack[] = "ack\n";
	if (is_ready(control->ack_fd, POLLOUT) && write(control->ack_fd, ack, sizeof(ack)) < 0)
		log_detail("--control: cannot acknowledge: %s", strerror(errno));
}

#include "capture/probes/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define GROUP_PREFIX "unspool_"

// O_TRUNC would remove everybody's probes.
static int open_list(int events_fd)
{
	return openat(events_fd, "../dynamic_events", O_RDWR | O_APPEND | O_CLOEXEC);
}

static bool lock_group(int fd, unsigned number)
{
	struct flock byte = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = number, .l_len = 1 };
	return fcntl(fd, F_OFD_SETLK, &byte) == 0;
}

static bool command(int fd, const char *text)
{
	return write(fd, text, strlen(text)) >= 0;
}

// Removes the events of every group that this descriptor can lock. A line reads "p:GROUP/EVENT PLACE...".
static void remove_unowned(int fd)
{
	SCOPED_BUFFER struct buffer list = { 0 };
	if (lseek(fd, 0, SEEK_SET) != 0 || !read_all(fd, 64 * MIB, &list))
		return;
	for (char *rest = buffer_text(&list), *line; (line = strsep(&rest, "\n"));) {
		char *event = strchr(strsep(&line, " "), ':'), *end;
		if (!event || !starts_with(event + 1, GROUP_PREFIX))
			continue;
		unsigned long number = strtoul(event + 1 + strlen(GROUP_PREFIX), &end, 10);
		if (*end != '/' || number > INT_MAX || !lock_group(fd, (unsigned)number))
			continue;
		// An event has a line for each of its places, and the first removal takes them all.
		SCOPED_FREE char *removal = xasprintf("-%s\n", event);
		if (!command(fd, removal) && errno != ENOENT)
			log_warning("cannot remove the probe %s from tracefs: %s", event + 1,
				    strerror(errno));
	}
}

void probe_registry_sweep(int events_fd)
{
	SCOPED_FD int fd = open_list(events_fd);
	if (fd >= 0)
		remove_unowned(fd);
}

bool probe_registry_open(struct probe_registry *registry, int events_fd, struct error *err)
{
	if (registry->fd >= 0)
		return true;
	// A group that a killed run has left may have the number that we are about to take.
	probe_registry_sweep(events_fd);
	SCOPED_FD int fd = open_list(events_fd);
	if (fd < 0)
		return fail(err, "probes need to write dynamic_events in tracefs (%s)%s", strerror(errno),
			    geteuid() ? "; run as root" : "");
	for (registry->number = (unsigned)getpid(); !lock_group(fd, registry->number); registry->number++)
		if (errno != EAGAIN)
			return fail(err, "cannot lock dynamic_events in tracefs: %s", strerror(errno));
	registry->fd = fd_take(&fd);
	return true;
}

char *probe_registry_name(struct probe_registry *registry)
{
	return xasprintf(GROUP_PREFIX "%u:probe%u", registry->number, registry->count++);
}

bool probe_registry_add(const struct probe_registry *registry, const char *event, bool is_return,
			const char *place)
{
	SCOPED_FREE char *definition = xasprintf("%c:%s %s\n", is_return ? 'r' : 'p', event, place);
	*strchr(definition + strlen("p:"), ':') = '/';
	return command(registry->fd, definition);
}

void probe_registry_close(struct probe_registry *registry)
{
	if (registry->fd >= 0)
		remove_unowned(registry->fd); // A descriptor can lock what it holds already.
	fd_release(&registry->fd);
	registry->fd = -1;
}

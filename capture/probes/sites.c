#include "capture/probes/sites.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "capture/folder.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/build_id.h"

#define MAX_LIST_BYTES (1024 * MIB)

static int open_debug_file(int fd)
{
	struct build_id id;
	if (!build_id_read(fd, &id) || !id.size)
		return -1;
	const struct build_id_text hex = build_id_hex(&id);
	SCOPED_FREE char *path = xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
	return open_regular(path);
}

// Takes over `reply_fd`. Returns the pid, or -1 and errno.
static pid_t start_reader(int fd, bool wants_markers, int reply_fd)
{
	SCOPED_FD int reply = reply_fd;
	SCOPED_FD int debug_fd = open_debug_file(fd);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, reply, STDOUT_FILENO);
	if (debug_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, debug_fd, PROBE_DEBUG_FILE_FD);
	else
		posix_spawn_file_actions_addclose(&actions, PROBE_DEBUG_FILE_FD);
	char *argv[] = { "unspool-symbolize", "--probe-sites", wants_markers ? "markers" : "functions",
			 NULL };
	SCOPED_FREE char *program = locate_program(argv[0]);
	pid_t pid;
	errno = posix_spawnp(&pid, program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errno ? -1 : pid;
}

bool sites_read(int fd, bool wants_markers, struct sites *out, struct error *err)
{
	int ends[2] = { -1, -1 }, status;
	pid_t reader = pipe2(ends, O_CLOEXEC) == 0 ? start_reader(fd, wants_markers, ends[1]) : -1;
	bool is_read = reader >= 0 && read_all(ends[0], MAX_LIST_BYTES, &out->texts);
	fd_release(&ends[0]);
	if (reader < 0)
		return fail(err, "cannot run unspool-symbolize to read it: %s", strerror(errno));
	if (waitpid(reader, &status, 0) != reader || status || !is_read)
		return fail_misuse(err, "it is not a program or library that can be read");

	struct cursor reply = cursor_over(out->texts.bytes, out->texts.size);
	out->machine = (uint16_t)cursor_u32(&reply);
	out->is_go = cursor_u8(&reply);
	while (reply.left)
		ARRAY_PUSH(&out->list, site_decode(&reply));
	return true;
}

// A line of kallsyms reads "ADDRESS TYPE NAME", and a tab and the module may follow.
void sites_read_kernel(struct sites *out)
{
	folder_read(AT_FDCWD, "/proc/kallsyms", MAX_LIST_BYTES, &out->texts);
	for (char *rest = buffer_text(&out->texts), *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, " ");
		const char *type = strsep(&line, " "), *name = strsep(&line, "\t");
		// x86 gives the padding before each function a name as well.
		if (name && strchr("tTwW", *type) && !starts_with(name, "__pfx_"))
			ARRAY_PUSH(&out->list, { SITE_FUNCTION, .name = name, .symbol = "", .operands = "" });
	}
}

void sites_deinit(struct sites *sites)
{
	ARRAY_DEINIT(&sites->list);
	buffer_deinit(&sites->texts);
}

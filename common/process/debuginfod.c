#include "common/process/debuginfod.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/ipc/descriptors.h"

// Returns a socket to the program, which ends when that is closed; or -1 with errno set.
static int start_fetch(void)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	SCOPED_FD int near_end = ends[0];
	SCOPED_FD int far_end = ends[1];
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, far_end, STDIN_FILENO);
	char *argv[] = { "unspool-fetch", NULL };
	SCOPED_FREE char *program = locate_program(argv[0]);
	errno = posix_spawnp(NULL, program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errno ? -1 : fd_take(&near_end);
}

int debuginfod_ask(const struct download_request *request, struct file_reply *reply)
{
	static int fetch = -1;
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")] || !request->build_id.size)
		return -1;
	if (fetch < 0)
		fetch = start_fetch();
	int ends[2] = { -1, -1 };
	bool is_sent = fetch >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 &&
		       send_with_fds(fetch, request, sizeof(*request), &ends[1], 1);
	*reply = (struct file_reply){ is_sent ? FILE_PENDING : FILE_REFUSED, .is_from_server = true };
	if (!is_sent)
		snprintf(reply->text, sizeof(reply->text), "debuginfod failed: cannot run unspool-fetch: %s",
			 strerror(errno));
	SCOPED_FD int near_end = ends[0];
	fd_release(&ends[1]);
	return is_sent ? fd_take(&near_end) : -1;
}

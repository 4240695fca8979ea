#include "tests/support/head.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "tests/support/shell.h"

static struct {
	const struct module *module;
	const struct search_paths *paths;
	bool is_live;
	int ends[2];
} head;

static int open_file(void *context, const struct file_request *request, struct file_reply *reply)
{
	(void)context;
	return debug_search_open(head.module, head.paths, head.is_live, request, reply);
}

static void *answer_requests(void *unused)
{
	for (;;)
		if (poll(&(struct pollfd){ head.ends[0], POLLIN }, 1, -1) > 0 &&
		    !file_request_answer(head.ends[0], open_file, NULL))
			return unused;
}

void head_serve_files(const struct module *module, const struct search_paths *paths, bool is_live)
{
	bool is_started = head.module;
	head.module = module;
	head.paths = paths;
	head.is_live = is_live;
	if (is_started)
		return;
	setenv("PATH", run_ok("printf %%s \"$PATH\""), true); // A script's has unspool-fetch.
	pthread_t thread;
	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, head.ends), 0);
	cr_assert_eq(pthread_create(&thread, NULL, answer_requests, NULL), 0);
	file_requests_connect(head.ends[1]);
}

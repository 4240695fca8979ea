#include "tests/support/silent_server.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "tests/support/shell.h"

int open_silent_server(void)
{
	int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	cr_assert_eq(bind(server, (struct sockaddr *)&address, size), 0);
	cr_assert_eq(listen(server, 16) | getsockname(server, (struct sockaddr *)&address, &size), 0);
	setenv("DEBUGINFOD_URLS", text_of("http://127.0.0.1:%d", ntohs(address.sin_port)), true);
	setenv("no_proxy", "127.0.0.1", true);
	return server;
}

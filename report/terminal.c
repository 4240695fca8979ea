#include "report/terminal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool terminal_open(struct terminal *terminal)
{
	*terminal = (struct terminal){ .fd = -1 };
	if (tcgetpgrp(STDOUT_FILENO) != getpgrp() || tcgetattr(STDOUT_FILENO, &terminal->original) < 0 ||
	    (terminal->fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
		return false;
	struct termios mode = terminal->original;
	mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	mode.c_cc[VMIN] = 1;
	mode.c_cc[VTIME] = 0;
	// Either would hand the shell a terminal in this mode, and a suspended capture would lose its
	// samples.
	mode.c_cc[VSUSP] = mode.c_cc[VQUIT] = _POSIX_VDISABLE;
	tcsetattr(terminal->fd, TCSANOW, &mode);
	return true;
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->fd < 0)
		return;
	tcsetattr(terminal->fd, TCSAFLUSH, &terminal->original);
	close(terminal->fd);
	terminal->fd = -1;
}

// An arrow is ESC, then '[' or 'O', then one of these letters, and a terminal sends all three at once.
static const char arrow_letters[] = { 'A', 'B', 'C', 'D' };

int terminal_read_key(struct terminal *terminal)
{
	if (terminal->next == terminal->pending_count) {
		ssize_t got = terminal->fd < 0
				      ? 0
				      : read(terminal->fd, terminal->pending, sizeof(terminal->pending));
		if (got <= 0)
			return KEY_NONE;
		terminal->pending_count = (unsigned)got;
		terminal->next = 0;
	}
	const unsigned char *bytes = &terminal->pending[terminal->next++];
	if (*bytes != KEY_ESCAPE || terminal->pending_count - terminal->next < 2 ||
	    (bytes[1] != '[' && bytes[1] != 'O'))
		return *bytes;
	terminal->next += 2;
	const char *arrow = memchr(arrow_letters, bytes[2], sizeof(arrow_letters));
	return arrow ? KEY_UP + (int)(arrow - arrow_letters) : '\0';
}

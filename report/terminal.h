// The keys of the terminal that standard output goes to, as they are pressed.
#pragma once

#include <stdbool.h>
#include <termios.h>

enum terminal_key { KEY_NONE = -1, KEY_ESCAPE = 27, KEY_UP = 256, KEY_DOWN, KEY_RIGHT, KEY_LEFT };

struct terminal {
	int fd; // To poll for keys; -1 if there are none to read.
	struct termios original;
	unsigned char pending[64];
	unsigned pending_count, next;
};

// Turns echo and line editing off. Returns false, changing nothing, unless standard output is our controlling
// terminal and we are in its foreground.
bool terminal_open(struct terminal *terminal);
void terminal_close(struct terminal *terminal);

// Returns a character or an enum terminal_key, and never waits.
int terminal_read_key(struct terminal *terminal);

// perf's --control channel, on which another program, or the profiled one, switches sampling on and off.
// Each command is a line, and is acknowledged once it has taken effect.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct error;

struct control {
	int fd, ack_fd; // -1 if there is none.
	char line[64];
	size_t length;
};

#define NO_CONTROL ((struct control){ .fd = -1, .ack_fd = -1 })

enum control_command { CONTROL_ENABLE, CONTROL_DISABLE, CONTROL_STOP, CONTROL_OTHER };

// `spec` reads fifo:PATH[,ACK_PATH] or fd:NUMBER[,ACK_NUMBER].
bool control_open(struct control *control, const char *spec, struct error *err);
void control_close(struct control *control);

// Never waits. Returns false if no whole command has come. When the writers have gone, `fd` becomes -1.
bool control_next(struct control *control, enum control_command *command);
void control_acknowledge(const struct control *control);

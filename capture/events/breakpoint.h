// Hardware breakpoints, written as in perf: mem:ADDR[/LEN][:rwx].
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct error;

// If the text starts with a breakpoint, returns how long that is, without any terms or modifiers; and else 0.
size_t breakpoint_length(const char *text);

// Sets the type, address, length and kind of access.
bool breakpoint_parse(const char *text, struct perf_event_attr *attr, struct error *err);

// Judges processes by a source's scope rules.
#pragma once

#include "capture/plan.h"

struct scope;

// Whether the rules can leave out anything but kernel threads.
bool scope_drops_processes(const struct scope_rules *rules);

// The rules must outlive the scope. Returns NULL, which the other functions accept, if they keep everything.
struct scope *scope_create(const struct scope_rules *rules);
void scope_destroy(struct scope *scope);

// `command_line` is the arguments, each ended by a NUL; it is empty for a kernel thread.
// Ask once per process image, when it is first sampled: the rule on additional command lines counts them.
bool scope_admits(struct scope *scope, uint32_t pid, const char *command_line, size_t size);

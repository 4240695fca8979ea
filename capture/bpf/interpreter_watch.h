// Watches the mappings of the recording's processes for interpreters, and tells the BPF program of each.
// Looking at a process can wait for it, and capture never waits, so once sampling runs a thread does that.
#pragma once

#include "capture/bpf/program.h"
#include "common/base/error.h"
#include "common/perf/sideband.h"

struct interpreter_watch;

// The program, if there is one, must outlive the watch. Unless it is NULL, `obstacle` says why some or all
// events go without it, which the user is told once an interpreter is met.
struct interpreter_watch *interpreter_watch_create(struct copy_program *program, const char *obstacle);
void interpreter_watch_destroy(struct interpreter_watch *watch);

// Until this is called, each mapping is dealt with at once, so the first samples have their frames.
void interpreter_watch_stop_waiting(struct interpreter_watch *watch);

void interpreter_watch_note_mapping(struct interpreter_watch *watch, const struct sideband *mapping);

// Gives, once, the first reason why an interpreter has no frames. Otherwise it returns NULL.
const char *interpreter_watch_take_problem(struct interpreter_watch *watch);

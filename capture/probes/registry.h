// The kernel's list of probes, tracefs's dynamic_events. A probe that is defined there is a tracepoint like
// any other. The kernel's other way, the uprobe PMU, gives no fields, and makes the target's fork fail.
//
// Probes outlive the process that defines them. So each run puts its own in a group "unspool_N", and holds a
// lock on byte N of the list for as long as it lives. A group whose byte is not locked was left by a run that
// was killed. Unlike a pid, a lock means the same in every namespace.
#pragma once

#include <stdbool.h>

struct error;

struct probe_registry {
	int fd;          // -1 until it is opened.
	unsigned number; // The N of our group.
	unsigned count;  // Of the events that have been named.
};

// Does nothing if it is open. `events_fd` is tracefs's events folder.
bool probe_registry_open(struct probe_registry *registry, int events_fd, struct error *err);

// Returns the name of a new event, "group:event", which the caller frees.
char *probe_registry_name(struct probe_registry *registry);

// Adds one place to that event. `place` is in the kernel's words, fields included. Failure leaves errno.
bool probe_registry_add(const struct probe_registry *registry, const char *event, bool is_return,
			const char *place);

// Removes our probes, whose perf events must have been closed.
void probe_registry_close(struct probe_registry *registry);

// Removes the probes that killed runs have left, if this user may.
void probe_registry_sweep(int events_fd);

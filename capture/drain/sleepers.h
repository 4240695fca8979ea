// Finds the threads that are asleep when sampling starts. The kernel takes no sample of them, and a
// deadlocked one would never be seen. They are read a few at a time between passes over the rings, and each
// one's wait counts from its reading. A thread that runs meanwhile is left to the kernel, which samples its
// next sleep.
#pragma once

#include "capture/drain/sample_filter.h"

// All zeros is a search that is not under way.
struct sleeper_search {
	const struct sampler *sampler; // That of the off-CPU event.
	number_list tids;              // Sorted.
	size_t next;                   // The first of them that has not had its turn.
	int list_fd;                   // From the BPF program, or -1.
};

// Call it once the events are on. It does nothing without an off-CPU event.
void sleepers_begin(struct sleeper_search *search, const struct task_tracker *tracker);
void sleepers_end(struct sleeper_search *search);

// Whether there are threads left which the writer has room for.
bool sleepers_have_work(const struct sleeper_search *search, const struct nonblocking_writer *writer);

// Reads threads for about a millisecond. Returns how many samples it wrote.
size_t sleepers_go_on(struct sleeper_search *search, struct sample_filter *filter);

// Ends the search, with a warning if threads are left.
void sleepers_give_up(struct sleeper_search *search);

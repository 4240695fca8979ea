// Chooses the sizes of rings and stack dumps. A ring should hold 50 ms of samples. Where the budget does
// not allow that, whole stacks matter more than slack, so dumps get smaller only once it holds under 4 ms.
#pragma once

#include "capture/plan.h"

// What one source asks for on each of its CPUs.
struct ring_request {
	const struct data_source *source;
	uint64_t bytes; // Filled in by sizing_share_budget.
};

// Gives each request a power of two, so that all the rings together fit the budget. Returns false if even
// the smallest useful ones do not.
bool sizing_share_budget(struct ring_request *requests, size_t count, uint64_t budget_bytes);

// The size of the dumps of members that do not set their own. The first gives it for a ring as large as is
// wanted, where it is below 64 KB only for events that fire very often. The second gives it for this ring.
uint32_t sizing_usual_dump_bytes(const struct data_source *source);
uint32_t sizing_dump_bytes(const struct data_source *source, uint64_t ring_bytes);

uint64_t sizing_samples_per_second(const struct data_source *source); // On a busy CPU; partly a guess.
uint64_t sizing_largest_record(const struct data_source *source, uint64_t ring_bytes);
uint32_t sizing_wake_bytes(const struct data_source *source, uint64_t ring_bytes);

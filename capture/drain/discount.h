// A group's samples carry running totals, and readers take the difference from the sample before. What was
// counted up to a sample that is filtered belongs to that sample, so it is taken off the later totals.
#pragma once

#include "capture/tasks/tasks.h"
#include "common/perf/sample.h"

// All zeros has seen no sample.
struct discounts {
	struct table by_counter;
};

void discounts_deinit(struct discounts *discounts);

// Every sample with counters goes to one of these two. `copy` starts with the same bytes as the sample's
// record, and gets the reduced totals.
void discounts_skip(struct discounts *discounts, const struct sample *sample);
void discounts_apply(struct discounts *discounts, const struct sample *sample, uint8_t *copy);

// Forgets the counters of threads that are not among the tasks.
void discounts_sweep(struct discounts *discounts, const struct tasks *tasks);

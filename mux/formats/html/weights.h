// Works out what a sample adds to the page: a weight in each of one or more series, and perhaps a waker.
#pragma once

#include "common/profile/ipc_role.h"
#include "mux/formats/html/cells.h"
#include "mux/formats/writer.h"

enum series_part {
	PART_SAMPLED, // The weights of the event's samples.
	PART_BLOCKED, // With the next, in place of that for waits that are weighted by their time.
	PART_RUNNABLE,
	PART_COUNTED, // The increase of the event's counter between the samples of its group.
	SERIES_PART_COUNT
};

// One way to weigh the stacks: a part of what one event measured.
struct weight_series {
	struct event event; // A copy that has its own name, and no ids.
	enum ipc_role ipc_role;
	enum series_part part;
	bool is_old; // From the profile that is compared with.
	bool is_by_period;
	uint64_t samples, weight;
	struct counter_times times;      // By which its weights are scaled if the event was multiplexed.
	const struct event *counterpart; // Of an old series, in the new recording. May be NULL.
};

// Both are numbers in the strings of the cells' tree. Waker 0 is nobody.
struct page_waker {
	uint32_t thread_name, function;
};

struct weights {
	const struct recording *recording; // In a comparison, the new one.
	struct cells cells;
	ARRAY(struct weight_series) series;
	struct intern wakers;       // Of struct page_waker.
	struct table series_by_key; // Private.
};

// Where a sample goes on the page.
struct sample_place {
	uint32_t node, thread;
	uint64_t time_ns; // From the start.
	bool is_old;
};

void weights_init(struct weights *weights, const struct recording *recording);
void weights_deinit(struct weights *weights);
void weights_add(struct weights *weights, const struct writer_context *context, const struct sample *sample,
		 const struct sample_place *place);

// Call it after one profile's samples, since the times of its counters come last.
void weights_take_times(struct weights *weights, const struct profile *profile, bool is_old);

// The profiles that convert and report read: how they are named, and the stages that make one symbolized
// stream of them.
#pragma once

#include "driver/pipeline.h"

extern const struct option_group input_list_options; // Fills a text_list with each -i.

// Adds profile.unspool, or else perf.data, to a list that is empty. Fails if neither is here.
bool add_default_input(text_list *inputs, struct error *err);

struct reader_launch {
	const char *program; // The last stage.
	const text_list *arguments;
	const text_list *inputs;
	const text_list *old_inputs; // To compare with; it may be empty.
	uint64_t rotate_ns;
};

// Starts the stages for each set of inputs, and then the last stage, which reads the one stream after the
// other. A stage is idle until the one after it begins to read, so each set has the whole of the memory cap.
bool start_reader(struct pipeline *pipeline, const struct pool_arguments *pools,
		  const struct reader_launch *reader, struct error *err);

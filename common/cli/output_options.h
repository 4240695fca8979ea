// The options that say what mux writes, and where.
#pragma once

#include "common/cli/selection_options.h"
#include "common/stream/rotation.h"

// All zeros gives the defaults.
struct output_options {
	text_list paths;
	const char *format;
	const char *event;
	struct criteria criteria; // For the selection options to fill.
	text_list diff;           // The older profile.
	const char *stats;
	uint64_t rotate_ns;
	uint64_t last_ns;
	uint64_t keep;
	const char *on_rotate;
};

// Both fill a struct output_options. `unspool record` lacks the second.
extern const struct option_group output_options, comparison_options;

// The period of the cuts in the stream; 0 unless the outputs are series of files.
static inline uint64_t output_period_ns(const struct output_options *options)
{
	return options->last_ns ? ENDLESS_PERIOD_NS : options->rotate_ns;
}

void output_options_deinit(struct output_options *options);

// Fails if writing an output, or its .partial, would destroy the input at this path ("-" is standard input).
bool output_options_spare_input(const struct output_options *options, const char *input, struct error *err);

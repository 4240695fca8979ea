// The options that say what mux writes, and where.
#pragma once

#include "common/cli/options.h"
#include "common/model/event.h"

bool weight_parse(const char *text, enum weight *out, struct error *err);

// All zeros gives the defaults.
struct output_options {
	text_list paths; // The caller frees the list.
	const char *format;
	const char *event;
	enum weight weight;
	const char *stats;
	uint64_t rotate_ns;
	uint64_t keep;
	const char *on_rotate;
};

extern const struct option_group output_options; // Fills a struct output_options.

// Fails if writing an output, or its .partial, would destroy the input at this path ("-" is standard input).
bool output_options_spare_input(const struct output_options *options, const char *input, struct error *err);

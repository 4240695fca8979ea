// The options of the two stages that have worker pools.
#pragma once

#include "common/cli/options.h"
#include "common/perf/recording.h"
#include "common/process/search_paths.h"

enum unwinder_kind { UNWINDER_FAST, UNWINDER_LIBUNWIND };

enum { DEFAULT_MAX_STACK = 65536 };

// All zeros gives the defaults.
struct pool_options {
	uint64_t unwinders;
	uint64_t symbolizers;
	enum unwinder_kind unwinder;
	struct limits limits;
	uint64_t max_stack;
	struct search_paths search;
	bool no_inline;
};

extern const struct option_group pool_options;  // Fills a struct pool_options.
extern const struct option_group limit_options; // Fills a struct limits. Capture and mux take these too.

// Each limit as given, else as the stream carries it, else its default.
struct limits limits_resolve(const struct limits *given, const struct limits *from_stream);

// The number given, else one that suits the CPUs that this process may use.
size_t pool_size(uint64_t given);

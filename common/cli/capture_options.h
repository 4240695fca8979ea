// The options that say what to record. The driver parses them too, to check them and pass them on.
#pragma once

#include <time.h>

#include "common/base/number_list.h"
#include "common/cli/options.h"

enum call_graph_mode { CALL_GRAPH_UNSET, CALL_GRAPH_DWARF, CALL_GRAPH_FRAME_POINTER, CALL_GRAPH_NONE };

enum stack_copy_mode { STACK_COPY_AUTO, STACK_COPY_BPF, STACK_COPY_DUMP };

struct call_graph {
	enum call_graph_mode mode;
	uint32_t dump_bytes; // 0 if not given.
};

// One -e, and the --filter that followed it or NULL.
struct event_request {
	const char *text;
	const char *filter;
};

// All zeros gives the defaults. Text is borrowed from the arguments.
struct capture_options {
	ARRAY(struct event_request) events;
	uint64_t frequency, period;
	number_list pids, tids, cpus;
	text_list names;
	bool has_uid;
	uint32_t uid;
	bool descendants, no_inherit;
	bool all_cpus;
	const char *cgroup;
	uint64_t ring_bytes;
	bool has_clock;
	clockid_t clock;
	uint64_t delay_ms;
	bool starts_disabled; // -D -1.
	const char *control;
	bool all_user, all_kernel;
	bool switch_events;
	uint64_t duration_ns;
	struct call_graph call_graph;
	enum stack_copy_mode stack_copy;
	bool no_python;
	bool off_cpu;
	bool no_defer;
	const char *config;
};

extern const struct option_group capture_options; // Fills a struct capture_options.

void capture_options_deinit(struct capture_options *options);

static inline bool capture_options_match_processes(const struct capture_options *options)
{
	return options->names.count || options->has_uid;
}

// Whether they name something to record, so that no command is needed.
bool capture_options_have_target(const struct capture_options *options);

// A ring's size is a power of two, and at least a page.
uint64_t round_up_to_ring(uint64_t bytes);

// These also read the values of an event's terms call-graph= and stack-size=.
bool call_graph_parse(const char *text, struct call_graph *out, struct error *err);
bool dump_size_parse(const char *text, uint32_t *bytes, struct error *err);

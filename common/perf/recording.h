// What a stream says about itself before its first sample: its events, its machine and its kind.
// It is the same whether it came from a file's header or a pipe's preamble, from perf or from us.
#pragma once

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/model/event.h"
#include "common/perf/abi.h"
#include "common/perf/build_id.h"

struct error;

// The numbers of the next two enums are stored in streams.
enum stream_kind {
	STREAM_FOREIGN = 0,    // Not ours: no notes, no sample tails, no end record.
	STREAM_RAW = 1,        // From capture: in rounds, with stack dumps.
	STREAM_UNWOUND = 2,    // In time order, with call chains.
	STREAM_SYMBOLIZED = 3, // In time order, with stack numbers and their definitions.
};

// What the entries after the first of each context hold, in chains that unspool did not unwind.
enum chain_style {
	CHAINS_RETURN_ADDRESSES = 0, // The kernel's.
	CHAINS_USER_REDUCED = 1,     // perf inject --convert-callchain: user entries point into the call.
	CHAINS_ALL_REDUCED = 2,      // simpleperf: kernel entries do too.
};

enum arch { ARCH_OTHER, ARCH_X86_64, ARCH_I386, ARCH_ARM64 };

struct recorded_build_id {
	const char *path;
	struct build_id id;
	bool is_kernel;
};

// Zero means unset.
struct limits {
	uint64_t max_memory_bytes;
	uint64_t max_queued_bytes;
	uint64_t clear_state_ns;
};

// All zeros is an empty recording.
struct recording {
	enum stream_kind kind;
	enum chain_style chain_style;
	// Whether samples may still be being taken, so that a stage that falls behind or waits for a download
	// would lose some. The stream reader works it out.
	bool is_live;
	ARRAY(struct event) events;
	struct table event_by_id; // To its index.
	// Payloads as in a file; empty if absent. Those that repeat the other fields (names, groups, build
	// ids) are made afresh on writing, and those that describe the container (compression) are dropped.
	struct buffer features[FEATURE_LIMIT];
	ARRAY(struct recorded_build_id) build_ids;
	struct intern build_id_paths; // Numbered as build_ids.
	struct limits limits;
	char boot_id[40]; // Empty if unknown.
};

void recording_deinit(struct recording *recording);
void recording_copy(struct recording *out, const struct recording *recording);

// Adds an event that leads itself and is its own source. The pointer lasts until the next event is added.
struct event *recording_add_event(struct recording *recording, const struct perf_event_attr *attr,
				  const char *name);

// Of two equal ids the first counts. A path with two build ids, as in two containers, counts as having none.
void recording_add_id(struct recording *recording, uint32_t event_index, uint64_t id);
void recording_add_build_id(struct recording *recording, const char *path, const struct build_id *id,
			    bool is_kernel);

// Fills in what describes this machine: host, release, architecture, CPU counts, boot id, kernel build id.
void recording_describe_this_machine(struct recording *recording);
void recording_set_feature(struct recording *recording, enum feature feature, const void *payload,
			   size_t size);
void recording_set_text(struct recording *recording, enum feature feature, const char *text);
void recording_set_command_line(struct recording *recording, char *const *argv);

// Whether all events keep the id at the same place in a sample. Otherwise they cannot be told apart.
bool recording_ids_line_up(const struct recording *recording);

// These return NULL for what the recording does not say.
const struct event *recording_event_by_id(const struct recording *recording, uint64_t id);
const struct event *recording_event_of(const struct recording *recording, const struct record *kernel_record);
const char *recording_text(const struct recording *recording, enum feature feature);
const struct build_id *recording_build_id(const struct recording *recording, const char *path);

// Whether the stacks of any of its events were copied by BPF.
bool recording_copies_with_bpf(const struct recording *recording);

// Appends the arguments of the recording command, separated by spaces.
void recording_command_line(const struct recording *recording, struct buffer *out);

// The kernel's architecture, or this machine's if the recording names none.
enum arch recording_arch(const struct recording *recording);

// Whether it was made under the kernel that is running now: by boot id, else by kernel build id, else
// by host name and release.
bool recording_is_from_this_kernel(const struct recording *recording);

// Appends the pipe header and the preamble, as perf 6.1 accepts them, ending in the announcement of `kind`.
void recording_encode(const struct recording *recording, struct buffer *out);

// Fails, listing the events that there are, if none has this name. Modifiers such as :u may be left out.
bool recording_find_event(const struct recording *recording, const char *name, const struct event **out,
			  struct error *err);

// What mux needs from an output format. A writer lives for one file: rotation ends it and opens another
// in mid-stream, where the profile already has tables, threads and mappings. Its bytes must depend on the
// items alone. Write errors stick to the output file, which mux flushes and commits.
#pragma once

#include "common/base/output_file.h"
#include "common/cli/output_options.h"
#include "common/profile/profile.h"

// Outlives the writer.
struct writer_context {
	struct output_file *file;
	const struct profile *profile;
	const struct event *only_event; // --event, or NULL. Mux holds back other profiled events' samples.
	enum weight weight;
	const struct tally *tally; // Of this file alone.
	const struct warnings
		*findings;  // Beside the profile's own. They come only just before the last file ends.
	bool is_comparison; // write_old will be called.
};

// Whether --event holds the item back.
static inline bool is_of_other_event(const struct writer_context *context, const struct item *item)
{
	return context->only_event && item->kind == ITEM_SAMPLE &&
	       item->sample.event != context->only_event && event_is_profiled(item->sample.event);
}

struct format {
	const char *name;
	const char *extension;
	bool is_binary;
	void *(*open)(const struct writer_context *context);
	void (*write)(void *writer, const struct item *item);
	// Writes the rest. The ending is COMPLETE at a rotation. NULL for a format that holds nothing back.
	void (*finish)(void *writer, const struct ending *ending);
	// Frees the writer, finished or not, and writes nothing.
	void (*destroy)(void *writer);
	// The most memory that the next thousand items, or finishing, may take all at once. Mux keeps that
	// much free under the cap. NULL for a format that holds no stacks.
	size_t (*headroom)(const void *writer);
	// Takes an item of the profile to compare with, after the last `write`. `old` need last only for the
	// call. NULL for a format that cannot compare.
	void (*write_old)(void *writer, const struct writer_context *old, const struct item *item);
};

extern const struct format folded_format, html_format, perf_format, perfetto_format, pprof_format,
	script_format, unspool_format;

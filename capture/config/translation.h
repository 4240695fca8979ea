// Turns the data sources of a parsed config into a plan.
#pragma once

#include "capture/config/text_format.h"
#include "common/base/error.h"
#include "protos/perfetto_config.pb-c.h"

struct translation {
	const char *file_name;
	const struct text_document *document;
	struct plan *plan;
	struct diagnostics *diagnostics;
	uint32_t shard_count, chosen_shard; // Shared by all sources that ask for a shard.
};

// Returns "FILE:LINE" for one of the document's messages. The caller frees it.
static inline char *translation_origin(const struct translation *translation, const void *message)
{
	return xasprintf("%s:%u", translation->file_name, text_document_line(translation->document, message));
}

// Adds a linux.perf source. If it is invalid, fails and leaves the plan alone.
bool translate_perf_source(struct translation *translation, const Perfetto__DataSourceConfig *config,
			   struct error *err);

// Adds the timebase and the followers to the source.
bool translate_group(const struct translation *translation, const Perfetto__PerfEventConfig *config,
		     struct data_source *source, struct error *err);

// Adds a source for each scheduling event of a linux.ftrace source that the plan lacks.
void translate_ftrace_source(const struct translation *translation, const Perfetto__DataSourceConfig *config);

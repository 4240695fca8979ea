// Constants of the kernel's perf interface and of perf.data that older system headers lack.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/base/cursor.h"

#define RECORD_MAX_BYTES 65528 // The largest multiple of 8 that a record's size field holds.
#define STREAM_MAGIC "PERFILE2"

enum {
	STREAM_MAGIC_BYTES = 8,
	PIPE_HEADER_BYTES = 16,
	RECORD_HEADER_BYTES = 8,
	BRANCH_RECORD_BYTES = 24,   // A branch record: from, to and flags.
	DEFERRED_CHAIN_LIMIT = 510, // What the kernel's one page for a deferred chain holds.
	WRITTEN_ATTR_BYTES = 128,   // perf 6.1 refuses a file with longer ones.
};

enum record_type {
	RECORD_CALLCHAIN_DEFERRED = 22,

	// Made by perf, not by the kernel: they have no trailer and no time.
	RECORD_FIRST_USER_TYPE = 64,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_CPU_MAP = 74,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,

	// Only in the symbolized stream, which perf never reads.
	RECORD_DEFINITIONS = 0x5501, // A u64 n, then n bytes outside header.size: new rows for the tables.
	RECORD_RESTART = 0x5502,     // The tables are emptied.
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNTS = 7,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC = 17,
	FEATURE_AUXTRACE_INDEX = 18,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSION = 27,
	FEATURE_CPU_PMU_CAPS = 28,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_LIMIT = 32, // perf 6.1 knows those below.
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)      // The next entry is a cookie, not an address.
#define ARM64_LINK_REGISTER_BIT (UINT64_C(1) << 30) // In sample_regs_user, as is the next.
#define ARM64_VECTOR_LENGTH_BIT (UINT64_C(1) << 46)
#define READ_FORMAT_LOST (UINT64_C(1) << 4)
#define BRANCH_HARDWARE_INDEX (UINT64_C(1) << 17) // In branch_sample_type, as is the next.
#define BRANCH_COUNTERS (UINT64_C(1) << 19)
#define REGS_ABI_SIMD (UINT64_C(1) << 2) // Vector and predicate registers follow the general ones.

static inline bool is_context_marker(uint64_t chain_entry)
{
	return chain_entry >= (uint64_t)PERF_CONTEXT_MAX;
}

// Bits of the attr's flags word.
enum attr_flag { ATTR_BUILD_ID = 34, ATTR_DEFER_CALLCHAIN = 38, ATTR_DEFER_OUTPUT = 39 };
enum { ATTR_FLAGS_OFFSET = 40 };

static inline bool attr_flag(const struct perf_event_attr *attr, enum attr_flag flag)
{
	return ((const uint8_t *)attr)[ATTR_FLAGS_OFFSET + flag / 8] >> flag % 8 & 1;
}

static inline void attr_set_flag(struct perf_event_attr *attr, enum attr_flag flag, bool value)
{
	uint8_t *byte = (uint8_t *)attr + ATTR_FLAGS_OFFSET + flag / 8;
	*byte = (uint8_t)((*byte & ~(1U << flag % 8)) | (unsigned)value << flag % 8);
}

// One record, borrowed. The bytes are untrusted and may be unaligned.
struct record {
	const uint8_t *bytes; // From the header on.
	size_t size;          // At least 8. Includes a payload that lies outside header.size.
	uint32_t type;
	uint16_t misc;
};

// Views bytes that are known to hold one whole record.
static inline struct record record_view(const void *bytes, size_t size)
{
	struct perf_event_header header;
	memcpy(&header, bytes, sizeof(header));
	return (struct record){ bytes, size, header.type, header.misc };
}

// What follows the header.
static inline struct cursor record_fields(const struct record *record)
{
	return cursor_over(record->bytes + RECORD_HEADER_BYTES, record->size - RECORD_HEADER_BYTES);
}

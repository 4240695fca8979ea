// How much a stream may claim, each well above anything real. docs/streams.md lists them.
#pragma once

#include "common/base/units.h"

#define MAX_EVENTS 4096
#define MAX_ATTR_BYTES 4096
#define MAX_EVENT_IDS (2 * MIB)
#define MAX_EVENT_NAME_BYTES 1024
#define MAX_BUILD_IDS (256 * KIB)
#define MAX_FEATURE_BYTES (64 * MIB)  // All features together, tracing data and build ids included.
#define MAX_PAYLOAD_BYTES (256 * MIB) // What follows one record outside its header's size.
#define MAX_STACK_FRAMES (1 << 20)
#define MAX_DIRECTORY_FILES 4096
#define MAX_ZSTD_WINDOW_LOG 27
#define MAX_INFLATED_RECORD_BYTES GIB // What one compressed record expands to.
#define MAX_SPOOL_BYTES (2 * GIB)     // A file-format recording that cannot be read in place.

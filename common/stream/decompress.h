// A source that decompresses another as it is read, in constant memory.
#pragma once

#include "common/stream/window.h"

enum compression { COMPRESSION_ZSTD, COMPRESSION_GZIP };

// Takes over the window and leaves it empty. Frames may follow one another; the source fails if its input
// ends within one, after giving all that came before.
struct byte_source *source_of_compressed(struct window *input, enum compression compression);

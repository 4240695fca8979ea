// Keeps mux within --max-memory, the closing of its files included.
#pragma once

#include "mux/outputs.h"

// Whether mux must take no more items. Ask again after a thousand or so.
bool is_at_memory_cap(const struct outputs *outputs, uint64_t max_bytes);

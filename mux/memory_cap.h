// Keeps mux within --max-memory, the closing of its files included.
#pragma once

#include "mux/outputs.h"

// Makes large blocks grow in place and go back to the system when freed. Call it at the start.
void map_large_blocks(void);

// Whether mux must take no more items. Ask again after a thousand or so.
// `summary_bytes` are taken and given back just before the writers that hold stacks finish.
bool is_at_memory_cap(const struct outputs *outputs, uint64_t summary_bytes, uint64_t max_bytes);

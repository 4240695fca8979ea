// Streams that several of these tests read. Each is saved as "in".
#pragma once

// Process 10, "app": three samples in main > work with step inlined, then one in the kernel under main.
void save_small_stream(void);

// `seconds` of one sample a millisecond, with a new stack every 100 ms, a clock snapshot at the start
// (2024-01-02 03:04:05 UTC) and a restart of the tables at 1.5 s.
void save_long_stream(unsigned seconds);

// Has every kind of record, and thread and function names that are hostile to text formats.
void save_varied_stream(void);

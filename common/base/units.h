// Numbers, sizes and durations as people type and read them, and the clock.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

// Each accepts the whole text or leaves *out untouched.
bool parse_count(const char *text, uint64_t *out);   // Decimal digits.
bool parse_size(const char *text, uint64_t *bytes);  // 4096, 64K, 1.5G, 512MiB; powers of 1024.
bool parse_duration(const char *text, uint64_t *ns); // 10s, 100ms, 1.5m, 2h; a bare number is seconds.

// Returned by value, for use as format_size(n).text in a printf.
struct short_text {
	char text[32];
};

struct short_text format_count(uint64_t count); // 61,098
struct short_text format_size(uint64_t bytes);  // 1.5 MB
struct short_text format_duration(uint64_t ns); // 2.50 s

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

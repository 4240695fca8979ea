#include "common/base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/memory.h"

struct unit_suffix {
	const char *suffix;
	uint64_t scale;
};

bool parse_count(const char *text, uint64_t *out)
{
	if (!*text || text[strspn(text, "0123456789")])
		return false;
	errno = 0;
	uint64_t count = strtoull(text, NULL, 10);
	if (!errno)
		*out = count;
	return !errno;
}

static bool parse_scaled(const char *text, const struct unit_suffix *units, size_t unit_count, uint64_t *out)
{
	char *suffix;
	long double number = strtold(text, &suffix);
	if (suffix == text || suffix != text + strspn(text, "0123456789."))
		return false;
	for (size_t i = 0; i < unit_count; i++) {
		long double scaled = number * (long double)units[i].scale + 0.5L;
		if (!strcasecmp(suffix, units[i].suffix) && scaled < (long double)INT64_MAX) {
			*out = (uint64_t)scaled;
			return true;
		}
	}
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit_suffix units[] = {
		{ "", 1 },     { "B", 1 },     { "K", KIB }, { "KB", KIB }, { "KiB", KIB }, { "M", MIB },
		{ "MB", MIB }, { "MiB", MIB }, { "G", GIB }, { "GB", GIB }, { "GiB", GIB },
	};
	return parse_scaled(text, units, COUNT_OF(units), bytes);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit_suffix units[] = {
		{ "", NS_PER_SECOND },
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "min", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ "d", 86400 * NS_PER_SECOND },
	};
	return parse_scaled(text, units, COUNT_OF(units), ns);
}

struct short_text format_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct short_text out = { 0 };
	for (int from = 0, to = 0; from < length; from++) {
		if (from && (length - from) % 3 == 0)
			out.text[to++] = ',';
		out.text[to++] = digits[from];
	}
	return out;
}

// Units come largest first, and the last has scale 1.
static struct short_text format_scaled(uint64_t value, const struct unit_suffix *unit, int decimals)
{
	while (unit->scale > 1 && value < unit->scale)
		unit++;
	struct short_text out;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit->scale > 1 ? decimals : 0,
		 (double)value / (double)unit->scale, unit->suffix);
	return out;
}

struct short_text format_size(uint64_t bytes)
{
	static const struct unit_suffix units[] = {
		{ "GB", GIB }, { "MB", MIB }, { "KB", KIB }, { "bytes", 1 }
	};
	return format_scaled(bytes, units, 1);
}

struct short_text format_duration(uint64_t ns)
{
	static const struct unit_suffix units[] = {
		{ "s", NS_PER_SECOND }, { "ms", NS_PER_MS }, { "us", NS_PER_US }, { "ns", 1 }
	};
	return format_scaled(ns, units, 2);
}

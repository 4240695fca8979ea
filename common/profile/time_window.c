#include "common/profile/time_window.h"

#include <stdio.h>

enum { SECONDS_PER_MINUTE = 60, SECONDS_PER_HOUR = 3600 };
#define HALF_A_DAY_NS (12 * SECONDS_PER_HOUR * NS_PER_SECOND)

// Takes HH:MM[:SS[.FRACTION]] from the start of the text, and returns the rest, or NULL.
static const char *take_time_of_day(const char *text, struct tm *typed, uint64_t *ns)
{
	const char *rest = strptime(text, "%H:%M", typed);
	if (!rest || *rest != ':')
		return rest;
	size_t length = strspn(++rest, "0123456789.");
	SCOPED_FREE char *seconds = xstrndup(rest, length);
	return parse_duration(seconds, ns) && *ns < SECONDS_PER_MINUTE * NS_PER_SECOND ? rest + length : NULL;
}

// Returns the seconds since 1970, or -1. Without a zone the time is local.
static time_t moment_of(struct tm typed, const char *zone)
{
	struct tm offset = { 0 }, normalized = typed;
	time_t as_utc = timegm(&normalized);
	if (normalized.tm_mday != typed.tm_mday) // The month has no such day.
		return -1;
	if (!*zone)
		return mktime(&typed);
	const char *rest = !strcmp(zone + strspn(zone, " "), "UTC") ? "" : strptime(zone, "%z", &offset);
	return rest && !*rest ? as_utc - offset.tm_gmtoff : -1;
}

static bool parse_clock_time(const char *text, struct time_bound *out)
{
	struct tm typed = { .tm_isdst = -1 };
	const char *after_date = strptime(text, "%Y-%m-%d", &typed);
	uint64_t ns = 0;
	const char *zone =
		take_time_of_day(after_date ? after_date + (*after_date == 'T') : text, &typed, &ns);
	if (!zone || (*zone && !after_date))
		return false;
	time_t seconds = after_date ? moment_of(typed, zone)
				    : typed.tm_hour * SECONDS_PER_HOUR + typed.tm_min * SECONDS_PER_MINUTE;
	*out = (struct time_bound){ after_date ? BOUND_REALTIME : BOUND_TIME_OF_DAY,
				    (uint64_t)seconds * NS_PER_SECOND + ns };
	return seconds >= 0 && (uint64_t)seconds < INT64_MAX / NS_PER_SECOND;
}

static bool parse_bound(char *text, struct time_bound *out)
{
	text += strspn(text, " ");
	for (size_t length = strlen(text); length && text[length - 1] == ' ';)
		text[--length] = '\0';
	*out = (struct time_bound){ *text ? BOUND_OFFSET : BOUND_NONE };
	return !*text || (strchr(text, ':') ? parse_clock_time(text, out) : parse_duration(text, &out->ns));
}

bool time_window_parse(const char *text, struct time_window *out, struct error *err)
{
	SCOPED_FREE char *copy = xstrdup(text);
	char *end = copy, *start = strsep(&end, strchr(copy, ',') ? "," : "-");
	if (!end || !parse_bound(start, &out->from) || !parse_bound(end, &out->until))
		return fail_misuse(err, "expected START,END such as 1s,2.5s or 14:03,14:05:30, not '%s'",
				   text);
	bool is_comparable = out->until.kind == (out->from.kind ?: BOUND_OFFSET);
	bool passes_midnight =
		out->until.kind == BOUND_TIME_OF_DAY && out->from.ns > out->until.ns + HALF_A_DAY_NS;
	if (is_comparable && out->until.ns <= out->from.ns && !passes_midnight)
		return fail_misuse(err, "'%s' does not end after it starts", text);
	return true;
}

// The moment at which local clocks show this time, some days after the day of `reference`.
static uint64_t on_day(uint64_t time_of_day, uint64_t reference, int days_later)
{
	struct tm day = { 0 };
	localtime_r(&(time_t){ (time_t)(reference / NS_PER_SECOND) }, &day);
	int seconds = (int)(time_of_day / NS_PER_SECOND);
	day.tm_mday += days_later;
	day.tm_hour = seconds / SECONDS_PER_HOUR;
	day.tm_min = seconds % SECONDS_PER_HOUR / SECONDS_PER_MINUTE;
	day.tm_sec = seconds % SECONDS_PER_MINUTE;
	day.tm_isdst = -1;
	time_t moment = mktime(&day);
	return moment < 0 ? 0 : (uint64_t)moment * NS_PER_SECOND + time_of_day % NS_PER_SECOND;
}

// Makes a time of day the first such moment after `earliest`, on that day or the next.
static void fix_day(struct time_bound *bound, uint64_t day, uint64_t earliest)
{
	if (bound->kind != BOUND_TIME_OF_DAY)
		return;
	bool has_passed = on_day(bound->ns, day, 0) <= earliest;
	*bound = (struct time_bound){ BOUND_REALTIME, on_day(bound->ns, day, has_passed) };
}

// A window between two times of day is the first that ends after the profile starts. A time on its own is on
// the profile's first day, unless that would put it long before the start, as 00:05 is before 23:50.
static void fix_days(struct time_window *window, uint64_t start)
{
	if (window->from.kind == BOUND_TIME_OF_DAY && window->until.kind == BOUND_TIME_OF_DAY) {
		int days_before = window->from.ns > window->until.ns;
		fix_day(&window->until, start, start);
		window->from = (struct time_bound){ BOUND_REALTIME,
						    on_day(window->from.ns, window->until.ns, -days_before) };
	}
	fix_day(&window->from, start, start - MIN(start, HALF_A_DAY_NS));
	fix_day(&window->until, start, start - MIN(start, HALF_A_DAY_NS));
}

static uint64_t in_record_time(struct time_bound bound, const struct profile *profile)
{
	if (bound.kind != BOUND_REALTIME)
		return bound.ns ? profile->first_time + bound.ns : 0;
	uint64_t sum = profile->clocks.time + bound.ns;
	return sum - MIN(sum, profile->clocks.realtime);
}

bool time_window_place(struct time_window *window, const struct profile *profile, struct time_range *out,
		       struct error *err)
{
	if (MAX(window->from.kind, window->until.kind) > BOUND_OFFSET) {
		if (!profile->clocks.realtime)
			return fail_misuse(
				err,
				"--time: the profile does not tell the time of day, as perf's do only with "
				"-k CLOCK_MONOTONIC; count from its start, as in 1s,2.5s");
		fix_days(window, clocks_realtime_at(&profile->clocks, profile->first_time));
	}
	*out = (struct time_range){ in_record_time(window->from, profile),
				    window->until.kind ? in_record_time(window->until, profile)
						       : UINT64_MAX };
	return true;
}

struct short_text format_time_of_day(uint64_t realtime)
{
	struct short_text out = { "" };
	struct tm local;
	if (localtime_r(&(time_t){ (time_t)(realtime / NS_PER_SECOND) }, &local))
		snprintf(out.text, sizeof(out.text), "%02d:%02d:%02d.%03d", local.tm_hour, local.tm_min,
			 local.tm_sec, (int)(realtime % NS_PER_SECOND / NS_PER_MS));
	return out;
}

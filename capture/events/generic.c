// The events that perf names alike on every machine.
#include <stdio.h>
#include <strings.h>

#include "capture/events/catalog.h"
#include "common/base/error.h"
#include "common/base/text.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} named_events[] = {
	{ "cycles", HARDWARE(CPU_CYCLES) },
	{ "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", SOFTWARE(DUMMY) },
};

// A cache event's name joins one word from each list, and its config holds their indexes.
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
static const char *const cache_outcomes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

struct generic_event {
	char name[32];
	uint32_t type;
	uint64_t config;
};

enum {
	OUTCOME_COUNT = COUNT_OF(cache_outcomes) * 2,
	GENERIC_EVENT_COUNT = COUNT_OF(named_events) + COUNT_OF(caches) * OUTCOME_COUNT,
};

static struct generic_event generic_event_at(size_t index)
{
	struct generic_event event;
	if (index < COUNT_OF(named_events)) {
		snprintf(event.name, sizeof(event.name), "%s", named_events[index].name);
		event.type = named_events[index].type;
		event.config = named_events[index].config;
		return event;
	}
	index -= COUNT_OF(named_events);
	size_t cache = index / OUTCOME_COUNT, operation = index % OUTCOME_COUNT / 2, result = index % 2;
	snprintf(event.name, sizeof(event.name), "%s-%s", caches[cache], cache_outcomes[operation][result]);
	event.type = PERF_TYPE_HW_CACHE;
	event.config = cache | operation << 8 | result << 16;
	return event;
}

static bool find_raw_event(const char *name, struct perf_event_attr *attr)
{
	if (name[0] != 'r')
		return false;
	const char *digits = name + (starts_with(name, "r0x") ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	if (!count || count > 16 || digits[count])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(digits, NULL, 16);
	return true;
}

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < GENERIC_EVENT_COUNT; i++) {
		struct generic_event event = generic_event_at(i);
		if (!strcasecmp(name, event.name)) {
			attr->type = event.type;
			attr->config = event.config;
			return true;
		}
	}
	return find_raw_event(name, attr);
}

void generic_events_list(owned_text_list *names)
{
	for (size_t i = 0; i < GENERIC_EVENT_COUNT; i++)
		ARRAY_PUSH(names, xstrdup(generic_event_at(i).name));
}

bool generic_event_suggest(const char *name, struct error *err)
{
	struct generic_event events[GENERIC_EVENT_COUNT];
	struct suggestion suggestion = { .typed = name };
	for (size_t i = 0; i < GENERIC_EVENT_COUNT; i++) {
		events[i] = generic_event_at(i);
		suggestion_offer(&suggestion, events[i].name);
	}
	fail_unknown(err, "event", &suggestion);
	return suggestion_is_close(&suggestion);
}

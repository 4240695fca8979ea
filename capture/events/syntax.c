#include "capture/events/syntax.h"

#include "capture/events/breakpoint.h"
#include "capture/probes/spelling.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/limits.h"

static const char modifier_letters[] = "ukhIGHpPSD";

// The pieces of one event. Those that are absent are "".
struct event_text {
	char *name;
	char *terms;
	const char *modifiers;
	bool has_terms;
};

// The length of the probe or breakpoint at the start of the text, in which punctuation has meanings of its
// own.
static size_t literal_length(const char *text)
{
	return probe_length(text) ?: breakpoint_length(text);
}

// Like strsep at a comma, but passes over those within braces, slashes and quotes.
static char *take_item(char **rest)
{
	char *item = *rest;
	if (!item)
		return NULL;
	item += strspn(item, " \t");
	bool in_braces = false, in_terms = false, in_quotes = false;
	char *next = item;
	for (; *next && (*next != ',' || in_braces || in_terms || in_quotes); next++) {
		bool starts_event = !in_terms && !in_quotes && (next == item || strchr("{, \t", next[-1]));
		if (starts_event && literal_length(next))
			next += literal_length(next) - 1;
		else if (*next == '\'')
			in_quotes = !in_quotes;
		else if (*next == '/' && !in_quotes)
			in_terms = !in_terms;
		else if ((*next == '{' || *next == '}') && !in_quotes)
			in_braces = *next == '{';
	}
	*rest = *next ? next + 1 : NULL;
	while (next > item && next[-1] == ' ')
		next--;
	*next = '\0';
	return item;
}

static bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, modifier_letters)];
}

static bool split_event(char *text, struct event_text *out, struct error *err)
{
	char *end = text + strlen(text), *rest = text + literal_length(text);
	char *opening = strchr(rest, '/'), *closing = strrchr(rest, '/');
	*out = (struct event_text){ text, end, end, opening != NULL };
	if (opening && opening == closing)
		return fail_misuse(err, "'%s' lacks its closing slash; a tracepoint is written group:event",
				   text);
	if (opening) {
		*opening = *closing = '\0';
		out->terms = opening + 1;
		out->modifiers = closing + 1 + (closing[1] == ':');
	}
	// One colon can also begin a tracepoint's name, unless an event's name comes before it.
	char *colon = strrchr(rest, ':');
	if (colon && !*out->modifiers) {
		struct perf_event_attr ignored;
		*colon = '\0';
		if (strchr(text, ':') || are_modifiers(colon + 1) || generic_event_find(text, &ignored))
			out->modifiers = colon + 1;
		else
			*colon = ':';
	}
	return *out->name || fail_misuse(err, "an event's name is missing");
}

static bool apply_modifiers(const char *letters, struct member *member, struct error *err)
{
	char unknown = letters[strspn(letters, modifier_letters)];
	if (unknown)
		return fail_misuse(err, "unknown modifier in ':%s'; the modifiers are %s", letters,
				   modifier_letters);
	struct perf_event_attr *attr = &member->attr;
	if (strpbrk(letters, "ukh")) {
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = !strchr(letters, 'h');
	}
	// Precise events cannot be attributed in a guest.
	attr->exclude_guest = strpbrk(letters, "HpP") && !strchr(letters, 'G');
	attr->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
	attr->exclude_idle = strchr(letters, 'I') != NULL;
	attr->pinned = strchr(letters, 'D') != NULL;
	member->is_most_precise = strchr(letters, 'P') != NULL;
	member->reads_counts = strchr(letters, 'S') != NULL;
	unsigned precision = 0;
	for (const char *letter = letters; *letter; letter++)
		precision += *letter == 'p';
	attr->precise_ip = precision;
	return precision <= 3 || fail_misuse(err, "':%s' asks for more precision than :ppp", letters);
}

static bool parse_positive(const char *term, const char *value, uint64_t most, uint64_t *out,
			   struct error *err)
{
	char *end = NULL;
	if (starts_with(value, "0x"))
		*out = strtoull(value, &end, 16);
	if ((end ? *end != '\0' : !parse_count(value, out)) || !*out || *out > most)
		return fail_misuse(err, "the term '%s' needs a number from 1 to %s, not '%s'", term,
				   format_count(most).text, value);
	return true;
}

static bool set_name(struct member *member, const char *value, struct error *err)
{
	size_t length = strlen(value);
	bool is_quoted = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';
	free(member->name);
	member->name = is_quoted ? xstrndup(value + 1, length - 2) : xstrdup(value);
	return *member->name || fail_misuse(err, "the term 'name' needs a value");
}

static bool apply_term(const struct event_catalog *catalog, char *setting, struct member *member,
		       struct error *err)
{
	const char *term = strsep(&setting, "="), *value = setting ? setting : "";
	if (!strcmp(term, "period")) {
		member->frequency = 0;
		return parse_positive(term, value, INT64_MAX, &member->period, err);
	}
	if (!strcmp(term, "freq")) {
		member->period = 0;
		return parse_positive(term, value, INT32_MAX, &member->frequency, err);
	}
	if (!strcmp(term, "max-stack")) {
		uint64_t depth = 0;
		bool is_valid = parse_positive(term, value, UINT16_MAX, &depth, err);
		member->attr.sample_max_stack = (uint16_t)depth;
		return is_valid;
	}
	if (!strcmp(term, "name"))
		return set_name(member, value, err);
	if (!strcmp(term, "call-graph"))
		return call_graph_parse(value, &member->call_graph, err);
	if (!strcmp(term, "stack-size"))
		return dump_size_parse(value, &member->call_graph.dump_bytes, err);
	return pmu_apply_term(catalog, member->pmu, term, setting, &member->attr, err);
}

static bool apply_terms(const struct event_catalog *catalog, const char *terms, struct member *member,
			struct error *err)
{
	SCOPED_FREE char *copy = xstrdup(terms);
	for (char *rest = copy, *setting; (setting = take_item(&rest));)
		if (*setting && !apply_term(catalog, setting, member, err))
			return false;
	return true;
}

// A sysfs event that is named without its PMU means that event on every kind of core that has it.
static bool add_core_variants(const struct event_catalog *catalog, const char *name, const char *terms,
			      struct member *member, struct error *err)
{
	SCOPED_TEXTS owned_text_list cores = { 0 };
	pmu_list_cores(catalog, &cores);
	if (cores.count < 2 || !pmu_is_core(catalog, member->pmu))
		return true;
	ARRAY_EACH (pmu, &cores) {
		if (!pmu_has_event(catalog, *pmu, name))
			continue;
		SCOPED(member_deinit) struct member own = { .pmu = xstrdup(*pmu) };
		if (!pmu_type(catalog, *pmu, &own.attr.type, err) ||
		    !pmu_apply_term(catalog, *pmu, name, NULL, &own.attr, err) ||
		    !apply_terms(catalog, terms, &own, err))
			return false;
		struct core_variant variant = {
			{ 0 }, own.attr.type, own.attr.config, own.attr.config1, own.attr.config2
		};
		pmu_cpus(catalog, *pmu, &variant.cpus);
		ARRAY_PUSH(&member->variants, variant);
	}
	return true;
}

// Makes the member stand for the event `name`, and calls it what users will.
static bool select_event(const struct event_catalog *catalog, const struct event_text *text, const char *name,
			 struct member *member, struct error *err)
{
	member->name = xasprintf("%s%s%s", name, *text->modifiers ? ":" : "", text->modifiers);
	if (breakpoint_length(name))
		return breakpoint_parse(name, &member->attr, err);
	SCOPED(probe_deinit) struct probe probe = { 0 };
	if (probe_length(name) && !probe_parse(name, &probe, err))
		return false;
	if (strchr(name, ':')) {
		member->attr.type = PERF_TYPE_TRACEPOINT;
		member->tracepoint = xstrdup(name);
		return true;
	}
	if (generic_event_find(name, &member->attr))
		return true;
	if (text->has_terms && pmu_type(catalog, name, &member->attr.type, err)) {
		member->pmu = xstrdup(name);
		free(member->name);
		member->name = xasprintf("%s/%s/%s", name, text->terms, text->modifiers);
		return true;
	}
	member->pmu = pmu_with_event(catalog, name);
	if (member->pmu)
		return pmu_type(catalog, member->pmu, &member->attr.type, err) &&
		       pmu_apply_term(catalog, member->pmu, name, NULL, &member->attr, err) &&
		       add_core_variants(catalog, name, text->terms, member, err);
	struct error as_event;
	// NAME/TERMS/ has been reported as an unknown PMU, which stands unless NAME is nearly an event's.
	if (generic_event_suggest(name, &as_event) || !text->has_terms)
		*err = as_event;
	return false;
}

// Adds one member to the source, or one for each match of a wildcard.
static bool parse_event(struct event_catalog *catalog, char *event, const char *group_modifiers,
			struct data_source *source, struct error *err)
{
	struct event_text text;
	if (!split_event(event, &text, err))
		return false;
	SCOPED_TEXTS owned_text_list names = { 0 };
	if (!strchr(text.name, ':') || literal_length(text.name))
		ARRAY_PUSH(&names, xstrdup(text.name));
	else if (!tracepoints_match(catalog, text.name, &names, err))
		return false;
	SCOPED_FREE char *modifiers = xasprintf("%s%s", text.modifiers, group_modifiers);
	ARRAY_EACH (name, &names) {
		if (source->members.count == MAX_EVENTS)
			return fail_misuse(err, "more than %d events", MAX_EVENTS);
		ARRAY_PUSH(&source->members, (struct member){ 0 });
		struct member *member = &source->members.items[source->members.count - 1];
		if (!select_event(catalog, &text, *name, member, err) ||
		    !apply_terms(catalog, text.terms, member, err) ||
		    !apply_modifiers(modifiers, member, err))
			return false;
	}
	return true;
}

static bool parse_group(struct event_catalog *catalog, char *item, struct data_source *source,
			struct error *err)
{
	char *rest = strchr(item, '{') + 1, *closing = strrchr(rest, '}');
	if (!closing)
		return fail_misuse(err, "'%s' lacks its closing brace", item);
	if (memchr(rest, '{', (size_t)(closing - rest)) || (closing[1] && closing[1] != ':'))
		return fail_misuse(err, "'%s' is not a group such as {cycles,instructions}:u", item);
	*closing = '\0';
	const char *modifiers = closing[1] ? closing + 2 : "";
	for (char *event; (event = take_item(&rest));)
		if (!parse_event(catalog, event, modifiers, source, err))
			return false;
	return true;
}

// Outside braces, the matches of a wildcard are no group.
static void add_separately(struct data_source *matches, struct plan *plan)
{
	ARRAY_EACH (member, &matches->members) {
		struct data_source source = { .origin = xstrdup(matches->origin),
					      .shares_rings = member != matches->members.items };
		ARRAY_PUSH(&source.members, *member);
		ARRAY_PUSH(&plan->sources, source);
	}
	matches->members.count = 0;
}

static bool parse_item(struct event_catalog *catalog, char *item, struct plan *plan, struct error *err)
{
	SCOPED(source_deinit) struct data_source source = { .origin = xasprintf("-e %s", item) };
	bool is_group = !literal_length(item) && item[strcspn(item, "{/")] == '{';
	if (!(is_group ? parse_group(catalog, item, &source, err)
		       : parse_event(catalog, item, "", &source, err)))
		return false;
	if (is_group) {
		ARRAY_PUSH(&plan->sources, source);
		source = (struct data_source){ 0 };
	} else {
		add_separately(&source, plan);
	}
	return plan->sources.count <= MAX_EVENTS || fail_misuse(err, "more than %d events", MAX_EVENTS);
}

bool events_parse(struct event_catalog *catalog, const char *text, struct plan *plan, struct error *err)
{
	SCOPED_FREE char *copy = xstrdup(text);
	for (char *rest = copy, *item; (item = take_item(&rest));)
		if (!parse_item(catalog, item, plan, err))
			return false;
	return true;
}

// PMUs as sysfs describes them: PMU/type, PMU/format/FIELD such as "config:0-7,32-35", and PMU/events/NAME
// such as "event=0x3c,umask=0x01".
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "capture/events/catalog.h"
#include "capture/folder.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/features.h"

// `kind` is "format/", "events/" or "". Returns NULL if there is no such file.
static char *read_entry(const struct event_catalog *catalog, const char *pmu, const char *kind,
			const char *name)
{
	if (!pmu || !is_entry_name(pmu) || !is_entry_name(name))
		return NULL;
	SCOPED_FREE char *path = xasprintf("%s/%s/%s%s", catalog->pmu_folder, pmu, kind, name);
	return folder_read_line(AT_FDCWD, path);
}

static bool read_type(const struct event_catalog *catalog, const char *pmu, uint32_t *type)
{
	SCOPED_FREE char *text = read_entry(catalog, pmu, "", "type");
	uint64_t number;
	if (!text || !parse_count(text, &number))
		return false;
	*type = (uint32_t)number;
	return true;
}

bool pmu_type(const struct event_catalog *catalog, const char *pmu, uint32_t *type, struct error *err)
{
	if (read_type(catalog, pmu, type))
		return true;
	SCOPED_TEXTS owned_text_list pmus = { 0 };
	folder_list(AT_FDCWD, catalog->pmu_folder, &pmus);
	struct suggestion suggestion = { .typed = pmu };
	ARRAY_EACH (name, &pmus)
		suggestion_offer(&suggestion, *name);
	return fail_unknown(err, "PMU", &suggestion);
}

void pmu_cpus(const struct event_catalog *catalog, const char *pmu, number_list *cpus)
{
	SCOPED_FREE char *text = read_entry(catalog, pmu, "", "cpus");
	if (!text)
		text = read_entry(catalog, pmu, "", "cpumask");
	if (text)
		number_list_parse(text, INT32_MAX, cpus);
}

// x86 calls its only one "cpu". Any other lists its CPUs in "cpus", where an uncore PMU has "cpumask".
bool pmu_is_core(const struct event_catalog *catalog, const char *pmu)
{
	SCOPED_FREE char *cpus = read_entry(catalog, pmu, "", "cpus");
	return cpus || !strcmp(pmu, "cpu");
}

void pmu_list_cores(const struct event_catalog *catalog, owned_text_list *names)
{
	SCOPED_TEXTS owned_text_list pmus = { 0 };
	folder_list(AT_FDCWD, catalog->pmu_folder, &pmus);
	ARRAY_EACH (pmu, &pmus)
		if (pmu_is_core(catalog, *pmu))
			ARRAY_PUSH(names, xstrdup(*pmu));
}

char *pmu_with_type(const struct event_catalog *catalog, uint32_t type)
{
	SCOPED_TEXTS owned_text_list pmus = { 0 };
	folder_list(AT_FDCWD, catalog->pmu_folder, &pmus);
	uint32_t own_type;
	ARRAY_EACH (pmu, &pmus)
		if (read_type(catalog, *pmu, &own_type) && own_type == type)
			return xstrdup(*pmu);
	return NULL;
}

void pmu_describe_all(const struct event_catalog *catalog, struct buffer *out)
{
	SCOPED_TEXTS owned_text_list pmus = { 0 };
	folder_list(AT_FDCWD, catalog->pmu_folder, &pmus);
	buffer_append_u32(out, (uint32_t)pmus.count);
	ARRAY_EACH (pmu, &pmus) {
		uint32_t type = UINT32_MAX;
		read_type(catalog, *pmu, &type);
		buffer_append_u32(out, type);
		feature_append_string(out, *pmu);
	}
}

bool pmu_has_event(const struct event_catalog *catalog, const char *pmu, const char *name)
{
	SCOPED_FREE char *definition = read_entry(catalog, pmu, "events/", name);
	return definition != NULL;
}

void pmu_list_events(const struct event_catalog *catalog, owned_text_list *names)
{
	SCOPED_TEXTS owned_text_list pmus = { 0 };
	folder_list(AT_FDCWD, catalog->pmu_folder, &pmus);
	ARRAY_EACH (pmu, &pmus) {
		SCOPED_FREE char *folder = xasprintf("%s/%s/events", catalog->pmu_folder, *pmu);
		SCOPED_TEXTS owned_text_list events = { 0 };
		folder_list(AT_FDCWD, folder, &events);
		ARRAY_EACH (event, &events)
			if (!strchr(*event, '.')) // Such files give an event's unit or scale.
				ARRAY_PUSH(names, xasprintf("%s/%s/", *pmu, *event));
	}
}

char *pmu_with_event(const struct event_catalog *catalog, const char *name)
{
	SCOPED_TEXTS owned_text_list pmus = { 0 };
	folder_list(AT_FDCWD, catalog->pmu_folder, &pmus);
	ARRAY_EACH (pmu, &pmus)
		if (pmu_has_event(catalog, *pmu, name))
			return xstrdup(*pmu);
	return NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

static bool parse_value(const char *term, const char *text, uint64_t *value, struct error *err)
{
	*value = 1;
	if (!text)
		return true;
	char *end;
	errno = 0;
	*value = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		return fail_misuse(err, "the term '%s' needs a number, not '%s'", term, text);
	return true;
}

// Spreads the value over the bits that the format lists, lowest first.
static bool set_field(const char *term, char *format, uint64_t value, struct perf_event_attr *attr,
		      struct error *err)
{
	__u64 *word = config_word(attr, strsep(&format, ":"));
	SCOPED_NUMBERS number_list bits = { 0 };
	bool is_known = word && format && number_list_parse(format, 63, &bits);
	size_t width = 0;
	for (uint32_t bit = 0; is_known && bit < 64; bit++) {
		if (number_list_has(&bits, bit)) {
			*word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
			value >>= 1;
			width++;
		}
	}
	if (!is_known)
		return fail_misuse(err, "the term '%s' has a format that unspool does not know", term);
	return !value ||
	       fail_misuse(err, "the value of the term '%s' does not fit its %zu bits", term, width);
}

static bool fail_unknown_term(const struct event_catalog *catalog, const char *pmu, const char *term,
			      struct error *err)
{
	static const char *const common_terms[] = { "period",     "freq",       "name",
						    "call-graph", "stack-size", "config",
						    "config1",    "config2",    "max-stack" };
	struct suggestion suggestion = { .typed = term };
	for (size_t i = 0; i < COUNT_OF(common_terms); i++)
		suggestion_offer(&suggestion, common_terms[i]);
	SCOPED_TEXTS owned_text_list names = { 0 };
	if (pmu) {
		SCOPED_FREE char *formats = xasprintf("%s/%s/format", catalog->pmu_folder, pmu);
		SCOPED_FREE char *events = xasprintf("%s/%s/events", catalog->pmu_folder, pmu);
		folder_list(AT_FDCWD, formats, &names);
		folder_list(AT_FDCWD, events, &names);
	}
	ARRAY_EACH (name, &names)
		suggestion_offer(&suggestion, *name);
	return fail_unknown(err, "term", &suggestion);
}

static bool apply_field(const struct event_catalog *catalog, const char *pmu, const char *term,
			const char *text, struct perf_event_attr *attr, struct error *err)
{
	SCOPED_FREE char *format = read_entry(catalog, pmu, "format/", term);
	__u64 *word = config_word(attr, term);
	if (!format && !word)
		return fail_unknown_term(catalog, pmu, term, err);
	uint64_t value;
	if (!parse_value(term, text, &value, err))
		return false;
	if (format)
		return set_field(term, format, value, attr, err);
	*word = value;
	return true;
}

bool pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *term, const char *value,
		    struct perf_event_attr *attr, struct error *err)
{
	SCOPED_FREE char *definition = value ? NULL : read_entry(catalog, pmu, "events/", term);
	struct perf_event_attr generic;
	// The member stays confined to this PMU's CPUs, where the kernel routes a generic event to it.
	if (pmu && !definition && !value && generic_event_find(term, &generic) &&
	    (generic.type == PERF_TYPE_RAW ||
	     (generic.type != PERF_TYPE_SOFTWARE && pmu_is_core(catalog, pmu)))) {
		attr->type = generic.type == PERF_TYPE_RAW ? attr->type : generic.type;
		attr->config = generic.config;
		return true;
	}
	if (!definition)
		return apply_field(catalog, pmu, term, value, attr, err);
	for (char *rest = definition, *setting; (setting = strsep(&rest, ","));) {
		const char *field = strsep(&setting, "=");
		bool is_left_to_user = setting && !strcmp(setting, "?");
		if (!is_left_to_user && strcmp(field, "period") != 0 &&
		    !apply_field(catalog, pmu, field, setting, attr, err))
			return false;
	}
	return true;
}

#include "mux/formats/formats.h"

#include "common/base/text.h"

static const struct format *const formats[] = {
	&unspool_format,  &folded_format, &perf_format, &script_format,
	&perfetto_format, &pprof_format,  &html_format, NULL,
};

static const struct format *format_named(const char *name, struct error *err)
{
	struct suggestion suggestion = { name };
	SCOPED_BUFFER struct buffer names = { 0 };
	for (size_t i = 0; formats[i]; i++) {
		if (!strcmp(formats[i]->name, name))
			return formats[i];
		suggestion_offer(&suggestion, formats[i]->name);
		buffer_printf(&names, "%s%s", i ? ", " : "", formats[i]->name);
	}
	if (suggestion_is_close(&suggestion))
		fail_misuse(err, "unknown format '%s'; did you mean %s?", name, suggestion.best);
	else
		fail_misuse(err, "unknown format '%s'; there are %s", name, buffer_text(&names));
	return NULL;
}

static const struct format *format_by_extension(const char *path)
{
	for (size_t i = 0; formats[i]; i++)
		if (ends_with(path, formats[i]->extension))
			return formats[i];
	return NULL;
}

static bool is_nameless(const char *path)
{
	return path_is_standard_output(path) || !strcmp(path, "/dev/null");
}

static bool fail_for_extension(const char *path, struct error *err)
{
	SCOPED_BUFFER struct buffer extensions = { 0 };
	for (size_t i = 0; formats[i]; i++)
		buffer_printf(&extensions, "%s%s", i ? ", " : "", formats[i]->extension);
	return fail_misuse(err, "cannot tell a format from the name %s: give -f, or end it in one of %s",
			   path, buffer_text(&extensions));
}

bool formats_choose(const text_list *paths, const char *name, const struct format **out, struct error *err)
{
	const struct format *given = name ? format_named(name, err) : NULL;
	if (name && !given)
		return false;
	bool is_given_used = false;
	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		out[i] = given && paths->count == 1 ? given : format_by_extension(path) ?: given;
		if (!out[i] && !is_nameless(path))
			return fail_for_extension(path, err);
		out[i] = out[i] ?: &folded_format;
		is_given_used |= out[i] == given;
	}
	if (given && !is_given_used)
		return fail_misuse(err, "-f %s applies to no output: among several, extensions decide", name);
	return true;
}

#include "capture/probes/spelling.h"

#include <string.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/text.h"

static const struct probe_spelling {
	const char *prefix, *parts;
} spellings[] = {
	[PROBE_ENTRY] = { "uprobe:", "FILE:FUNCTION" },
	[PROBE_RETURN] = { "uretprobe:", "FILE:FUNCTION" },
	[PROBE_MARKER] = { "usdt:", "FILE:PROVIDER:NAME" },
	[PROBE_KERNEL] = { "kprobe:", "FUNCTION" },
};

static bool find_kind(const char *text, enum probe_kind *kind)
{
	for (*kind = 0; *kind < COUNT_OF(spellings); ++*kind)
		if (starts_with(text, spellings[*kind].prefix))
			return true;
	return false;
}

const char *probe_prefix(enum probe_kind kind)
{
	return spellings[kind].prefix;
}

// As in Go's net/http.Get. In the terms of an event, no dot comes before an equals sign.
static bool is_slash_of_package(const char *text)
{
	return *text == '/' && text[strcspn(text, ".=,}:")] == '.';
}

// A name ends at the first punctuation outside its own brackets.
static const char *skip_name(const char *next)
{
	for (unsigned depth = 0; *next; next++) {
		if (next[-1] == ':' && starts_with(next, "operator")) {
			next += strlen("operator");
			next += strspn(next, "<>=!+-*/%&|^~") - 1;
		} else if (starts_with(next, "::") || starts_with(next, "->")) {
			next++;
		} else if (strchr("<([{", *next)) {
			depth++;
		} else if (depth && strchr(">)]}", *next)) {
			depth--;
		} else if (!depth && strchr(",}/:", *next) && !is_slash_of_package(next)) {
			break;
		}
	}
	return next;
}

size_t probe_length(const char *text)
{
	enum probe_kind kind;
	if (!find_kind(text, &kind))
		return 0;
	const char *next = text + strlen(spellings[kind].prefix);
	// Each part before the last ends at a colon.
	for (const char *part = spellings[kind].parts; (part = strchr(part, ':')); part++) {
		next += strcspn(next, ":,");
		next += *next == ':';
	}
	return (size_t)(skip_name(next) - text);
}

bool probe_split(const char *text, struct probe *out)
{
	*out = (struct probe){ 0 };
	if (!find_kind(text, &out->kind))
		return false;
	text += strlen(spellings[out->kind].prefix);
	if (out->kind != PROBE_KERNEL) {
		out->file = xstrndup(text, strcspn(text, ":"));
		text += strlen(out->file);
		text += *text == ':';
	}
	out->name = xstrdup(text);
	return true;
}

bool probe_parse(const char *text, struct probe *out, struct error *err)
{
	if (!probe_split(text, out))
		return fail_misuse(err, "'%s' is not a probe", text);
	const struct probe_spelling *spelling = &spellings[out->kind];
	return (*out->name && (!out->file || *out->file)) ||
	       fail_misuse(err, "'%s' is not of the form %s%s", text, spelling->prefix, spelling->parts);
}

void probe_deinit(struct probe *probe)
{
	free(probe->file);
	free(probe->name);
}

#include "common/profile/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum { MESSAGE_BYTES = 128 };

struct compiled_pattern {
	const char *text;
	pcre2_code *code;
	pcre2_match_data *match;
};

void patterns_deinit(struct patterns *patterns)
{
	ARRAY_EACH (pattern, &patterns->list) {
		pcre2_match_data_free(pattern->match);
		pcre2_code_free(pattern->code);
	}
	ARRAY_DEINIT(&patterns->list);
}

bool patterns_add(struct patterns *patterns, const char *text, struct error *err)
{
	if (!*text) // It would match everything, and is more likely a variable that was not set.
		return fail_misuse(err, "the regular expression is empty");
	int cause;
	PCRE2_SIZE offset;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &cause, &offset, NULL);
	if (code) {
		ARRAY_PUSH(&patterns->list, { text, code, pcre2_match_data_create(1, NULL) });
		return true;
	}
	PCRE2_UCHAR message[MESSAGE_BYTES];
	pcre2_get_error_message(cause, message, sizeof(message));
	return fail_misuse(err, "'%s' is not a regular expression (%s); write '\\Q%s' to take it literally",
			   text, (const char *)message, text);
}

bool patterns_match(const struct patterns *patterns, const char *subject, bool *out, struct error *err)
{
	*out = false;
	ARRAY_EACH (pattern, &patterns->list) {
		int result = pcre2_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0,
					 pattern->match, NULL);
		if (result < PCRE2_ERROR_NOMATCH)
			return fail_misuse(err, "'%s' takes too long to match against '%s'; simplify it",
					   pattern->text, subject);
		*out |= result >= 0 || !strcmp(pattern->text, subject);
	}
	return true;
}

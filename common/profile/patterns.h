// The regular expressions that were given for one option. They have Perl's syntax, of which pprof's is nearly
// a subset. All zeros is a set that matches nothing.
#pragma once

#include "common/base/array.h"
#include "common/base/error.h"

struct patterns {
	ARRAY(struct compiled_pattern) list;
};

void patterns_deinit(struct patterns *patterns);

// The text must outlive the set.
bool patterns_add(struct patterns *patterns, const char *text, struct error *err);

// Finds whether any of them matches a part of the subject, or is spelt exactly as the subject, so that a name
// such as parse(int) can be given as it is printed. Fails if one takes too long to decide.
bool patterns_match(const struct patterns *patterns, const char *subject, bool *out, struct error *err);

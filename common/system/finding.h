// What a probe of this machine has found out: that something is allowed, or why not and what would allow it.
#pragma once

#include <stdio.h>

#include "common/base/error.h"

struct system_finding {
	char cause[256];
	const char *remedy; // An instruction such as "run as root", or NULL if there is none to give.
};

// Fills *finding from a remedy and a printf format.
#define found(finding, remedy_, ...)    \
	((finding)->remedy = (remedy_), \
	 (void)snprintf((finding)->cause, sizeof((finding)->cause), __VA_ARGS__))

static inline bool fail_with_finding(struct error *err, const struct system_finding *finding)
{
	return fail(err, "%s%s%s", finding->cause, finding->remedy ? "; " : "", finding->remedy ?: "");
}

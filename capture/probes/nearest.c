#include "capture/probes/nearest.h"

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/text.h"

// Whether the name is what was typed plus a scope or provider, template arguments, or a clone's suffix.
static bool extends(const char *name, const char *typed)
{
	const char *found = strstr(name, typed);
	return found && (found == name || found[-1] == ':') && strchr("<.[", found[strlen(typed)]);
}

void nearest_names_offer(struct nearest_names *nearest, const char *name)
{
	struct suggestion alone = { .typed = nearest->typed };
	if (!extends(name, nearest->typed))
		suggestion_offer(&alone, name);
	struct near_name offered = { name, alone.distance };
	for (struct near_name *held = nearest->best; held < nearest->best + NEAREST_COUNT && offered.name;
	     held++) {
		if (held->name && !strcmp(held->name, offered.name))
			return;
		if (!held->name || offered.distance < held->distance || offered.name != name) {
			struct near_name displaced = *held;
			*held = offered;
			offered = displaced;
		}
	}
}

bool fail_with_nearest(struct error *err, const char *owner, const char *kind,
		       const struct nearest_names *nearest)
{
	SCOPED_BUFFER struct buffer names = { 0 };
	for (size_t i = 0; i < NEAREST_COUNT && nearest->best[i].name; i++)
		buffer_printf(&names, "%s'%.200s'", i ? ", " : "; the nearest: ", nearest->best[i].name);
	return fail_misuse(err, "%s has no %s '%s'%s", owner, kind, nearest->typed,
			   names.size ? buffer_text(&names) : ", nor any other");
}

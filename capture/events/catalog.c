#include "capture/events/catalog.h"

#include "common/base/error.h"
#include "common/base/text.h"

void catalog_deinit(struct event_catalog *catalog)
{
	probe_registry_close(&catalog->probes);
	fd_release(&catalog->tracepoint_folder);
}

bool fail_unknown(struct error *err, const char *kind, const struct suggestion *suggestion)
{
	if (suggestion->best && suggestion_is_close(suggestion))
		return fail_misuse(err, "unknown %s '%s'; did you mean '%s'?", kind, suggestion->typed,
				   suggestion->best);
	return fail_misuse(err, "unknown %s '%s'", kind, suggestion->typed);
}

// The text of an -e option, against the small tree of PMUs and tracepoints that comes with the seeds.
#include <fcntl.h>

#include "capture/events/syntax.h"
#include "common/base/error.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct event_catalog catalog = { "machine/devices",
					 open("machine/events", O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	REQUIRE(catalog.tracepoint_folder >= 0);
	SCOPED_FREE char *text = xstrndup((const char *)data, size);
	struct plan plan = { 0 };
	struct error err;
	REQUIRE(events_parse(&catalog, text, &plan, &err) ? plan.sources.count > 0 : err.message[0] != 0);
	plan_deinit(&plan);
	catalog_deinit(&catalog);
	return 0;
}

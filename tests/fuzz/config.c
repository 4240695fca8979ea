// A TraceConfig in text format.
#include "capture/config/config.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct plan plan = { 0 };
	struct diagnostics diagnostics = { 0 };
	struct error err;
	if (!config_parse("fuzz.txtpb", (const char *)data, size, &plan, &diagnostics, &err))
		REQUIRE(err.message[0] && err.kind == ERROR_MISUSE);
	diagnostics_deinit(&diagnostics);
	plan_deinit(&plan);
	return 0;
}

// What the unwind stage adds when it is the last of our stages.
#pragma once

#include "common/process/module_table.h"
#include "unwind/head/output.h"

// Lists the build id of each file that was found, so that perf checks the files that it reads.
void summary_add_build_ids(struct recording *recording, const struct module_table *modules);

// Says why the stream ended early, if it did, and for a named file what went into it.
void summary_print(const struct unwind_output *output, const struct module_table *modules,
		   const struct ending *ending);

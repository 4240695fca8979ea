// Runs unspool-unwind on a synthetic stream and lists what comes out.
#pragma once

#include "common/base/units.h"
#include "common/stream/tally.h"
#include "tests/support/shell.h"
#include "tests/support/synth.h"

#define AT(us) (SYNTH_START_NS + (us)*NS_PER_US)
#define KERNEL_ADDRESS UINT64_C(0xffffffff8100aaaa)

struct unwound {
	// A line for each sample: "TIME tid TID END CHAIN", with the time in microseconds from SYNTH_START_NS
	// and K and U for the context markers; then any counter values and off-CPU details.
	const char *samples;
	struct tally tally;
	size_t records_of_type[RECORD_FIRST_USER_TYPE];
};

// `arguments` go on its command line. The stream comes through a pipe, and is also in the file "in".
struct unwound unwind_synth(const struct synth *synth, const char *arguments);

// Reads a trace back as an importer would, failing the test on any iid that is used before it is defined,
// and renders each kind of packet as lines of text.
#pragma once

#include "tests/support/shell.h"

struct decoded {
	// "TIMEBASE=COUNT FOLLOWER=COUNT... cpuN PID/TID outermost;...;leaf", with "lost N" or "guardrail"
	// after the timebase's name for those. An unwind error adds " errorN".
	const char *samples;
	const char *times;    // Of the samples, in ns, separated by spaces.
	const char *frames;   // Each definition: "NAME MAPPING+0xADDRESS FILE:LINE".
	const char *mappings; // Each definition: "PATH 0xSTART BUILD_ID_BYTES".
	const char *tasks;    // "process PID of PPID: ARGUMENT|ARGUMENT" and "thread PID/TID NAME".
	const char *clocks;   // Each snapshot: "ID=NS...".
	const char *system;   // "SYSNAME RELEASE MACHINE".
	const char *switches; // "cpuN PREVIOUS_TID>NEXT_TID TIME NEXT_NAME", or "cpuN lost".
};

// The file is in the scratch folder.
struct decoded decode_trace(const char *name);

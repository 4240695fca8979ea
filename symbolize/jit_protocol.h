// How the head has its workers read perf maps and jitdumps, which it only opens. Workers reduce a log to
// entries that hold nothing but numbers. The head indexes those, and asks for the name of an entry once it is
// sampled. Workers keep nothing of a log but its descriptor.
#pragma once

#include "common/jit/log_file.h"

// Logs are attachments from this number on. The description of one is a byte that says whether it is a
// jitdump.
#define FIRST_LOG_ATTACHMENT (UINT32_C(1) << 31)

// A QUESTION_LOG_STEP is alone in its request, and is followed by a log_position. This is the reply, followed
// by the step's code_entries.
struct log_step_reply {
	struct log_position position;
	uint64_t status; // enum log_status
};

// This follows a QUESTION_CODE, whose offset is an address in the code.
struct code_question {
	uint64_t start, record, lines; // As in its code_entry.
	char problem[128];             // What the head knows to be amiss with the log, to go into the answer.
};

// Why an address has less of a name than it should. A problem is a text for the user, with the remedy, and
// one of these kinds for the code. The numbers are stored in streams, and readers take an unknown one for the
// first.
#pragma once

enum problem_kind {
	PROBLEM_OTHER = 0,
	PROBLEM_NO_DEBUG_FILE = 1,       // We know which file is needed, and it is not installed.
	PROBLEM_NO_DEBUG_LINK = 2,       // The module has neither a build id nor a debuglink to find one by.
	PROBLEM_UNUSABLE_DEBUG_FILE = 3, // One was refused, or a server could not say whether it has one.
	PROBLEM_GIVEN_UP = 4, // It could have been read, but for the memory cap, a crash or its vanishing.
	PROBLEM_KIND_COUNT,
};

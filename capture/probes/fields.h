// Says where the kernel is to fetch a probe's fields from, in the words of tracefs: " arg0=%di:u64".
#pragma once

#include "capture/probes/sites.h"
#include "capture/probes/spelling.h"

enum { MAX_MARKER_ARGUMENTS = 12 };

// Appends the fields of a function's entry or return. `machine` is an EM_*.
void append_function_fields(struct buffer *out, enum probe_kind kind, enum site_kind site, uint16_t machine);

// The compiler may have put a marker in several places, and the kernel wants the same fields at each.
// All zeros has seen none of them.
struct marker_fields {
	bool is_noted;
	size_t count;
	struct marker_field {
		int size;         // In bytes, and negative if it is signed.
		bool is_variable; // Until some place says so, the size is only that of a constant.
		bool is_left_out; // Some place has it where the kernel cannot be told to look, or in another
				  // size.
	} items[MAX_MARKER_ARGUMENTS];
};

// Notes one place's operands. Once all have been noted, the second function appends the fields for one.
void marker_fields_note(struct marker_fields *fields, const char *operands, uint16_t machine);
void append_marker_fields(struct buffer *out, const struct marker_fields *fields, const char *operands,
			  uint16_t machine);

// What the head asks its workers and what they answer. A request is a run of questions, and its reply
// holds one answer for each, in order.
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/units.h"
#include "symbolize/worker/resolver.h"

// Other attachments are modules. No address in module 0 is ever looked up, so its number is free.
enum { KERNEL_ATTACHMENT = 0 };

// A module's questions go to one worker, and to one more for each time that its code has this size. Those
// workers share what they make of it (worker/module_parts.h).
#define CODE_BYTES_PER_WORKER (3 * MIB / 2)

// Details follow a question of the last two kinds; see jit_protocol.h.
enum question_kind { QUESTION_ADDRESS, QUESTION_CODE, QUESTION_LOG_STEP };

struct question {
	uint64_t file_offset;
	uint32_t attachment;
	uint32_t kind; // enum question_kind
};

typedef ARRAY(struct resolved_line) line_list;

// An answer without lines, for an address that the head will name by module and offset.
static inline struct resolved answer_unnamed(uint64_t file_offset, const char *problem)
{
	return (struct resolved){ .address = file_offset, .problem = problem };
}

void answer_encode(const struct resolved *answer, struct buffer *out);

// The answer borrows from the input and from `lines`. Fails if the input has run out.
bool answer_decode(struct cursor *in, line_list *lines, struct resolved *out);

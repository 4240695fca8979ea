// What the head asks its workers and what they answer. A request is an array of questions, and its reply
// holds one answer for each, in order.
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "symbolize/worker/resolver.h"

// Other attachments are modules. No address in module 0 is ever looked up, so its number is free.
enum { KERNEL_ATTACHMENT = 0 };

struct question {
	uint64_t file_offset;
	uint32_t attachment;
	uint32_t unused;
};

typedef ARRAY(struct resolved_line) line_list;

// An answer without lines, for a place that the head will name by module and offset.
static inline struct resolved answer_unnamed(uint64_t file_offset, const char *problem)
{
	return (struct resolved){ .address = file_offset, .problem = problem };
}

void answer_encode(const struct resolved *answer, struct buffer *out);

// The answer borrows from the input and from `lines`. Fails if the input has run out.
bool answer_decode(struct cursor *in, line_list *lines, struct resolved *out);

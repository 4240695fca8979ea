// Builds protobuf-c messages, where each optional number has a flag that must be set with it.
#pragma once

#include <stdbool.h>

#include "common/base/memory.h"

// A message with these fields, named by the prefix of its functions: MESSAGE(unspool__end, WITH(outcome, 1)).
#define MESSAGE(prefix, ...)                                                                             \
	((__typeof__(*prefix##__unpack(NULL, 0, NULL))){ PROTOBUF_C_MESSAGE_INIT(&prefix##__descriptor), \
							 __VA_ARGS__ })

// An optional field among those of MESSAGE. The second form leaves it out if it is zero.
#define WITH(field, ...) .has_##field = true, .field = __VA_ARGS__
#define WITH_NONZERO(field, value) .has_##field = (value) != 0, .field = (value)

#define SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

// Adds to a repeated field. It grows on the heap, so free the message as if it had been unpacked.
#define PUSH_FIELD(message, field, value)                                                                  \
	do {                                                                                               \
		__typeof__(*(message)->field) value_ = value;                                              \
		size_t count_ = (message)->n_##field++;                                                    \
		if (!(count_ & (count_ - 1))) /* The capacity is the next power of two. */                 \
			(message)->field = xrealloc((message)->field, MAX(2 * count_, 1), sizeof(value_)); \
		(message)->field[count_] = value_;                                                         \
	} while (0)

// As MESSAGE, on the heap.
#define NEW_MESSAGE(...) xmemdup(&MESSAGE(__VA_ARGS__), sizeof(MESSAGE(__VA_ARGS__)))

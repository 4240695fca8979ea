// Turns a token of protobuf text format into the value of a field that is not a message.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "capture/config/diagnostics.h"
#include "capture/config/lexer.h"

// Stores the current token at `out`, as protobuf-c lays out the field's type. It knows the types that a
// config has: string, bool, enum, int32, uint32 and uint64. Warns where the two dialects disagree.
bool scalar_read(struct lexer *lexer, const ProtobufCFieldDescriptor *field, void *out,
		 struct diagnostics *diagnostics, struct error *err);

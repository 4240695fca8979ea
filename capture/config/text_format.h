// Parses protobuf text format into protobuf-c messages, by their descriptors. It accepts both protoc's
// dialect and Perfetto's, and follows Perfetto where they conflict: a leading zero does not mean octal.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "capture/config/diagnostics.h"

enum { TEXT_MAX_DEPTH = 64 };

struct text_schema {
	const ProtobufCMessageDescriptor *root;
	// An unknown field is an error in and below this message. Elsewhere it is skipped, with a remark.
	const ProtobufCMessageDescriptor *complete;
};

// All zeros is an empty one.
struct text_document {
	ProtobufCMessage *root;
	struct table line_by_message;
};

// The text is untrusted. Deinit the document after a failure too.
bool text_document_parse(struct text_document *document, const struct text_schema *schema,
			 const char *file_name, const char *text, size_t size,
			 struct diagnostics *diagnostics, struct error *err);
void text_document_deinit(struct text_document *document);

// The line on which one of the document's messages opens.
uint32_t text_document_line(const struct text_document *document, const void *message);

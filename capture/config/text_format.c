#include "capture/config/text_format.h"

#include "capture/config/scalar.h"
#include "common/base/text.h"

struct text_parser {
	struct lexer lexer;
	const struct text_schema *schema;
	struct text_document *document;
	struct diagnostics *diagnostics;
	struct error *err;
};

// A message whose fields are being read.
struct block {
	ProtobufCMessage *message; // NULL while skipping.
	const char *name;
	int depth;
	bool is_complete; // Unknown fields are errors.
};

// A field whose values are being read.
struct key {
	const ProtobufCFieldDescriptor *field; // NULL while skipping.
	const char *name;
	struct position position;
};

static bool parse_field(struct text_parser *parser, const struct block *block);

static bool advance(struct text_parser *parser)
{
	return lexer_advance(&parser->lexer, parser->err);
}

static bool skip_optional(struct text_parser *parser, const char *symbols)
{
	return !lexer_is_at(&parser->lexer, symbols) || advance(parser);
}

static ProtobufCMessage *message_create(const ProtobufCMessageDescriptor *type)
{
	ProtobufCMessage *message = xcalloc(1, type->sizeof_message);
	protobuf_c_message_init(type, message);
	return message;
}

static bool holds_pointer(const ProtobufCFieldDescriptor *field)
{
	return field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE;
}

// Returns a zeroed place for the field's next value, or NULL if it takes only one and has it.
static void *add_value(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	void *member = (char *)message + field->offset;
	void *quantifier = (char *)message + field->quantifier_offset;
	if (field->label == PROTOBUF_C_LABEL_REPEATED) {
		size_t width = holds_pointer(field)                    ? sizeof(void *)
			       : field->type == PROTOBUF_C_TYPE_UINT64 ? sizeof(uint64_t)
								       : sizeof(uint32_t);
		char **items = member;
		size_t count = (*(size_t *)quantifier)++;
		if (!(count & (count - 1))) // The capacity is the next power of two.
			*items = xrealloc(*items, MAX(2 * count, 1), width);
		return memset(*items + count * width, 0, width);
	}
	if (holds_pointer(field))
		return *(void **)member ? NULL : member;
	protobuf_c_boolean *is_set = quantifier;
	if (*is_set)
		return NULL;
	*is_set = true;
	return member;
}

// Reads from an opening brace to its match. `out` is NULL while skipping.
static bool parse_block(struct text_parser *parser, const struct block *parent, const struct key *key,
			ProtobufCMessage **out)
{
	struct lexer *lexer = &parser->lexer;
	if (!lexer_is_at(lexer, "{<")) {
		SCOPED_FREE char *wanted = xasprintf("'{' after %s", key->name);
		return lexer_fail_expecting(lexer, wanted, parser->err);
	}
	struct block block = { NULL, key->name, parent->depth + 1, parent->is_complete };
	if (block.depth > TEXT_MAX_DEPTH)
		return fail_at(lexer, lexer->position, parser->err, "nested more than %d deep",
			       TEXT_MAX_DEPTH);
	if (out) {
		*out = block.message = message_create(key->field->descriptor);
		block.is_complete |= key->field->descriptor == parser->schema->complete;
		table_put(&parser->document->line_by_message, (uintptr_t)*out)->number = lexer->position.line;
	}
	struct position opening = lexer->position;
	const char *closer = lexer_is_at(lexer, "{") ? "}" : ">";
	if (!advance(parser))
		return false;
	while (!lexer_is_at(lexer, closer)) {
		if (lexer->kind == TOKEN_END)
			return fail_at(lexer, opening, parser->err,
				       "the file ends before the '%s' that closes %.60s", closer, key->name);
		if (!parse_field(parser, &block))
			return false;
	}
	return advance(parser);
}

static bool skip_value(struct text_parser *parser, const struct block *block, const struct key *key)
{
	struct lexer *lexer = &parser->lexer;
	if (lexer_is_at(lexer, "{<"))
		return parse_block(parser, block, key, NULL);
	if (lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_STRING)
		return advance(parser);
	SCOPED_FREE char *wanted = xasprintf("a value for %.60s", key->name);
	return lexer_fail_expecting(lexer, wanted, parser->err);
}

static bool parse_value(struct text_parser *parser, const struct block *block, const struct key *key)
{
	if (!key->field)
		return skip_value(parser, block, key);
	void *value = add_value(block->message, key->field);
	if (!value)
		return fail_at(&parser->lexer, key->position, parser->err, "%s is given twice in %s",
			       key->name, block->name);
	if (key->field->type == PROTOBUF_C_TYPE_MESSAGE)
		return parse_block(parser, block, key, value);
	return scalar_read(&parser->lexer, key->field, value, parser->diagnostics, parser->err) &&
	       advance(parser);
}

static bool parse_list(struct text_parser *parser, const struct block *block, const struct key *key)
{
	struct lexer *lexer = &parser->lexer;
	if (key->field && key->field->label != PROTOBUF_C_LABEL_REPEATED)
		return fail_at(lexer, lexer->position, parser->err, "%s takes one value, not a list",
			       key->name);
	if (!advance(parser))
		return false;
	while (!lexer_is_at(lexer, "]")) {
		if (!parse_value(parser, block, key))
			return false;
		if (!lexer_is_at(lexer, ",]"))
			return lexer_fail_expecting(lexer, "',' or ']'", parser->err);
		if (!skip_optional(parser, ","))
			return false;
	}
	return advance(parser);
}

// Reads a plain name, or an extension's [full.name], up to its last token.
static bool read_name(struct text_parser *parser, struct buffer *name)
{
	struct lexer *lexer = &parser->lexer;
	bool is_extension = lexer_is_at(lexer, "[");
	if (!is_extension && lexer->kind != TOKEN_WORD)
		return lexer_fail_expecting(lexer, "a field name", parser->err);
	buffer_append(name, lexer->text.bytes, lexer->text.size);
	while (is_extension && !lexer_is_at(lexer, "]")) {
		if (!advance(parser))
			return false;
		if (lexer->kind != TOKEN_WORD && !lexer_is_at(lexer, "/]"))
			return lexer_fail_expecting(lexer, "an extension's name and ']'", parser->err);
		buffer_append(name, lexer->text.bytes, lexer->text.size);
	}
	return true;
}

// Returns the name of a field of `type` that holds messages with a field of this name, or NULL.
static const char *find_inner_home(const ProtobufCMessageDescriptor *type, const char *name)
{
	for (const ProtobufCFieldDescriptor *field = type->fields; field < type->fields + type->n_fields;
	     field++)
		if (field->type == PROTOBUF_C_TYPE_MESSAGE &&
		    protobuf_c_message_descriptor_get_field_by_name(field->descriptor, name))
			return field->name;
	return NULL;
}

static bool note_unknown_field(struct text_parser *parser, const struct block *block, const struct key *key)
{
	const ProtobufCMessageDescriptor *type = block->message->descriptor;
	struct suggestion nearest = { .typed = key->name };
	for (unsigned i = 0; i < type->n_fields; i++)
		suggestion_offer(&nearest, type->fields[i].name);
	if (block->is_complete) {
		const char *home = find_inner_home(type, key->name);
		return fail_at(&parser->lexer, key->position, parser->err,
			       "unknown field '%.60s' in %s; %s '%s'?", key->name, block->name,
			       home ? "does it belong in" : "did you mean", home ? home : nearest.best);
	}
	// Most of these are real fields of Perfetto's, so only a very near name is worth mentioning.
	if (nearest.distance <= 2 && suggestion_is_close(&nearest))
		diagnostics_skip(parser->diagnostics, "%s (did you mean %s?)", key->name, nearest.best);
	else
		diagnostics_skip(parser->diagnostics, "%s", key->name);
	return true;
}

static bool parse_field(struct text_parser *parser, const struct block *block)
{
	SCOPED_BUFFER struct buffer name = { 0 };
	struct key key = { .position = parser->lexer.position };
	if (!read_name(parser, &name))
		return false;
	key.name = buffer_text(&name);
	if (block->message) {
		key.field =
			protobuf_c_message_descriptor_get_field_by_name(block->message->descriptor, key.name);
		if (!key.field && !note_unknown_field(parser, block, &key))
			return false;
	}
	if (!advance(parser) || !skip_optional(parser, ":="))
		return false;
	bool is_list = lexer_is_at(&parser->lexer, "[");
	return (is_list ? parse_list : parse_value)(parser, block, &key) && skip_optional(parser, ",;");
}

bool text_document_parse(struct text_document *document, const struct text_schema *schema,
			 const char *file_name, const char *text, size_t size,
			 struct diagnostics *diagnostics, struct error *err)
{
	*document = (struct text_document){ .root = message_create(schema->root) };
	struct text_parser parser = {
		.schema = schema, .document = document, .diagnostics = diagnostics, .err = err
	};
	struct block top = { .message = document->root, .name = "the file" };
	lexer_init(&parser.lexer, file_name, text, size);
	bool ok = advance(&parser);
	while (ok && parser.lexer.kind != TOKEN_END)
		ok = parse_field(&parser, &top);
	lexer_deinit(&parser.lexer);
	return ok;
}

void text_document_deinit(struct text_document *document)
{
	protobuf_c_message_free_unpacked(document->root, NULL);
	table_deinit(&document->line_by_message);
	document->root = NULL;
}

uint32_t text_document_line(const struct text_document *document, const void *message)
{
	const struct table_entry *entry = table_find(&document->line_by_message, (uintptr_t)message);
	return entry ? (uint32_t)entry->number : 1;
}

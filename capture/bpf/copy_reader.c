#include "capture/bpf/copy_reader.h"

#include "common/model/interpreted.h"

void stack_copy_deinit(struct stack_copy *copy)
{
	ARRAY_DEINIT(&copy->pages);
	ARRAY_DEINIT(&copy->frames);
	buffer_deinit(&copy->code.name.characters);
	buffer_deinit(&copy->code.file.characters);
	buffer_deinit(&copy->code.lines);
}

static const struct piece *piece_at(const struct copy_reader *reader, uint64_t position)
{
	const struct copy_ring *ring = reader->ring;
	const struct copy_block *block =
		&reader->blocks[block_index(position, ring->origin, ring->size / COPY_BLOCK_BYTES - 1)];
	return (const void *)(block->bytes + position % COPY_BLOCK_BYTES);
}

static const struct copy_header *header_at(const struct copy_reader *reader, uint64_t position)
{
	return (const void *)(piece_at(reader, position) + 1);
}

static void set_text(struct raw_text *text, const struct piece *piece)
{
	text->width = piece->number;
	text->characters.size = 0;
	buffer_append(&text->characters, piece + 1, piece->size);
}

static void read_piece(const struct piece *piece, struct code_table *codes, struct stack_copy *out)
{
	struct copied_frame frame = { .line_or_address = piece->value };
	uint32_t line;
	switch (piece->kind) {
	case PIECE_STACK:
		ARRAY_PUSH(&out->pages, { piece->value, (const uint8_t *)(piece + 1), piece->size });
		break;
	case PIECE_FRAME:
		frame.code = code_table_find(codes, out->header.interpreter, piece->value,
					     (int32_t)piece->number, &line);
		frame.line_or_address = line;
		if (frame.code)
			ARRAY_PUSH(&out->frames, frame);
		break;
	case PIECE_ANCHOR:
		if (out->frames.count && out->frames.items[out->frames.count - 1].code &&
		    !is_interpreted_frame(piece->value))
			ARRAY_PUSH(&out->frames, frame);
		break;
	case PIECE_NAME:
		set_text(&out->code.name, piece);
		out->code.lines.size = 0;
		break;
	case PIECE_FILE:
		set_text(&out->code.file, piece);
		break;
	case PIECE_LINES:
		buffer_append(&out->code.lines, piece + 1, piece->size);
		break;
	case PIECE_CODE:
		out->code.first_line = piece->number;
		code_table_add(codes, out->header.interpreter, piece->value, &out->code);
		break;
	}
}

// Frames that led to something unreadable before any anchor may themselves be stale, so they are dropped.
static void mark_end_of_frames(struct code_table *codes, struct stack_copy *copy)
{
	enum frames_end end = copy->header.frames_end;
	if (end == FRAMES_WHOLE)
		return;
	while (end == FRAMES_UNREADABLE && copy->frames.count &&
	       copy->frames.items[copy->frames.count - 1].code)
		copy->frames.count--;
	ARRAY_PUSH(&copy->frames, { code_table_marker(codes, copy->header.interpreter, end) });
}

void stack_copy_from_pieces(struct stack_copy *copy, const struct buffer *pieces, struct code_table *codes)
{
	code_table_bound(codes);
	copy->pages.count = copy->frames.count = 0;
	for (size_t at = 0; at < pieces->size;) {
		const struct piece *piece = (const void *)(pieces->bytes + at);
		at += sizeof(*piece) + ALIGN_UP(piece->size, sizeof(uint64_t));
		read_piece(piece, codes, copy);
	}
	mark_end_of_frames(codes, copy);
}

// Our reads must be done before the program may overwrite.
static void release_what_was_read(const struct copy_reader *reader)
{
	__atomic_store_n(&reader->ring->tail, reader->next, __ATOMIC_RELEASE);
}

static void read_copy(struct copy_reader *reader, struct code_table *codes, struct stack_copy *out)
{
	code_table_bound(codes);
	out->header = *header_at(reader, reader->next);
	out->pages.count = out->frames.count = 0;
	for (uint64_t at = piece_next(reader->next, sizeof(out->header)); at < out->header.end;) {
		const struct piece *piece = piece_at(reader, at);
		at = piece_next(at, piece->size);
		read_piece(piece, codes, out);
	}
	mark_end_of_frames(codes, out);
	reader->next = out->header.end;
}

// Returns the last copy that was made before perf's ring passed the position, or NULL. The ones before it
// are those of samples that the kernel lost, or of hits that a filter refused.
static const struct copy_header *skip_to(struct copy_reader *reader, uint64_t position,
					 struct code_table *codes, struct stack_copy *scratch)
{
	for (uint64_t head = __atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE);;) {
		release_what_was_read(reader);
		const struct copy_header *header = header_at(reader, reader->next);
		if (reader->next == head || header->sample_position > position)
			return NULL;
		if (header->end == head || header_at(reader, header->end)->sample_position > position)
			return header;
		read_copy(reader, codes, scratch);
	}
}

// perf gives 0 as the id of a thread that our pid namespace cannot see, and -1 late in an exit.
static bool is_of_sample(const struct copy_header *header, const struct copy_key *key)
{
	bool has_id = key->tid && key->tid != UINT32_MAX;
	return !header->precedes_gap && header->sp == key->sp && header->ip == key->ip &&
	       (!has_id || header->tid == key->tid);
}

bool copy_reader_find(struct copy_reader *reader, const struct copy_key *key, struct code_table *codes,
		      struct stack_copy *out)
{
	const struct copy_header *header = skip_to(reader, key->position, codes, out);
	if (!header || !is_of_sample(header, key))
		return false;
	read_copy(reader, codes, out);
	return true;
}

void copy_reader_pass(struct copy_reader *reader, uint64_t position, struct code_table *codes,
		      struct stack_copy *scratch)
{
	skip_to(reader, position, codes, scratch);
}

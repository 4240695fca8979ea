// The writing end of a copy ring. Capture sets the sizes of the maps before it loads the program.
#pragma once

#include "capture/bpf/kernel/kernel.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct copy_ring);
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct copy_block);
} blocks SEC(".maps");

// What is written here means nothing, but it wakes capture.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} doorbell SEC(".maps");

static __always_inline struct piece *piece_at(const struct copy_writer *writer, __u64 position)
{
	__u32 index = writer->first_block + block_index(position, writer->origin, writer->block_mask);
	struct copy_block *block = bpf_map_lookup_elem(&blocks, &index);
	return block ? (void *)block->bytes + position % COPY_BLOCK_BYTES : NULL;
}

static __always_inline struct copy_header *header_at(const struct copy_writer *writer, __u64 position)
{
	struct piece *piece = piece_at(writer, position);
	return piece ? (void *)(piece + 1) : NULL;
}

// Adds the piece, with its bytes read from the address. Returns false if they cannot be read, or if there
// is no room, which sets is_full.
SUBPROGRAM int append_piece(struct copy_writer *writer, const struct piece *piece, __u64 address)
{
	if (!writer || !piece)
		return false;
	__u64 size = at_most(piece->size, PIECE_MAX_BYTES), next = piece_next(writer->position, size);
	struct piece *out = piece_at(writer, writer->position);
	if (!out || next > writer->limit) {
		writer->is_full = true;
		return false;
	}
	if (size && !read_user(out + 1, size, address))
		return false;
	*out = *piece;
	writer->position = next;
	return true;
}

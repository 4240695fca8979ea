// A sample gets its own copy or none. The rings here are written by hand, as the BPF program would write
// them.
#include <criterion/criterion.h>
#include <stdio.h>

#include "capture/bpf/copy_reader.h"

enum { SP = 0x7000, IP = 0x4000, TID = 7 };

static struct copy_block blocks[2];
static struct copy_ring ring = { .size = COUNT_OF(blocks) * COPY_BLOCK_BYTES };
static struct copy_reader reader = { &ring, blocks };
static struct code_table codes;
static struct stack_copy copy;

static void *add_piece(struct piece piece)
{
	struct copy_block *block = &blocks[block_index(ring.head, ring.origin, COUNT_OF(blocks) - 1)];
	struct piece *out = (void *)(block->bytes + ring.head % COPY_BLOCK_BYTES);
	*out = piece;
	ring.head = piece_next(ring.head, piece.size);
	return out + 1;
}

static struct copy_header *begin_copy(uint64_t sample_position)
{
	if (ring.tail == ring.head)
		ring.origin = ring.head;
	struct copy_header *header = add_piece((struct piece){ .size = sizeof(*header) });
	*header = (struct copy_header){ sample_position, SP, IP, ring.head, TID };
	return header;
}

// Its stack is a page that is filled with `mark`.
static struct copy_header *add_copy(uint64_t sample_position, uint8_t mark)
{
	struct copy_header *header = begin_copy(sample_position);
	memset(add_piece((struct piece){ SP, 0, PIECE_MAX_BYTES, PIECE_STACK }), mark, PIECE_MAX_BYTES);
	header->end = ring.head;
	return header;
}

// Returns the mark of the sample's copy, or 0.
static int mark_for(struct copy_key key)
{
	if (!copy_reader_find(&reader, &key, &codes, &copy))
		return 0;
	cr_assert(copy.pages.count == 1 &&
		  copy.pages.items->bytes[0] == copy.pages.items->bytes[PIECE_MAX_BYTES - 1]);
	return copy.pages.items->bytes[0];
}

static int mark_at(uint64_t position)
{
	return mark_for((struct copy_key){ position, SP, IP, TID });
}

Test(copy_ring, samples_in_flight_get_their_copies_in_turn_round_after_round)
{
	for (uint64_t position = 0; position < 100000; position += 1000) {
		for (int i = 1; i <= 10; i++)
			add_copy(position + i * 100, i);
		for (int i = 1; i <= 10; i++)
			cr_assert_eq(mark_at(position + i * 100), i);
	}
	copy_reader_pass(&reader, 200000, &codes, &copy);
	cr_expect_eq(ring.tail, ring.head);
}

Test(copy_ring, a_ring_that_is_emptied_after_each_sample_uses_only_its_first_block)
{
	for (int i = 1; i <= 100; i++) {
		add_copy(i * 100, i);
		cr_assert_eq(mark_at(i * 100), i);
		copy_reader_pass(&reader, i * 100 + 50, &codes, &copy);
	}
	cr_expect_gt(ring.head, 2 * ring.size);
	// Only the page of a copy whose header ended the first block may lie in the second.
	cr_expect_eq(blocks[1].bytes[2 * PIECE_MAX_BYTES], 0);
}

Test(copy_ring, the_copy_of_a_lost_sample_goes_to_no_other)
{
	add_copy(100, 1);
	add_copy(100, 2);
	add_copy(300, 3);
	cr_expect_eq(mark_at(140), 2);
	cr_expect_eq(mark_at(200), 0);
	cr_expect_eq(mark_at(300), 3);
}

Test(copy_ring, a_sample_whose_copy_was_not_made_does_not_get_the_one_before)
{
	add_copy(100, 1)->precedes_gap = true;
	add_copy(300, 3);
	cr_expect_eq(mark_at(140), 0);
	cr_expect_eq(mark_at(300), 3);
}

Test(copy_ring, nor_does_a_sample_of_another_thread_or_place)
{
	add_copy(100, 1);
	cr_expect_eq(mark_for((struct copy_key){ 100, SP, IP, TID + 1 }), 0);
	cr_expect_eq(mark_for((struct copy_key){ 100, SP + 8, IP, TID }), 0);
	cr_expect_eq(mark_for((struct copy_key){ 100, SP, IP + 1, TID }), 0);
	cr_expect_eq(mark_at(100), 1);
}

Test(copy_ring, a_copy_is_kept_until_its_sample_has_been_written)
{
	add_copy(100, 1);
	uint64_t second = ring.head;
	add_copy(100, 2);
	copy_reader_pass(&reader, 100, &codes, &copy);
	cr_expect_eq(ring.tail, second);
	cr_expect_eq(mark_at(100), 2);
}

static void describe(uint64_t identity, const char *name)
{
	memcpy(add_piece((struct piece){ 0, 1, strlen(name), PIECE_NAME }), name, strlen(name));
	memcpy(add_piece((struct piece){ 0, 1, 4, PIECE_FILE }), "a.py", 4);
	add_piece((struct piece){ identity, 1, 0, PIECE_CODE });
}

static const char *name_in_next_sample(uint64_t identity)
{
	struct copy_header *header = begin_copy(0);
	add_piece((struct piece){ identity, 0, 0, PIECE_FRAME });
	header->end = ring.head;
	cr_assert(copy_reader_find(&reader, &(struct copy_key){ 0, SP, IP, TID }, &codes, &copy));
	return copy.frames.items->code->name;
}

Test(copy_ring, code_that_a_lost_sample_described_keeps_its_name)
{
	struct copy_header *lost = begin_copy(0);
	describe(11, "parse");
	lost->end = ring.head;
	cr_expect_str_eq(name_in_next_sample(11), "py::parse");
	cr_expect_str_eq(name_in_next_sample(13), "py::[unreadable]");
}

Test(copy_ring, endless_new_code_takes_bounded_memory_and_keeps_its_names)
{
	char name[NAME_MAX_BYTES];
	uint64_t identity = 0;
	while (codes.epoch < 3) {
		snprintf(name, sizeof(name), "%01000lu", (unsigned long)++identity);
		struct copy_header *header = begin_copy(0);
		describe(identity, name);
		header->end = ring.head;
		cr_assert_str_eq(name_in_next_sample(identity) + strlen("py::"), name);
	}
	cr_expect_lt(codes.generations[0].names.count + codes.generations[1].names.count, identity / 2);
}

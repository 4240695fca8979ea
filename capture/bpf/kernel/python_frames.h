// Lists a thread's Python frames. All that is read here is the process's own memory, and may hold anything.
// Capture compiles this too: see capture/bpf/outside.h.
#pragma once

#ifdef __bpf__
#include "capture/bpf/kernel/ring.h"
#else
#include "capture/bpf/outside.h"
#endif
#include "capture/bpf/python/layout.h"

enum {
	MOST_THREAD_STEPS = 8192,
	MOST_FRAME_STEPS = 32768,
	MOST_NESTED_INTERPRETERS = 4,
	MOST_LINE_PIECES = 32,
	HASHED_LINE_BYTES = 256,
	FIRST_ENTRY_OWNER = 3, // The owners below it are a thread, a generator and a frame object.
};

// The state of a walk. The caller fills in the fields down to `native_id`.
struct python_walk {
	struct python_process process;
	__u64 seed; // Of the identities of this process's code.
	__u64 thread_pointer, sp, start_stack, native_id;

	__u64 stack_end; // Unless it is 0, a state is this thread's if its _PyCFrame lies between `sp` and
			 // here.
	__u64 interpreter, thread;

	__u64 frame, cframe;
	__u64 outer_cframe, outer_frame; // Where the frames of `cframe` end, without entry frames.
	__u64 code, identity;            // Of the last frame.
	__u64 lines, lines_size;
	__u32 frame_count;
	__u32 is_anchored;
	__u32 end; // enum frames_end

	// A field may be read at any offset within the size, hence the spare word.
	__u64 frame_words[PYTHON_FRAME_BYTES / 8 + 1], code_words[PYTHON_CODE_BYTES / 8 + 1];
	__u64 text_words[PYTHON_TEXT_BYTES / 8 + 1], hashed_words[NAME_MAX_BYTES / 8 + 1];
};

// Whoever includes this file keeps track of the code that the writer's reader has had described.
static __always_inline bool code_is_known(const struct copy_writer *writer, __u64 identity);
static __always_inline void code_make_known(const struct copy_writer *writer, __u64 identity);

#define FIELD(type, words, offset) (*(type *)((__u8 *)(words) + at_most(offset, sizeof(words) - 8)))

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

// Returns the address of a str's characters and fills in their size and width, or returns 0.
static __always_inline __u64 find_text(struct python_walk *walk, __u64 object, struct piece *piece)
{
	enum { WIDTH = 7, IS_COMPACT = 8, IS_ASCII = 16 };
	const struct python_layout *layout = &walk->process.layout;
	if (!read_user(walk->text_words, at_most(layout->text_state + 4, PYTHON_TEXT_BYTES), object))
		return 0;
	__u32 state = FIELD(__u32, walk->text_words, layout->text_state) >> layout->text_kind_bit;
	piece->number = state & WIDTH;
	piece->size =
		at_most(FIELD(__u64, walk->text_words, layout->text_length) * piece->number, NAME_MAX_BYTES);
	if (!(state & IS_COMPACT))
		return 0;
	return object + (state & IS_ASCII ? layout->text_ascii_data : layout->text_wide_data);
}

SUBPROGRAM int hash_memory(struct python_walk *walk, __u64 address, __u64 size)
{
	if (!walk)
		return 0;
	size = at_most(size, NAME_MAX_BYTES);
	walk->hashed_words[size / 8] = 0;
	read_user(walk->hashed_words, size, address);
	__u64 hash = walk->identity;
	NOT_UNROLLED
	for (__u64 i = 0; opaque(i) <= NAME_MAX_BYTES / 8 && opaque(i) <= size / 8; i++)
		hash = mix(hash, walk->hashed_words[i]);
	walk->identity = hash;
	return 0;
}

static __always_inline void hash_text(struct python_walk *walk, __u16 field)
{
	struct piece text = { 0 };
	__u64 address = find_text(walk, FIELD(__u64, walk->code_words, field), &text);
	hash_memory(walk, address, text.size);
}

static __always_inline void find_lines(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	__u64 object = FIELD(__u64, walk->code_words, layout->code_lines);
	walk->lines = object + layout->bytes_data;
	walk->lines_size = user_word(object + layout->bytes_size);
}

// A freed code object's address is soon that of another, so the identity also covers the fields from the
// first line to the table of lines, which never change. Where no serial number is among them, the new
// object's name may even lie where the old one's did, so there it covers the contents too.
SUBPROGRAM int identify_code(struct python_walk *walk, __u64 code)
{
	if (!walk)
		return false;
	const struct python_layout *layout = &walk->process.layout;
	if (!read_user(walk->code_words, at_most(layout->code_lines + 8, PYTHON_CODE_BYTES), code) ||
	    FIELD(__u64, walk->code_words, layout->object_type) != walk->process.code_type)
		return false;
	__u64 hash = mix(walk->seed, code);
	NOT_UNROLLED
	for (__u64 i = 0; opaque(i) < PYTHON_CODE_BYTES / 8 && opaque(i) <= layout->code_lines / 8; i++)
		hash = mix(hash, walk->code_words[i] & -(__u64)(i >= layout->code_first_line / 8));
	walk->identity = hash;
	if (!layout->has_versions) {
		hash_text(walk, layout->code_name);
		hash_text(walk, layout->code_file);
		find_lines(walk);
		hash_memory(walk, walk->lines, at_most(walk->lines_size, HASHED_LINE_BYTES));
	}
	walk->identity |= 1;
	walk->code = code;
	return true;
}

struct python_loop {
	struct copy_writer *writer;
	struct python_walk *walk;
};

static long append_lines(__u32 index, const struct python_loop *loop)
{
	__u64 done = (__u64)index * PIECE_MAX_BYTES, size = loop->walk->lines_size;
	struct piece piece = { .size = at_most(size - done, PIECE_MAX_BYTES), .kind = PIECE_LINES };
	return done < size && append_piece(loop->writer, &piece, loop->walk->lines + done) ? GO_ON : STOP;
}

static __always_inline bool append_text(struct copy_writer *writer, struct python_walk *walk, __u16 field,
					enum piece_kind kind)
{
	struct piece piece = { .kind = kind };
	__u64 address = find_text(walk, FIELD(__u64, walk->code_words, field), &piece);
	return address && append_piece(writer, &piece, address);
}

// Reading the names now, rather than from capture, is what lets them outlive the object and its process.
SUBPROGRAM int describe_code(struct copy_writer *writer, struct python_walk *walk)
{
	if (!writer || !walk)
		return false;
	const struct python_layout *layout = &walk->process.layout;
	if (code_is_known(writer, walk->identity))
		return true;
	if (!append_text(writer, walk, layout->code_name, PIECE_NAME) ||
	    !append_text(writer, walk, layout->code_file, PIECE_FILE))
		return false;
	find_lines(walk);
	struct python_loop loop = { writer, walk };
	bpf_loop(MOST_LINE_PIECES, append_lines, &loop, 0);
	struct piece piece = { .value = walk->identity,
			       .number = FIELD(__u32, walk->code_words, layout->code_first_line),
			       .kind = PIECE_CODE };
	if (writer->is_full || !append_piece(writer, &piece, 0))
		return false;
	code_make_known(writer, walk->identity);
	return true;
}

// Returns the address of the instructions that the frame in hand runs.
static __always_inline __u64 first_instruction(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	if (!layout->code_copies)
		return walk->code + layout->code_instructions;
	__u64 index = FIELD(__u32, walk->frame_words, layout->frame_copy_index);
	return user_word(user_word(walk->code + layout->code_copies) + (1 + index) * 8);
}

SUBPROGRAM int append_frame(struct copy_writer *writer, struct python_walk *walk)
{
	enum { TAG_BITS = 3 }; // From 3.14 a frame's reference to its code is tagged.
	if (!writer || !walk)
		return false;
	const struct python_layout *layout = &walk->process.layout;
	__u64 code = FIELD(__u64, walk->frame_words, layout->frame_code) & ~(__u64)TAG_BITS;
	if (!code || (code != walk->code && !identify_code(walk, code)))
		return false;
	struct piece piece = { .kind = PIECE_FRAME };
	piece.value = describe_code(writer, walk) ? walk->identity : 0;
	piece.number = FIELD(__u64, walk->frame_words, layout->frame_instruction) - first_instruction(walk);
	return !writer->is_full && append_piece(writer, &piece, 0);
}

static __always_inline void find_outer_cframe(struct python_walk *walk)
{
	const struct python_layout *layout = &walk->process.layout;
	walk->outer_cframe = user_word(walk->cframe + layout->cframe_previous);
	walk->outer_frame = walk->outer_cframe ? user_word(walk->outer_cframe + layout->cframe_frame) : 0;
}

// Each call of the interpreter keeps an entry frame, or in 3.11 a _PyCFrame, among its own local variables.
// Its address therefore tells which native frame runs the Python frames before it.
SUBPROGRAM int step_to_caller(struct copy_writer *writer, struct python_walk *walk)
{
	if (!writer || !walk)
		return false;
	const struct python_layout *layout = &walk->process.layout;
	struct piece anchor = { .kind = PIECE_ANCHOR };
	__u64 frame = walk->frame;
	if (!read_user(walk->frame_words, at_most(layout->frame_owner + 1, PYTHON_FRAME_BYTES), frame))
		return false;
	walk->frame = FIELD(__u64, walk->frame_words, layout->frame_previous);
	if (FIELD(__u8, walk->frame_words, layout->frame_owner) >= FIRST_ENTRY_OWNER)
		anchor.value = frame;
	else if (walk->frame_count++ < MOST_INTERPRETED_FRAMES && !append_frame(writer, walk))
		return false;
	if (!layout->has_entry_frames && walk->frame == walk->outer_frame) {
		anchor.value = walk->cframe;
		walk->cframe = walk->outer_cframe;
		find_outer_cframe(walk);
	}
	walk->is_anchored = anchor.value != 0;
	return !anchor.value || append_piece(writer, &anchor, 0);
}

// Past the most frames, the walk goes on only to find where the last of them stand.
static long visit_frame(__u32 index, const struct python_loop *loop)
{
	(void)index;
	struct python_walk *walk = loop->walk;
	if (!step_to_caller(loop->writer, walk)) {
		walk->end = loop->writer->is_full ? FRAMES_TRUNCATED : FRAMES_UNREADABLE;
		return STOP;
	}
	if (walk->frame_count > MOST_INTERPRETED_FRAMES)
		return walk->is_anchored || !walk->frame ? STOP : GO_ON;
	if (walk->frame)
		return GO_ON;
	// A thread that is entering the interpreter may have a stale frame in place of its first.
	bool is_whole = walk->is_anchored && (walk->process.layout.has_entry_frames || !walk->outer_cframe);
	walk->end = is_whole ? FRAMES_WHOLE : FRAMES_UNREADABLE;
	return STOP;
}

// Takes the thread state's innermost frame, if the state is this thread's and has one. pthread_self() is the
// thread pointer or, on arm64, a little below it. Either id may be outdated for a moment, as after a fork.
SUBPROGRAM int try_thread(struct python_walk *walk, __u64 thread)
{
	if (!walk)
		return false;
	const struct python_layout *layout = &walk->process.layout;
	if (!walk->stack_end && walk->thread_pointer - user_word(thread + layout->thread_id) >= PAGE_BYTES &&
	    user_word(thread + layout->thread_native_id) != walk->native_id)
		return false;
	walk->cframe = user_word(thread + layout->thread_frame);
	if (walk->stack_end && walk->cframe - walk->sp >= walk->stack_end - walk->sp)
		return false;
	walk->frame = walk->cframe;
	if (layout->has_cframes)
		walk->frame = user_word(walk->cframe + layout->cframe_frame);
	return walk->frame != 0;
}

static long visit_thread(__u32 index, const struct python_loop *loop)
{
	(void)index;
	struct python_walk *walk = loop->walk;
	const struct python_layout *layout = &walk->process.layout;
	if (walk->thread) {
		if (try_thread(walk, walk->thread))
			return STOP;
		walk->thread = user_word(walk->thread + layout->thread_next);
		return GO_ON;
	}
	if (!walk->interpreter)
		return STOP;
	walk->thread = user_word(walk->interpreter + layout->interpreter_threads);
	walk->interpreter = user_word(walk->interpreter + layout->interpreter_next);
	return GO_ON;
}

// Searches the interpreters that are left for a state of this thread, and lists its frames. A thread that has
// released the GIL is no longer the current one anywhere, so there is no shorter way than the lists, except
// to try a `likely` state first. Returns false if there is none. As a subprogram it would exceed the eight
// nested calls that older kernels allow.
static __always_inline bool walk_next_state(struct python_loop *loop, __u64 likely)
{
	struct python_walk *walk = loop->walk;
	walk->frame = walk->thread = 0;
	if (likely && try_thread(walk, likely))
		walk->thread = likely;
	else
		bpf_loop(MOST_THREAD_STEPS, visit_thread, loop, 0);
	if (!walk->frame)
		return false;
	walk->end = FRAMES_TRUNCATED;
	if (!walk->process.layout.has_entry_frames)
		find_outer_cframe(walk);
	bpf_loop(MOST_FRAME_STEPS, visit_frame, loop, 0);
	return true;
}

// `last_state` is the thread state to try first, or 0, and becomes the one that was found. A thread has a
// state in each subinterpreter that it has entered. The list has the newest first, as the stack does.
static __always_inline enum frames_end walk_python_frames(struct copy_writer *writer,
							  struct python_walk *walk, __u64 *last_state)
{
	const struct python_layout *layout = &walk->process.layout;
	walk->interpreter = user_word(walk->process.runtime + layout->runtime_interpreters);
	walk->code = walk->frame_count = walk->stack_end = 0;
	walk->end = FRAMES_WHOLE;
	const bool is_alone = !user_word(walk->interpreter + layout->interpreter_next);
	// Before 3.13 any thread may borrow the state of the one that made the subinterpreter, ids and all.
	if (!is_alone && layout->has_cframes)
		walk->stack_end = walk->thread_pointer - walk->sp < walk->start_stack - walk->sp
					  ? walk->thread_pointer
					  : walk->start_stack;
	struct python_loop loop = { writer, walk };
	NOT_UNROLLED
	for (__u64 i = 0; opaque(i) < MOST_NESTED_INTERPRETERS; i++) {
		const bool is_found = walk_next_state(&loop, is_alone ? *last_state : 0);
		*last_state = is_found ? walk->thread : 0;
		if (is_alone || !is_found || walk->end != FRAMES_WHOLE)
			return walk->end;
	}
	return FRAMES_TRUNCATED;
}

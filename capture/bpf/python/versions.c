// The layouts of CPython's structs on 64-bit machines. tests/support/python.c checks each against the headers
// of its version.
#include "capture/bpf/python/python.h"

#include "common/base/cursor.h"

enum { TEXT_KIND_BIT = 2, FREE_THREADED_TEXT_KIND_BIT = 8, WIDE_TEXT_EXTRA_BYTES = 16 };

static const struct python_layout python_3_11 = {
	.runtime_interpreters = 40,
	.interpreter_threads = 16,
	.thread_next = 8,
	.thread_id = 152,
	.thread_native_id = 160,
	.thread_frame = 56,
	.cframe_frame = 8,
	.cframe_previous = 16,
	.frame_previous = 48,
	.frame_code = 32,
	.frame_instruction = 56,
	.frame_owner = 69,
	.object_type = 8,
	.code_first_line = 72,
	.code_file = 112,
	.code_name = 128,
	.code_lines = 136,
	.code_instructions = 184,
	.bytes_size = 16,
	.bytes_data = 32,
	.text_length = 16,
	.text_state = 32,
	.text_ascii_data = 48,
	.text_wide_data = 72,
	.text_kind_bit = TEXT_KIND_BIT,
	.has_cframes = true,
};

static struct python_layout python_3_12(void)
{
	struct python_layout layout = python_3_11;
	layout.interpreter_threads = 72;
	layout.thread_id = 136;
	layout.thread_native_id = 144;
	layout.cframe_frame = layout.frame_code = 0;
	layout.cframe_previous = layout.frame_previous = 8;
	layout.frame_owner = 70;
	layout.code_first_line = 68;
	layout.code_instructions = 192;
	layout.text_ascii_data = 40;
	layout.text_wide_data = 56;
	layout.has_entry_frames = layout.has_versions = true;
	return layout;
}

// _Py_DebugOffsets is a row of 64-bit words, in a section for each struct. A new version adds words at the
// ends of sections, and sometimes within, so these are the words at which the parts that we read begin.
struct debug_sections {
	uint8_t thread, thread_ids, frame, code, object, bytes, text;
};

enum { FIRST_PUBLISHING_MINOR = 13, FREE_THREADED_WORD = 2, RUNTIME_WORD = 3, INTERPRETER_WORD = 6 };

static const struct debug_sections sections_by_version[] = {
	{ 19, 24, 28, 34, 44, 64, 67 },
	{ 22, 27, 31, 39, 50, 74, 77 },
	{ 22, 30, 39, 47, 58, 86, 89 },
};

struct debug_offsets {
	const uint8_t *words;
	size_t count;
	bool is_damaged;
};

static uint16_t offset_at(struct debug_offsets *offsets, size_t index)
{
	uint64_t word = index < offsets->count ? load_u64(offsets->words + index * sizeof(word)) : UINT64_MAX;
	offsets->is_damaged |= word > UINT16_MAX;
	return (uint16_t)word;
}

static struct python_layout published_layout(uint32_t minor_version, struct debug_offsets *offsets)
{
	const struct debug_sections *at = &sections_by_version[minor_version - FIRST_PUBLISHING_MINOR];
	struct python_layout layout = {
		.runtime_interpreters = offset_at(offsets, RUNTIME_WORD + 2),
		.interpreter_next = offset_at(offsets, INTERPRETER_WORD + 2),
		.interpreter_threads = offset_at(offsets, INTERPRETER_WORD + 3),
		.thread_next = offset_at(offsets, at->thread + 2),
		.thread_frame = offset_at(offsets, at->thread + 4),
		.thread_id = offset_at(offsets, at->thread_ids),
		.thread_native_id = offset_at(offsets, at->thread_ids + 1),
		.frame_previous = offset_at(offsets, at->frame + 1),
		.frame_code = offset_at(offsets, at->frame + 2),
		.frame_instruction = offset_at(offsets, at->frame + 3),
		.frame_owner = offset_at(offsets, at->frame + 5),
		.object_type = offset_at(offsets, at->object + 1),
		.code_file = offset_at(offsets, at->code + 1),
		.code_name = offset_at(offsets, at->code + 3),
		.code_lines = offset_at(offsets, at->code + 4),
		.code_first_line = offset_at(offsets, at->code + 5),
		.code_instructions = offset_at(offsets, at->code + 9),
		.bytes_size = offset_at(offsets, at->bytes + 1),
		.bytes_data = offset_at(offsets, at->bytes + 2),
		.text_state = offset_at(offsets, at->text + 1),
		.text_length = offset_at(offsets, at->text + 2),
		.text_ascii_data = offset_at(offsets, at->text + 3),
		.text_wide_data = offset_at(offsets, at->text + 3) + WIDE_TEXT_EXTRA_BYTES,
		.text_kind_bit = TEXT_KIND_BIT,
		.has_entry_frames = true,
		.has_versions = true,
	};
	if (minor_version > FIRST_PUBLISHING_MINOR && offset_at(offsets, FREE_THREADED_WORD)) {
		layout.text_kind_bit = FREE_THREADED_TEXT_KIND_BIT;
		layout.frame_copy_index = offset_at(offsets, at->frame + 7);
		layout.code_copies = offset_at(offsets, at->code + 10);
	}
	return layout;
}

// The program reads each object as far as the last field below, into a buffer of a fixed size.
static bool fits_the_program(const struct python_layout *layout)
{
	return layout->frame_owner < PYTHON_FRAME_BYTES &&
	       MAX(layout->frame_code, layout->frame_instruction) < layout->frame_owner &&
	       layout->code_lines < PYTHON_CODE_BYTES &&
	       MAX(layout->code_name, layout->code_file) < layout->code_lines &&
	       layout->text_state < PYTHON_TEXT_BYTES && layout->text_length < layout->text_state;
}

bool python_layout_of(uint32_t minor_version, const uint8_t *runtime, size_t size, struct python_layout *out)
{
	if (minor_version < OLDEST_PYTHON_MINOR || minor_version > NEWEST_PYTHON_MINOR)
		return false;
	if (minor_version < FIRST_PUBLISHING_MINOR) {
		*out = minor_version == OLDEST_PYTHON_MINOR ? python_3_11 : python_3_12();
		return true;
	}
	struct debug_offsets offsets = { runtime, size / sizeof(uint64_t) };
	*out = published_layout(minor_version, &offsets);
	return !offsets.is_damaged && !memcmp(runtime, "xdebugpy", sizeof(uint64_t)) && fits_the_program(out);
}

// Where a CPython keeps what is needed to list a thread's frames. The BPF program compiles this header too.
#pragma once

#include <linux/types.h>

// Offsets of fields, named after CPython's structs.
struct python_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id, thread_native_id;
	__u16 thread_frame; // Of the innermost frame, or with has_cframes of the innermost _PyCFrame.
	__u16 cframe_frame, cframe_previous;
	__u16 frame_previous, frame_code, frame_instruction, frame_owner;
	__u16 object_type;
	__u16 code_first_line, code_file, code_name, code_lines, code_instructions;
	__u16 bytes_size, bytes_data;
	__u16 text_length, text_state, text_ascii_data, text_wide_data;
	__u16 text_kind_bit; // In the state: three bits of width, then `compact`, then `ascii`.

	// Only in a free-threaded build from 3.14, where each thread runs its own copy of the instructions.
	__u16 frame_copy_index, code_copies;

	__u8 has_cframes;      // Before 3.13.
	__u8 has_entry_frames; // From 3.12, each call of the interpreter puts a frame on the C stack.
	__u8 has_versions;     // From 3.12, each code object has a serial number.
};

struct python_process {
	__u64 runtime;   // The address of _PyRuntime.
	__u64 code_type; // That of PyCode_Type.
	struct python_layout layout;
};

// The program reads a frame, a code object and a text's header whole, into buffers of these sizes.
enum { PYTHON_FRAME_BYTES = 80, PYTHON_CODE_BYTES = 192, PYTHON_TEXT_BYTES = 56 };

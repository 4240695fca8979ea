// What capture must know of an interpreter to show its frames. A second one would add an interpreter_kind,
// one of these, and a walk in the BPF program that writes the same kinds of piece.
#pragma once

#include "capture/bpf/layout.h"
#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/base/error.h"

struct raw_text {
	struct buffer characters;
	uint32_t width; // Of a character, in bytes.
};

// A piece of code as the BPF program found it in the process. All of it is untrusted.
struct raw_code {
	struct raw_text name, file;
	struct buffer lines;
	uint32_t first_line;
};

// The instructions from the previous run's end to this one's are on one line.
struct line_run {
	uint32_t end;  // In the unit of a frame's place.
	uint32_t line; // 0 if it is not known.
};

struct decoded_code {
	struct buffer name, file;
	ARRAY(struct line_run) runs;
};

// Where a process has mapped some of a file as code.
struct code_mapping {
	uint64_t start, file_offset;
};

enum inspection { INSPECTED_INTERPRETER, INSPECTED_OTHER_FILE, INSPECTED_UNSUPPORTED };

struct interpreter {
	const char *language;    // For messages: "Python".
	const char *module;      // What its frames have in place of a file's path: "[python]".
	const char *prefix;      // Of its frames' names.
	const char *process_map; // The BPF map that says which processes run it.

	// Whether a file with this path may hold the interpreter.
	bool (*may_be_in)(const char *path);

	// Reads that file, which is untrusted, and makes the process's value in the map. For a version that
	// is not supported it says so in `err`.
	enum inspection (*inspect)(int fd, struct code_mapping mapping, struct buffer *value,
				   struct error *err);

	// Appends to an empty `out`. Returns false for the interpreter's own plumbing, which is not shown.
	bool (*decode)(const struct raw_code *raw, struct decoded_code *out);

	// Does the program's walk from outside (capture/bpf/outside.h), given the process's value in the map.
	// Code has the same identity only under the same seed.
	enum frames_end (*copy_sleeper)(struct copy_writer *writer, const void *process,
					const struct sleeping_thread *thread, uint64_t seed);
};

enum { INTERPRETER_COUNT = 1 };

extern const struct interpreter *const interpreters[INTERPRETER_COUNT]; // By enum interpreter_kind.

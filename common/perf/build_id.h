// A GNU build id, which names the contents of an ELF file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BUILD_ID_MAX_BYTES = 20 };

// Size 0 means unknown. Bytes past the size are zero, and a longer id is cut, as the kernel and perf do.
struct build_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX_BYTES];
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id build_id_from(const void *bytes, uint64_t size);

// False if either is unknown. Trailing zeros do not count, since older perf pads short ids with them.
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct build_id_text build_id_hex(const struct build_id *id);

// Finds the id in the contents of a note segment or section.
bool build_id_from_notes(const void *notes, uint64_t size, struct build_id *out);

// Reads the id of an ELF file of either class, without libelf and without moving the file offset.
bool build_id_read(int fd, struct build_id *out);

// What each architecture knows about its PLT stubs, for plt.c. Stubs are told by their instructions, since
// every linker, and many a linker option, has a layout of its own.
#pragma once

#include "common/base/cursor.h"

enum { MAX_STUB_BYTES = 32 };

struct plt_stub {
	size_t size;
	enum {
		STUB_JUMPS_THROUGH_SLOT,    // The operand is the slot's address,
		STUB_JUMPS_THROUGH_GOT_PLT, // or its distance from .got.plt,
		STUB_JUMPS_THROUGH_GOT,     // or from .got,
		STUB_PUSHES_INDEX,          // or the number of its relocation,
		STUB_PUSHES_OFFSET,         // or the byte offset of that.
	} kind;
	uint64_t operand;
};

struct plt_architecture {
	uint16_t machine;
	uint32_t jump_slot, global_data, indirect; // Relocation types.
	size_t alignment;
	// Returns whether a stub starts with this code, which is at this address.
	bool (*decode)(struct cursor code, uint64_t address, struct plt_stub *out);
};

extern const struct plt_architecture plt_x86_64, plt_i386, plt_arm64;

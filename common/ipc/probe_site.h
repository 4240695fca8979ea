// Capture parses no ELF. To learn where a probe can go, it runs `unspool-symbolize --probe-sites=KIND`, which
// confines itself as a worker does. The file is that program's standard input, and its debug file, if there
// is one, descriptor 3. It writes the file's machine as a u32, a byte that is 1 for a Go program, and then
// the sites.
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"

enum { PROBE_DEBUG_FILE_FD = 3 };

enum site_kind {
	SITE_FUNCTION,
	SITE_GO_FUNCTION, // It gets its arguments in other registers than C does.
	SITE_RESOLVER, // Of a GNU indirect function. It runs once, to choose the code that calls then go to.
	SITE_MARKER,
};

struct site {
	enum site_kind kind;
	uint64_t offset;           // In the file.
	uint64_t semaphore_offset; // Of the counter that tells the program that its marker is in use; or 0.
	const char *name;          // As profiles print it. PROVIDER:NAME for a marker.
	const char *symbol;        // As the linker knows it, if that differs; else "".
	const char *operands;      // A marker's arguments, in the assembler's syntax.
};

static inline void site_encode(const struct site *site, struct buffer *out)
{
	buffer_append_u8(out, (uint8_t)site->kind);
	buffer_append_u64(out, site->offset);
	buffer_append_u64(out, site->semaphore_offset);
	buffer_printf(out, "%s%c%s%c%s%c", site->name, 0, site->symbol, 0, site->operands, 0);
}

// The texts are borrowed from the input, which is untrusted.
static inline struct site site_decode(struct cursor *in)
{
	uint8_t kind = cursor_u8(in);
	struct site site = { .kind = MIN(kind, SITE_MARKER) };
	site.offset = cursor_u64(in);
	site.semaphore_offset = cursor_u64(in);
	site.name = cursor_text(in);
	site.symbol = cursor_text(in);
	site.operands = cursor_text(in);
	return site;
}

#include "symbolize/worker/module_parts.h"

#include <inttypes.h>
#include <stdio.h>

#include "symbolize/protocol.h"

// Reading a smaller module afresh is quicker than asking the head whether the cache has its parts.
#define LEAST_CACHED_FILE_BYTES (64 * KIB)

// Whether the head may put questions about this module to several workers. It goes by the size of a mapping,
// which is that of a segment rounded out to pages.
static bool is_spread(const struct elf_file *file)
{
	ARRAY_EACH (segment, &file->segments)
		if (segment->is_executable && segment->file_size + 128 * KIB >= CODE_BYTES_PER_WORKER)
			return true;
	return false;
}

struct shared_part module_part(enum module_part part, uint32_t module, const struct elf_file *mapped,
			       const struct elf_file *source)
{
	static const char *const names[MAX_SHARED_PARTS] = { "dwarf", "dwarf", "units", "symbols" };
	// An index leaves out what is not code in the mapped file. Unpacked DWARF depends on its source
	// alone.
	const uint64_t mapped_stamp = part >= PART_UNIT_INDEX ? mapped->stamp : 0;
	struct shared_part out = { module, part, is_spread(mapped), .key.attachment = module };
	if (mapped->size + source->size < LEAST_CACHED_FILE_BYTES)
		return out;
	snprintf(out.key.text, sizeof(out.key.text), "%s-%s-%" PRIx64 "-%" PRIx64, names[part],
		 build_id_hex(source->elf ? &source->build_id : &mapped->build_id).text, source->stamp,
		 mapped_stamp);
	return out;
}

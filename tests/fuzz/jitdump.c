// A jitdump, read in two parts as one that is still growing would be; and the same bytes as a perf map.
#include "symbolize/head/jit/log_format.h"
#include "tests/fuzz/fuzz.h"

static void look_up_every_word(const struct code_map *map, const uint8_t *data, size_t size)
{
	for (size_t i = 0; i + sizeof(uint64_t) <= size; i += sizeof(uint32_t)) {
		uint64_t address = load_u64(data + i);
		const struct code *code = code_map_find(map, address);
		REQUIRE(!code || (address - code->start < code->size && code->name));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jitdump dump = { 0 };
	struct code_map map = { 0 };
	struct cursor in = cursor_over(data, size / 2);
	enum parse_result result = jitdump_parse(&dump, &in, 1000, &map);
	in.left += size - size / 2;
	if (result == PARSE_NEEDS_MORE || result == PARSE_AHEAD)
		jitdump_parse(&dump, &in, UINT64_MAX, &map);
	in = cursor_over(data, size);
	perf_map_parse(&in, &map);
	look_up_every_word(&map, data, size);
	code_map_deinit(&map);
	jitdump_deinit(&dump);
	return 0;
}

// A .unspool file, or the symbolized stream inside one. Every stack that is handed out must be safe to walk.
#include "common/profile/profile.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_ITEMS = 10000 }; // A small input can inflate to many more.

static void check_location(const struct tables *tables, uint32_t number)
{
	REQUIRE(number < tables->locations.count);
	const struct location_row *location = &tables->locations.items[number];
	REQUIRE((uint64_t)location->first_line + location->line_count <= tables->lines.count);
}

static void check_stack(const struct tables *tables, uint32_t number)
{
	while (number) {
		REQUIRE(number < tables->nodes.count);
		const struct node_row *node = &tables->nodes.items[number];
		REQUIRE(node->caller < number && node->mapping < tables->mappings.count);
		check_location(tables, node->location);
		number = node->caller;
	}
}

static void check_sample(const struct profile *profile, const struct sample *sample)
{
	REQUIRE(sample->thread_name && sample->process_name);
	check_stack(&profile->tables, sample->stack.node);
	check_stack(&profile->tables, sample_highest_node(sample));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct endpoint input = file_holding(data, size);
	struct profile profile;
	struct error err;
	if (!profile_open(&profile, &input, &err))
		return 0;
	struct item item;
	for (size_t i = 0; i < MAX_ITEMS && profile_next(&profile, &item) == READ_RECORD; i++)
		if (item.kind == ITEM_SAMPLE)
			check_sample(&profile, &item.sample);
	profile_deinit(&profile);
	return 0;
}

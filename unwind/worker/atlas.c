#include "unwind/worker/atlas.h"

#include "common/pool/worker.h"
#include "unwind/worker/row.h"

// These bound each cache to about 4 MB.
enum { MOST_RULES = 196000, MOST_ROWS = 8000, MOST_REACH_BYTES = 4 << 20 };

static void forget_rows(struct atlas *atlas)
{
	TABLE_EACH (entry, &atlas->rows)
		free(entry->pointer);
	table_deinit(&atlas->rows);
}

static void forget_reaches(struct atlas *atlas)
{
	TABLE_EACH (entry, &atlas->reaches) {
		struct reach *reach = entry->pointer;
		ARRAY_DEINIT(&reach->stretches);
		free(reach);
	}
	table_deinit(&atlas->reaches);
	atlas->reach_bytes = 0;
}

static void forget_all(struct atlas *atlas)
{
	forget_reaches(atlas);
	for (size_t i = 0; i < COUNT_OF(atlas->ways_out); i++)
		table_deinit(&atlas->ways_out[i]);
	forget_rows(atlas);
	table_deinit(&atlas->rules);
}

void atlas_deinit(struct atlas *atlas)
{
	forget_all(atlas);
	ARRAY_EACH (image, &atlas->images)
		image_destroy(*image);
	ARRAY_DEINIT(&atlas->images);
}

void atlas_add(struct atlas *atlas, struct image *image)
{
	while (atlas->images.count <= image->module.number)
		ARRAY_PUSH(&atlas->images, NULL);
	struct image **slot = &atlas->images.items[image->module.number];
	if (*slot)
		forget_all(atlas);
	image_destroy(*slot);
	*slot = image;
	memset(atlas->recent_rules, 0, sizeof(atlas->recent_rules));
	memset(atlas->footprints, 0, sizeof(atlas->footprints));
}

static struct image *image_of(const struct atlas *atlas, struct place place)
{
	return place.module < atlas->images.count ? atlas->images.items[place.module] : NULL;
}

struct image *atlas_enter(struct atlas *atlas, struct place place, uint64_t *address)
{
	struct image *image = image_of(atlas, place);
	if (!image || !image->arch ||
	    !elf_file_address(&image->file, place.file_offset - place.is_return, address))
		return NULL;
	*address += place.is_return;
	worker_enter_attachment(place.module);
	image_load(image);
	return image;
}

void atlas_leave(void)
{
	worker_enter_attachment(NO_ATTACHMENT);
}

static void remember(struct table *rules, struct place place, struct rule rule)
{
	if (rules->count == MOST_RULES)
		table_deinit(rules);
	memcpy(&table_put(rules, place_key(place))->number, &rule, sizeof(rule));
}

struct rule atlas_find_rule(struct atlas *atlas, struct place place)
{
	const struct table_entry *entry = table_find(&atlas->rules, place_key(place));
	if (entry)
		return rule_in(entry);
	struct image *image = image_of(atlas, place);
	if (image && image->kills_workers)
		return (struct rule){ .kind = RULE_KILLS_WORKERS };
	if (image && image->module.kind == MODULE_JIT)
		return (struct rule){ .kind = RULE_JIT };
	uint64_t pc;
	if (!atlas_enter(atlas, place, &pc))
		return (struct rule){ .kind = RULE_NO_MODULE };
	struct rule rule = rule_compile(image, pc, place.is_return);
	atlas_leave();
	remember(&atlas->rules, place, rule);
	return rule;
}

static Dwarf_Frame *row_of(struct atlas *atlas, struct image *image, uint64_t key, uint64_t address)
{
	if (atlas->rows.count == MOST_ROWS)
		forget_rows(atlas);
	struct table_entry *entry = table_put(&atlas->rows, key);
	if (!entry->pointer)
		entry->pointer = image_eh_frame_row(image, address);
	if (!entry->pointer)
		entry->pointer = image_debug_frame_row(image, address);
	return entry->pointer;
}

enum step atlas_step_by_row(struct atlas *atlas, struct place place, const struct dump *dump,
			    struct frame *frame)
{
	uint64_t pc;
	struct image *image = atlas_enter(atlas, place, &pc);
	if (!image)
		return STEP_FAILED;
	Dwarf_Frame *row = row_of(atlas, image, place_key(place), pc - place.is_return);
	enum step status = row ? row_step(row, dump, frame) : STEP_FAILED;
	atlas_leave();
	return status;
}

struct rule atlas_way_out(struct atlas *atlas, struct place place, enum jump_reading reading)
{
	const struct table_entry *entry = table_find(&atlas->ways_out[reading], place_key(place));
	if (entry)
		return rule_in(entry);
	uint64_t pc;
	const struct image *image = atlas_enter(atlas, place, &pc);
	if (!image)
		return (struct rule){ .kind = RULE_NO_CFI };
	struct rule rule = code_find_way_out(image, pc, place.is_return, reading);
	atlas_leave();
	remember(&atlas->ways_out[reading], place, rule);
	return rule;
}

// Borrowed until the next call.
static const struct reach *reach_of(struct atlas *atlas, struct place return_address)
{
	static const struct reach nothing, anything = { .is_open = true };
	struct reach *reach = table_pointer(&atlas->reaches, place_key(return_address));
	if (reach)
		return reach;
	struct rule rule = atlas_rule(atlas, return_address);
	if (rule.kind == RULE_JIT || rule.follows_no_call)
		return &anything;
	uint64_t pc;
	const struct image *image = atlas_enter(atlas, return_address, &pc);
	if (!image)
		return &nothing;
	struct reach found = code_find_reach(image, pc);
	atlas_leave();
	if (atlas->reach_bytes > MOST_REACH_BYTES)
		forget_reaches(atlas);
	atlas->reach_bytes += 2 * sizeof(found) + found.stretches.capacity * sizeof(*found.stretches.items);
	return table_put(&atlas->reaches, place_key(return_address))->pointer =
		       xmemdup(&found, sizeof(found));
}

static const struct stretch *stretch_at(struct atlas *atlas, struct place return_address, struct place callee)
{
	if (callee.module != return_address.module)
		return NULL;
	const struct reach *reach = reach_of(atlas, return_address);
	uint64_t address;
	if (reach->stretches.count && elf_file_address(&image_of(atlas, callee)->file,
						       callee.file_offset - callee.is_return, &address)) {
		ARRAY_EACH (stretch, &reach->stretches)
			if (range_holds(&stretch->code, address))
				return stretch;
	}
	return NULL;
}

enum link atlas_link(struct atlas *atlas, struct place return_address, struct place callee)
{
	if (stretch_at(atlas, return_address, callee))
		return LINK_DIRECT;
	return reach_of(atlas, return_address)->is_open ? LINK_POSSIBLE : LINK_NONE;
}

uint64_t atlas_least_frame_size(struct atlas *atlas, struct place return_address, struct place callee)
{
	const struct stretch *stretch = stretch_at(atlas, return_address, callee);
	return stretch && stretch->least_frame_size > 0 ? stretch->least_frame_size : 0;
}

bool atlas_follows_call(struct atlas *atlas, struct place return_address)
{
	const struct reach *reach = reach_of(atlas, return_address);
	return reach->is_open || reach->stretches.count;
}

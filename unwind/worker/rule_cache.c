#include "unwind/worker/rule_cache.h"

#include "common/base/text.h"
#include "common/pool/worker.h"
#include "unwind/worker/go_rule.h"
#include "unwind/worker/row.h"

// These bound each cache to about 4 MB.
enum { MOST_RULES = 196000, MOST_ROWS = 8000, MOST_REACH_BYTES = 4 << 20 };

static void forget_rows(struct rule_cache *cache)
{
	TABLE_EACH (entry, &cache->rows)
		free(entry->pointer);
	table_deinit(&cache->rows);
}

static void forget_reaches(struct rule_cache *cache)
{
	TABLE_EACH (entry, &cache->reaches) {
		struct reach *reach = entry->pointer;
		ARRAY_DEINIT(&reach->stretches);
		free(reach);
	}
	table_deinit(&cache->reaches);
	cache->reach_bytes = 0;
}

static void forget_all(struct rule_cache *cache)
{
	forget_reaches(cache);
	for (size_t i = 0; i < COUNT_OF(cache->ways_out); i++)
		table_deinit(&cache->ways_out[i]);
	forget_rows(cache);
	table_deinit(&cache->rules);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	forget_all(cache);
	ARRAY_EACH (image, &cache->images)
		image_destroy(*image);
	ARRAY_DEINIT(&cache->images);
	mapping_cache_deinit(&cache->mappings);
}

void rule_cache_add(struct rule_cache *cache, struct unwind_module *image)
{
	while (cache->images.count <= image->module.number)
		ARRAY_PUSH(&cache->images, NULL);
	cache->images.items[image->module.number] = image;
}

struct unwind_module *rule_cache_module(const struct rule_cache *cache, uint32_t number)
{
	if (number >= cache->images.count || !cache->images.items[number])
		worker_fetch_attachment(number);
	return number < cache->images.count ? cache->images.items[number] : NULL;
}

struct unwind_module *rule_cache_enter(struct rule_cache *cache, struct module_address where,
				       uint64_t *address)
{
	struct unwind_module *image = rule_cache_module(cache, where.module);
	if (!image || !image->arch ||
	    !elf_file_address(&image->file, where.file_offset - where.is_return, address))
		return NULL;
	*address += where.is_return;
	worker_enter_attachment(where.module);
	image_load(image);
	return image;
}

void rule_cache_leave(void)
{
	worker_enter_attachment(NO_ATTACHMENT);
}

static void remember(struct table *rules, struct module_address where, struct rule rule)
{
	if (rules->count == MOST_RULES)
		table_deinit(rules);
	memcpy(&table_put(rules, module_address_key(where))->number, &rule, sizeof(rule));
}

struct rule rule_cache_find_rule(struct rule_cache *cache, struct module_address where)
{
	const struct table_entry *entry = table_find(&cache->rules, module_address_key(where));
	if (entry)
		return rule_in(entry);
	struct unwind_module *image = rule_cache_module(cache, where.module);
	if (image && image->kills_workers)
		return (struct rule){ .kind = RULE_KILLS_WORKERS };
	if (image && image->module.kind == MODULE_JIT)
		return (struct rule){ .kind = RULE_JIT };
	uint64_t pc;
	if (!rule_cache_enter(cache, where, &pc))
		return (struct rule){ .kind = RULE_NO_MODULE };
	struct rule rule = rule_compile(image, pc, where.is_return);
	rule_cache_leave();
	// `perf inject --jit` writes such a file for each piece of generated code.
	if (image && rule.kind == RULE_NO_CFI && starts_with(base_name(image->module.path), "jitted-"))
		rule = (struct rule){ .kind = RULE_JIT };
	remember(&cache->rules, where, rule);
	return rule;
}

static Dwarf_Frame *row_of(struct rule_cache *cache, struct unwind_module *image, uint64_t key,
			   uint64_t address)
{
	if (cache->rows.count == MOST_ROWS)
		forget_rows(cache);
	struct table_entry *entry = table_put(&cache->rows, key);
	if (!entry->pointer)
		entry->pointer = image_eh_frame_row(image, address);
	if (!entry->pointer)
		entry->pointer = image_debug_frame_row(image, address);
	return entry->pointer;
}

enum step_result rule_cache_step_by_row(struct rule_cache *cache, struct module_address where,
					const struct dump *dump, struct register_state *frame)
{
	uint64_t pc;
	struct unwind_module *image = rule_cache_enter(cache, where, &pc);
	if (!image)
		return STEP_FAILED;
	// Go's table has no more to say than its rule, since no register outlasts a call.
	struct rule rule;
	bool is_go = image->has_read_pclntab &&
		     go_rule_compile(&image->pclntab, image->arch, pc, where.is_return, &rule) &&
		     rule.kind == RULE_FROM_SP;
	Dwarf_Frame *row =
		is_go ? NULL : row_of(cache, image, module_address_key(where), pc - where.is_return);
	enum step_result status = is_go ? rule_step(rule, dump, frame)
				  : row ? row_step(row, dump, frame)
					: STEP_FAILED;
	rule_cache_leave();
	return status;
}

struct rule rule_cache_way_out(struct rule_cache *cache, struct module_address where,
			       enum jump_reading reading)
{
	const struct table_entry *entry = table_find(&cache->ways_out[reading], module_address_key(where));
	if (entry)
		return rule_in(entry);
	uint64_t pc;
	const struct unwind_module *image = rule_cache_enter(cache, where, &pc);
	if (!image)
		return (struct rule){ .kind = RULE_NO_CFI };
	struct rule rule = code_find_way_out(image, pc, where.is_return, reading);
	rule_cache_leave();
	remember(&cache->ways_out[reading], where, rule);
	return rule;
}

// Borrowed until the next call.
static const struct reach *reach_of(struct rule_cache *cache, struct module_address return_address)
{
	static const struct reach nothing, anything = { .is_open = true };
	struct reach *reach = table_pointer(&cache->reaches, module_address_key(return_address));
	if (reach)
		return reach;
	struct rule rule = rule_cache_rule(cache, return_address);
	if (rule.kind == RULE_JIT || rule.follows_no_call)
		return &anything;
	uint64_t pc;
	const struct unwind_module *image = rule_cache_enter(cache, return_address, &pc);
	if (!image)
		return &nothing;
	struct reach found = code_find_reach(image, pc);
	rule_cache_leave();
	if (cache->reach_bytes > MOST_REACH_BYTES)
		forget_reaches(cache);
	cache->reach_bytes += 2 * sizeof(found) + found.stretches.capacity * sizeof(*found.stretches.items);
	return table_put(&cache->reaches, module_address_key(return_address))->pointer =
		       xmemdup(&found, sizeof(found));
}

static const struct code_region *stretch_at(struct rule_cache *cache, struct module_address return_address,
					    struct module_address callee)
{
	if (callee.module != return_address.module)
		return NULL;
	const struct reach *reach = reach_of(cache, return_address);
	uint64_t address;
	if (reach->stretches.count && elf_file_address(&rule_cache_module(cache, callee.module)->file,
						       callee.file_offset - callee.is_return, &address)) {
		ARRAY_EACH (stretch, &reach->stretches)
			if (range_holds(&stretch->code, address))
				return stretch;
	}
	return NULL;
}

enum call_link rule_cache_link(struct rule_cache *cache, struct module_address return_address,
			       struct module_address callee)
{
	if (stretch_at(cache, return_address, callee))
		return LINK_DIRECT;
	return reach_of(cache, return_address)->is_open ? LINK_POSSIBLE : LINK_NONE;
}

uint64_t rule_cache_least_frame_size(struct rule_cache *cache, struct module_address return_address,
				     struct module_address callee)
{
	const struct code_region *stretch = stretch_at(cache, return_address, callee);
	return stretch && stretch->least_frame_size > 0 ? stretch->least_frame_size : 0;
}

bool rule_cache_follows_call(struct rule_cache *cache, struct module_address return_address)
{
	const struct reach *reach = reach_of(cache, return_address);
	return reach->is_open || reach->stretches.count;
}

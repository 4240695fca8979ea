// Caches what walks need to know of each address in a module: its rule, its CFI row, and what its code does.
// It is keyed by module, so all profiled processes share it. A table that grows too large is emptied.
#pragma once

#include "common/base/table.h"
#include "common/process/mapping_cache.h"
#include "common/process/spaces.h"
#include "unwind/worker/code.h"

enum { RECENT_RULE_BITS = 12, RULES_BY_SP = 1024 };

// The return address last met at some stack address, with its rule.
struct rule_by_sp {
	uint64_t pc, space_version;
	struct rule rule;
};

// All zeros is an empty one.
struct rule_cache {
	ARRAY(struct unwind_module *) images; // By module number; NULL for one that was not added.
	struct table rules, rows, ways_out[JUMP_READING_COUNT], reaches; // By module_address_key.
	size_t reach_bytes;
	struct mapping_cache mappings;
	// In front of `rules`, and small enough to stay in the processor's cache. Keys are complemented.
	struct table_entry recent_rules[1 << RECENT_RULE_BITS];
	struct rule_by_sp rules_by_sp[RULES_BY_SP];
};

// An address in a module.
struct module_address {
	uint32_t module;
	bool is_return;
	uint64_t file_offset;
};

void rule_cache_deinit(struct rule_cache *cache);

// Takes over a module that no walk has met.
void rule_cache_add(struct rule_cache *cache, struct unwind_module *image);

// Returns NULL for a module that was not added. A worker asks its head for such a one first.
struct unwind_module *rule_cache_module(const struct rule_cache *cache, uint32_t number);

static inline struct module_address place_in(const struct mapping *mapping, uint64_t pc, bool is_return)
{
	return (struct module_address){ mapping->module, is_return,
					pc - mapping->start + mapping->file_offset };
}

enum { MODULE_OFFSET_BITS = 39 };

// Distinct for all addresses that have a file behind them.
static inline uint64_t module_address_key(struct module_address where)
{
	uint64_t offset = MIN(where.file_offset, (UINT64_C(1) << MODULE_OFFSET_BITS) - 1);
	return ((uint64_t)where.module << MODULE_OFFSET_BITS | offset) << 1 | where.is_return;
}

// Returns the module, loaded, and the address in its file; or NULL. Until rule_cache_leave, a crash is put
// down to this module.
struct unwind_module *rule_cache_enter(struct rule_cache *cache, struct module_address where,
				       uint64_t *address);
void rule_cache_leave(void);

static inline struct rule rule_in(const struct table_entry *entry)
{
	struct rule rule;
	memcpy(&rule, &entry->number, sizeof(rule));
	return rule;
}

struct rule rule_cache_find_rule(struct rule_cache *cache, struct module_address where);

static inline struct rule rule_cache_rule(struct rule_cache *cache, struct module_address where)
{
	uint64_t key = ~module_address_key(where);
	struct table_entry *recent =
		&cache->recent_rules[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_RULE_BITS)];
	if (recent->key != key) {
		struct rule rule = rule_cache_find_rule(cache, where);
		recent->key = key;
		memcpy(&recent->number, &rule, sizeof(rule));
	}
	return rule_in(recent);
}

// Takes a step by the general path.
enum step_result rule_cache_step_by_row(struct rule_cache *cache, struct module_address where,
					const struct dump *dump, struct register_state *frame);

// See code_find_way_out.
struct rule rule_cache_way_out(struct rule_cache *cache, struct module_address where,
			       enum jump_reading reading);

// Whether the call before a return address can lead to a callee without another call.
enum call_link {
	LINK_NONE,
	LINK_POSSIBLE, // By an indirect call or jump, or by code that we cannot read.
	LINK_DIRECT,
};

enum call_link rule_cache_link(struct rule_cache *cache, struct module_address return_address,
			       struct module_address callee);
bool rule_cache_follows_call(struct rule_cache *cache, struct module_address return_address);

// The bytes that the code on the way from a direct call to the callee has put on the stack, at least.
uint64_t rule_cache_least_frame_size(struct rule_cache *cache, struct module_address return_address,
				     struct module_address callee);

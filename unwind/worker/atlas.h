// Says what is known of a place in a module: its rule, its row, what its code does. All processes share
// what it has learnt, and it forgets wholesale when there is too much.
#pragma once

#include "common/base/table.h"
#include "common/process/spaces.h"
#include "unwind/worker/code.h"

enum { RECENT_RULE_BITS = 12, FOOTPRINTS = 1024 };

// The return address last met at some stack address, with its rule.
struct footprint {
	uint64_t pc, space_version;
	struct rule rule;
};

// All zeros is an empty one.
struct atlas {
	ARRAY(struct image *) images; // By module number; NULL for one that was not added.
	struct table rules, rows, ways_out[JUMP_READING_COUNT], reaches; // By place_key.
	size_t reach_bytes;
	// In front of `rules`, and small enough to stay in the processor's cache. Keys are complemented.
	struct table_entry recent_rules[1 << RECENT_RULE_BITS];
	struct footprint footprints[FOOTPRINTS];
};

// An address in a module.
struct place {
	uint32_t module;
	bool is_return;
	uint64_t file_offset;
};

void atlas_deinit(struct atlas *atlas);

// Takes over the image.
void atlas_add(struct atlas *atlas, struct image *image);

static inline struct place place_in(const struct mapping *mapping, uint64_t pc, bool is_return)
{
	return (struct place){ mapping->module, is_return, pc - mapping->start + mapping->file_offset };
}

enum { PLACE_OFFSET_BITS = 39 };

// Distinct for all places that have a file behind them.
static inline uint64_t place_key(struct place place)
{
	uint64_t offset = MIN(place.file_offset, (UINT64_C(1) << PLACE_OFFSET_BITS) - 1);
	return ((uint64_t)place.module << PLACE_OFFSET_BITS | offset) << 1 | place.is_return;
}

// Returns the loaded image and the place's address in it, or NULL. Until atlas_leave, a crash is put down
// to this module.
struct image *atlas_enter(struct atlas *atlas, struct place place, uint64_t *address);
void atlas_leave(void);

static inline struct rule rule_in(const struct table_entry *entry)
{
	struct rule rule;
	memcpy(&rule, &entry->number, sizeof(rule));
	return rule;
}

struct rule atlas_find_rule(struct atlas *atlas, struct place place);

static inline struct rule atlas_rule(struct atlas *atlas, struct place place)
{
	uint64_t key = ~place_key(place);
	struct table_entry *recent =
		&atlas->recent_rules[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_RULE_BITS)];
	if (recent->key != key) {
		struct rule rule = atlas_find_rule(atlas, place);
		recent->key = key;
		memcpy(&recent->number, &rule, sizeof(rule));
	}
	return rule_in(recent);
}

// Takes a step by the general path.
enum step atlas_step_by_row(struct atlas *atlas, struct place place, const struct dump *dump,
			    struct frame *frame);

// See code_find_way_out.
struct rule atlas_way_out(struct atlas *atlas, struct place place, enum jump_reading reading);

// Whether the call before a return address can lead to a place without another call.
enum link {
	LINK_NONE,
	LINK_POSSIBLE, // By an indirect call or jump, or by code that we cannot read.
	LINK_DIRECT,
};

enum link atlas_link(struct atlas *atlas, struct place return_address, struct place callee);
bool atlas_follows_call(struct atlas *atlas, struct place return_address);

// The bytes that the code on the way from a direct call to the callee has put on the stack, at least.
uint64_t atlas_least_frame_size(struct atlas *atlas, struct place return_address, struct place callee);

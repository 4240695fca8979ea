#include "symbolize/head/stacks.h"

#include <stdio.h>

#include "common/base/units.h"
#include "common/process/mapping_cache.h"
#include "common/process/mappings.h"
#include "symbolize/jit_protocol.h"

enum { RECENT_STACKS = 128, MOST_RANGES = 65536, RECENT_ADDRESS_BITS = 13 };

// A module is split among one more worker for each so many bytes of code. Splitting a small one would
// cost more in loading it twice than it saves.
#define STRIPE_BYTES (256 * KIB)
enum { MAX_WORKERS_PER_MODULE = 8 };

struct path_step {
	struct frame frame;
	uint32_t location, mapping; // 0 until they are known.
	uint32_t node;
};

// What a frame's node depends on, besides the frames from the root down to it.
struct epoch {
	uint64_t catalog_generation, space_version, kernel_version, interpreted_version;
};

// The last stack of some thread, outermost first. The next one usually begins the same way.
struct recent_stack {
	struct epoch epoch;
	ARRAY(struct path_step) steps;
};

// A range of addresses in one module, with its rows.
struct mapped_range {
	struct mapping mapping;
	uint64_t file_offset; // Of its start. In the kernel, and outside any mapping, that is the address.
	enum frame_kind kind;
	const struct module *module;      // NULL in one that is unused.
	uint32_t module_row, mapping_row; // Not for JIT memory, whose rows depend on the code in it.
};

// The rows of an address in a file or in the kernel's image. Most frames are a few thousand calls, over and
// over.
struct recent_address {
	uint64_t address;
	uint64_t space; // See space_of.
	uint32_t location, mapping;
};

struct stack_interner {
	struct catalog *catalog;
	struct address_sources sources;
	struct recent_stack recent_stacks[RECENT_STACKS];
	struct mapping_cache mappings;
	ARRAY(struct mapped_range) ranges; // See range_slot.
	struct recent_address recent_addresses[1 << RECENT_ADDRESS_BITS];
	uint64_t address_generation; // The catalog's, to which those two belong.
	struct table first_shard;    // By attachment.
	uint32_t shard_count;
};

// One stack being interned.
struct chain_walk {
	struct stack_interner *stacks;
	const struct stack_query *query;
	struct lookups *lookups;
	struct space space;
	struct epoch epoch;
	const struct mapped_range *range; // The previous frame's.
	bool met_jit_code;
};

struct stack_interner *stacks_create(struct catalog *catalog, const struct address_sources *sources)
{
	struct stack_interner *stacks = xcalloc(1, sizeof(*stacks));
	stacks->catalog = catalog;
	stacks->sources = *sources;
	stacks->address_generation = catalog->generation;
	return stacks;
}

void stacks_destroy(struct stack_interner *stacks)
{
	for (size_t i = 0; i < RECENT_STACKS; i++)
		ARRAY_DEINIT(&stacks->recent_stacks[i].steps);
	mapping_cache_deinit(&stacks->mappings);
	ARRAY_DEINIT(&stacks->ranges);
	table_deinit(&stacks->first_shard);
	free(stacks);
}

// Rows for addresses that stand for themselves.
static uint32_t whole_range_row(struct catalog *catalog, uint32_t module_row, enum frame_kind kind)
{
	return catalog_mapping(catalog, (struct mapping_row){ 0, UINT64_MAX, 0, module_row,
							      (int32_t)context_of_frame_kind(kind) });
}

static void fill_range(struct chain_walk *walk, struct mapped_range *range, const struct mapping *mapping,
		       enum frame_kind kind)
{
	const struct address_sources *sources = &walk->stacks->sources;
	struct catalog *catalog = walk->stacks->catalog;
	*range = (struct mapped_range){ *mapping, mapping->file_offset, kind };
	range->module = kind == FRAME_KERNEL ? kernel_space_module(sources->kernel, mapping->module)
					     : module_table_at(sources->modules, mapping->module);
	if (range->module->kind == MODULE_JIT)
		return;
	range->module_row = catalog_module(catalog, range->module);
	if (range->module->kind == MODULE_KERNEL || range->module->kind == MODULE_UNKNOWN) {
		range->file_offset = mapping->start;
		range->mapping_row = whole_range_row(catalog, range->module_row, kind);
	} else {
		range->mapping_row = catalog_mapping(
			catalog,
			(struct mapping_row){ mapping->start, mapping->end, mapping->file_offset,
					      range->module_row, (int32_t)context_of_frame_kind(kind) });
	}
}

// A mapping keeps its number through forks and through changes to its neighbours, so a range is seldom filled
// twice. The first slots are for addresses in no mapping.
static size_t range_slot(const struct mapping *mapping, enum frame_kind kind)
{
	return mapping ? FRAME_UNKNOWN + 1 + mapping_number(mapping) % MOST_RANGES : kind;
}

static const struct mapping *mapping_of(struct chain_walk *walk, const struct frame *frame)
{
	if (frame->kind == FRAME_NATIVE)
		return mapping_cache_find(&walk->stacks->mappings, &walk->space, frame->address);
	const struct space kernel = kernel_space_view(walk->stacks->sources.kernel);
	return frame->kind == FRAME_KERNEL ? space_mapping_at(&kernel, frame->address) : NULL;
}

static const struct mapped_range *search_range(struct chain_walk *walk, const struct frame *frame)
{
	static const struct mapping nowhere;
	const struct mapping *found = mapping_of(walk, frame), *mapping = found ?: &nowhere;
	const size_t slot = range_slot(found, frame->kind);
	ARRAY_COVER(&walk->stacks->ranges, slot + 1);
	struct mapped_range *range = &walk->stacks->ranges.items[slot];
	if (!range->module || range->kind != frame->kind ||
	    memcmp(&range->mapping, mapping, sizeof(*mapping)) != 0)
		fill_range(walk, range, mapping, frame->kind);
	return range;
}

// Most frames lie in the same mapping as the one before.
static inline const struct mapped_range *find_range(struct chain_walk *walk, const struct frame *frame)
{
	const struct mapped_range *range = walk->range;
	if (!range || range->kind != frame->kind || frame->address < range->mapping.start ||
	    frame->address >= range->mapping.end)
		walk->range = search_range(walk, frame);
	return walk->range;
}

// Modules take the workers in turn, as each is first met.
static uint32_t shard_of(struct stack_interner *stacks, struct question question, uint64_t code_bytes)
{
	uint32_t spread = (uint32_t)MIN(1 + code_bytes / CODE_BYTES_PER_WORKER, MAX_WORKERS_PER_MODULE);
	struct table_entry *first = table_put(&stacks->first_shard, question.attachment);
	if (!first->number)
		first->number = ++stacks->shard_count;
	return (uint32_t)(first->number - 1 + question.file_offset / STRIPE_BYTES % spread);
}

static void look_up(struct chain_walk *walk, const struct mapped_range *range, uint64_t file_offset)
{
	const struct module *module = range->module;
	struct question question = { file_offset, module->number };
	if (module->kind == MODULE_KERNEL) {
		question.attachment = KERNEL_ATTACHMENT;
		kernel_space_settle(walk->stacks->sources.kernel);
		lookups_ask(walk->lookups, shard_of(walk->stacks, question, 0), question);
	} else if (module->kind == MODULE_UNKNOWN || module->state == MODULE_MISSING ||
		   module->state == MODULE_MISMATCHED) {
		struct resolved answer = answer_unnamed(file_offset, NULL); // The module's state says why.
		lookups_answer(walk->lookups, &answer);
	} else {
		uint64_t code_bytes = range->mapping.end - range->mapping.start;
		lookups_ask(walk->lookups, shard_of(walk->stacks, question, code_bytes), question);
	}
}

// Each piece of generated code has file offsets of its own, so that new code at an old address is a new
// location. Returns whether the location is new.
static bool locate_in_code(struct chain_walk *walk, const struct frame *frame, const struct module *module,
			   const struct code_entry *code, uint64_t first_offset, struct node_row *node)
{
	struct catalog *catalog = walk->stacks->catalog;
	const uint64_t file_offset = first_offset + code->position;
	const uint32_t module_row = catalog_module(catalog, module);
	bool is_new;
	node->mapping = catalog_mapping(
		catalog, (struct mapping_row){ code->start, code->start + code->size, file_offset, module_row,
					       (int32_t)context_of_frame_kind(frame->kind) });
	node->location =
		catalog_location(catalog, module_row, file_offset + (frame->address - code->start), &is_new);
	return is_new;
}

// Returns false if the kernel has generated no code at the frame's address.
static bool locate_in_kernel_code(struct chain_walk *walk, const struct frame *frame, struct node_row *node)
{
	const struct kernel_code code = kernel_space_code(walk->stacks->sources.kernel, frame->address);
	if (code.entry && locate_in_code(walk, frame, code.module, code.entry, FIRST_GENERATED_OFFSET, node))
		lookups_answer(walk->lookups,
			       &(struct resolved){ frame->address, frame->address - code.entry->start,
						   &(struct resolved_line){ code.name, code.name }, 1 });
	return code.entry;
}

static void ask_for_code(struct chain_walk *walk, uint64_t address, const struct jit_match *match)
{
	const struct question question = { address, match->log->module.number, QUESTION_CODE };
	struct code_question code = { match->code->start, match->code->record, match->code->lines };
	snprintf(code.problem, sizeof(code.problem), "%s", match->problem ?: "");
	lookups_ask_with(walk->lookups, question.attachment, question, &code, sizeof(code));
}

static void locate_in_jit_memory(struct chain_walk *walk, const struct frame *frame,
				 const struct module *module, struct node_row *node)
{
	static const struct module jit = { .kind = MODULE_JIT, .path = "[jit]" };
	const struct module *unlogged = strcmp(module->path, UPROBES_PATH) ? &jit : module;
	walk->met_jit_code = true;
	const struct jit_match match = unlogged == &jit
					       ? jit_find(walk->stacks->sources.jit, walk->query->pid,
							  frame->address, walk->query->time)
					       : (struct jit_match){ 0 };
	if (match.code) {
		if (locate_in_code(walk, frame, &match.log->module, match.code, match.log->first_offset,
				   node))
			ask_for_code(walk, frame->address, &match);
		return;
	}
	struct catalog *catalog = walk->stacks->catalog;
	uint32_t module_row = catalog_module(catalog, match.log ? &match.log->module : unlogged);
	bool is_new;
	node->mapping = whole_range_row(catalog, module_row, frame->kind);
	node->location = catalog_location(catalog, module_row, frame->address, &is_new);
	if (is_new) {
		struct resolved answer = answer_unnamed(frame->address, match.problem);
		lookups_answer(walk->lookups, &answer);
	}
}

static uint64_t offset_in(const struct mapped_range *range, uint64_t address)
{
	return address - range->mapping.start + range->file_offset;
}

// Gives each state of each address space a number of its own. Processes count up, and the kernel down.
static uint64_t space_of(const struct chain_walk *walk, const struct frame *frame)
{
	return frame->kind == FRAME_NATIVE   ? walk->epoch.space_version
	       : frame->kind == FRAME_KERNEL ? UINT64_MAX - FRAME_UNKNOWN - 1 - walk->epoch.kernel_version
					     : UINT64_MAX - frame->kind;
}

static struct recent_address *recent_address_of(struct stack_interner *stacks, uint64_t address)
{
	return &stacks->recent_addresses[hash_u64(address) >> (64 - RECENT_ADDRESS_BITS)];
}

// Returns a node that has only the frame's location and mapping.
static struct node_row locate(struct chain_walk *walk, const struct frame *frame)
{
	struct node_row node = { 0 };
	if (frame->kind == FRAME_INTERPRETED) {
		interpreted_codes_locate(walk->stacks->sources.interpreted, frame->address,
					 walk->stacks->catalog, walk->lookups, &node);
		return node;
	}
	if (frame->kind == FRAME_KERNEL && locate_in_kernel_code(walk, frame, &node))
		return node;
	const struct mapped_range *range = find_range(walk, frame);
	if (range->module->kind == MODULE_JIT) {
		locate_in_jit_memory(walk, frame, range->module, &node);
		return node;
	}
	const uint64_t file_offset = offset_in(range, frame->address);
	bool is_new;
	const uint32_t location =
		catalog_location(walk->stacks->catalog, range->module_row, file_offset, &is_new);
	if (is_new)
		look_up(walk, range, file_offset);
	*recent_address_of(walk->stacks, frame->address) =
		(struct recent_address){ frame->address, space_of(walk, frame), location,
					 range->mapping_row };
	return (struct node_row){ .location = location, .mapping = range->mapping_row };
}

static size_t count_shared_steps(const struct recent_stack *recent, const struct stack_query *query,
				 const struct epoch *epoch)
{
	if (memcmp(&recent->epoch, epoch, sizeof(*epoch)) != 0)
		return 0;
	size_t shared = 0, most = MIN(recent->steps.count, query->depth);
	while (shared < most && !memcmp(&recent->steps.items[shared].frame,
					&query->frames[query->depth - 1 - shared], sizeof(struct frame)))
		shared++;
	return shared;
}

// An address that is not recent will cost a cache miss. Starting on them all first lets those of a stack
// overlap.
static void begin_steps(struct chain_walk *walk, struct path_step *steps, size_t shared)
{
	struct stack_interner *stacks = walk->stacks;
	if (stacks->address_generation != stacks->catalog->generation) {
		stacks->ranges.count = 0;
		memset(stacks->recent_addresses, 0, sizeof(stacks->recent_addresses));
		stacks->address_generation = stacks->catalog->generation;
	}
	const struct frame *frame = walk->query->frames + (walk->query->depth - shared);
	for (struct path_step *step = steps + shared, *end = steps + walk->query->depth; step < end; step++) {
		frame--;
		const struct recent_address *recent = recent_address_of(stacks, frame->address);
		*step = (struct path_step){ *frame, recent->location, recent->mapping };
		if (recent->address == frame->address && recent->space == space_of(walk, frame) &&
		    recent->location)
			continue;
		step->location = 0;
		const struct mapped_range *range = find_range(walk, frame);
		catalog_prefetch(stacks->catalog, range->module_row, offset_in(range, frame->address));
	}
}

uint32_t stacks_intern(struct stack_interner *stacks, const struct stack_query *query,
		       struct lookups *lookups)
{
	struct chain_walk walk = { stacks, query, lookups, spaces_find(stacks->sources.spaces, query->pid) };
	walk.epoch = (struct epoch){ stacks->catalog->generation, walk.space.version,
				     kernel_space_version(stacks->sources.kernel),
				     stacks->sources.interpreted->redefinitions };
	struct recent_stack *recent = &stacks->recent_stacks[query->tid % RECENT_STACKS];
	size_t depth = query->depth, shared = count_shared_steps(recent, query, &walk.epoch);
	recent->epoch = walk.epoch;
	recent->steps.count = shared;
	struct path_step *steps = ARRAY_RESERVE(&recent->steps, depth);
	begin_steps(&walk, steps, shared);

	uint32_t leaf = shared ? steps[shared - 1].node : 0;
	for (struct path_step *step = steps + shared; step < steps + depth; step++) {
		if (!step->location) {
			const struct node_row located = locate(&walk, &step->frame);
			step->location = located.location;
			step->mapping = located.mapping;
		}
		leaf = step->node =
			catalog_node(stacks->catalog, (struct node_row){ leaf, step->location, step->mapping,
									 step->frame.is_return_address });
		recent->steps.count += !walk.met_jit_code; // Such code can change while the mappings do not.
	}
	return leaf;
}

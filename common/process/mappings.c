// The tree is a treap: ordered by address, and balanced by giving each node a random priority that its
// children's do not exceed. Functions that take or return a tree take or return one reference to its root.
#include "common/process/mappings.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base/error.h"
#include "common/base/table.h"
#include "common/base/units.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/run_stats.h"

// The kernel never reports an unmapping, so a JIT that scatters its code would add mappings for ever.
// In a set this large, neighbouring ranges of anonymous code are joined across the gap between them.
enum { CROWDED_COUNT = 4096 };

enum { MAX_NODES = 8 << 20, NODES_AT_FIRST = 1024 };

struct mappings {
	size_t references;
	struct space space;
};

static struct {
	struct mapping_memory memory;
	size_t used, capacity;      // In nodes.
	struct mapping_node *spare; // A list, by way of the lower child.
	uint64_t random;
} pool;

const struct mapping_memory *mapping_memory(void)
{
	return &pool.memory;
}

uint32_t mapping_number(const struct mapping *mapping)
{
	return (uint32_t)((const struct mapping_node *)mapping - pool.memory.nodes);
}

// The nodes cannot move, so the address space for all of them is taken at the start. `ulimit -v` counts it.
static size_t node_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY };
	getrlimit(RLIMIT_AS, &limit);
	return MIN(MAX_NODES, limit.rlim_cur / 16 / sizeof(struct mapping_node));
}

static bool grow_pool(struct error *err)
{
	struct mapping_memory *memory = &pool.memory;
	if (!memory->nodes) {
		memory->size = node_limit() * sizeof(struct mapping_node);
		pool.random = clock_ns(CLOCK_MONOTONIC); // So that no input can make the tree deep.
		if ((memory->fd = shared_memory_create("unspool-mappings", 0, err)) < 0 ||
		    !(memory->nodes = shared_memory_map(memory->fd, 0, memory->size, true, err)))
			return false;
	}
	size_t added = MAX(pool.capacity / 4, NODES_AT_FIRST);
	if ((pool.capacity + added) * sizeof(struct mapping_node) > memory->size)
		return fail(err, "the processes have more than the limit of about %zu distinct mappings%s",
			    node_limit(), node_limit() < MAX_NODES ? "; raise ulimit -v" : "");
	pool.capacity += added;
	run_stats_add_shared_bytes((int64_t)(added * sizeof(struct mapping_node)));
	return ftruncate(memory->fd, (off_t)(pool.capacity * sizeof(struct mapping_node))) == 0 ||
	       fail(err, "cannot grow the shared memory for mappings: %s", strerror(errno));
}

static struct mapping_node *child_of(struct mapping_node *node, enum child_side side)
{
	return (struct mapping_node *)mapping_node_child(node, side);
}

static struct mapping_node *with_child(struct mapping_node *node, enum child_side side,
				       const struct mapping_node *child)
{
	node->children[side] = child ? (int32_t)(child - node) : 0;
	return node;
}

// Like running out of memory, failure ends the process.
static struct mapping_node *new_node(struct mapping mapping, uint32_t priority)
{
	struct error err;
	struct mapping_node *node = pool.spare;
	if (node)
		pool.spare = child_of(node, SIDE_LOWER);
	else if (pool.used < pool.capacity || grow_pool(&err))
		node = &pool.memory.nodes[pool.used++];
	else
		_exit(error_report(&err));
	*node = (struct mapping_node){ mapping, .references = 1, .priority = priority };
	return node;
}

static struct mapping_node *hold_tree(const struct mapping_node *root)
{
	struct mapping_node *held = (struct mapping_node *)root;
	if (held)
		held->references++;
	return held;
}

static void release_tree(const struct mapping_node *root)
{
	struct mapping_node *node = (struct mapping_node *)root;
	if (!node || --node->references)
		return;
	release_tree(child_of(node, SIDE_LOWER));
	release_tree(child_of(node, SIDE_HIGHER));
	pool.spare = with_child(node, SIDE_LOWER, pool.spare);
}

// Returns a root that nobody else refers to, and that may therefore be changed.
static struct mapping_node *unshare_root(struct mapping_node *root)
{
	if (root->references == 1)
		return root;
	root->references--;
	struct mapping_node *copy = new_node(root->mapping, root->priority);
	with_child(copy, SIDE_LOWER, hold_tree(child_of(root, SIDE_LOWER)));
	return with_child(copy, SIDE_HIGHER, hold_tree(child_of(root, SIDE_HIGHER)));
}

// Divides a tree into the mappings that start below the address, and the others.
static void split(struct mapping_node *root, uint64_t address, struct mapping_node *parts[2])
{
	if (!root) {
		parts[SIDE_LOWER] = parts[SIDE_HIGHER] = NULL;
		return;
	}
	root = unshare_root(root);
	enum child_side own = root->mapping.start < address ? SIDE_LOWER : SIDE_HIGHER;
	split(child_of(root, !own), address, parts);
	parts[own] = with_child(root, !own, parts[own]);
}

static struct mapping_node *join(struct mapping_node *lower, struct mapping_node *higher)
{
	if (!lower || !higher)
		return lower ?: higher;
	if (lower->priority > higher->priority) {
		lower = unshare_root(lower);
		return with_child(lower, SIDE_HIGHER, join(child_of(lower, SIDE_HIGHER), higher));
	}
	higher = unshare_root(higher);
	return with_child(higher, SIDE_LOWER, join(lower, child_of(higher, SIDE_LOWER)));
}

void space_hold(const struct space *space)
{
	hold_tree(space->root);
}

void space_release(const struct space *space)
{
	release_tree(space->root);
}

struct mappings *mappings_share(struct mappings *set)
{
	if (set)
		set->references++;
	return set;
}

void mappings_release(struct mappings *set)
{
	if (!set || --set->references)
		return;
	space_release(&set->space);
	free(set);
}

struct space mappings_view(const struct mappings *set)
{
	return set && set->space.count ? set->space : (struct space){ 0 };
}

static struct mappings *unshare_set(struct mappings *set)
{
	if (set && set->references == 1)
		return set;
	const struct mappings copy = { 1, mappings_view(set) };
	space_hold(&copy.space);
	mappings_release(set);
	return xmemdup(&copy, sizeof(copy));
}

// Puts the pieces, which are in order, in place of the mappings that start in their range.
static void replace_range(struct space *space, uint64_t start, uint64_t end, const struct mapping *pieces,
			  size_t count)
{
	for (const struct mapping *old = space_mapping_from(space, start); old && old->start < end;
	     old = space_mapping_from(space, old->end))
		space->count--;
	struct mapping_node *outer[2], *inner[2];
	split((struct mapping_node *)space->root, start, outer);
	split(outer[SIDE_HIGHER], end, inner);
	release_tree(inner[SIDE_LOWER]);
	for (size_t i = 0; i < count; i++) {
		struct mapping_node *node = new_node(pieces[i], 0);
		node->priority = (uint32_t)hash_u64(++pool.random);
		outer[SIDE_LOWER] = join(outer[SIDE_LOWER], node);
	}
	space->root = join(outer[SIDE_LOWER], inner[SIDE_HIGHER]);
	space->count += count;
}

// Whether an address would stand for the same byte of the same module in either.
static bool are_aligned(const struct mapping *a, const struct mapping *b)
{
	return a->module == b->module && a->start - a->file_offset == b->start - b->file_offset;
}

static bool should_join(const struct mapping *neighbour, const struct mapping *added, size_t count)
{
	if (!neighbour || added->file_offset != added->start || !are_aligned(neighbour, added))
		return false;
	return (neighbour->end >= added->start && added->end >= neighbour->start) || count >= CROWDED_COUNT;
}

// Widens anonymous code over its neighbours.
static void join_neighbours(const struct space *space, struct mapping *added)
{
	const struct mapping *below = space_mapping_before(space, added->start);
	if (should_join(below, added, space->count))
		added->start = added->file_offset = below->start;
	const struct mapping *above = space_mapping_from(space, added->end);
	if (should_join(above, added, space->count))
		added->end = above->end;
}

void mappings_place(struct mappings **set, struct mapping added, uint64_t new_version)
{
	const struct space space = mappings_view(*set);
	const struct mapping *first = space_mapping_from(&space, added.start);
	if (!added.module && (!first || first->start >= added.end))
		return;
	if (first && are_aligned(first, &added) && first->start <= added.start && first->end >= added.end)
		return; // A change of protection announces the same code again.
	join_neighbours(&space, &added);

	struct mapping pieces[3];
	size_t count = 0;
	uint64_t start = added.start;
	const struct mapping *cut_below = space_mapping_at(&space, added.start);
	const struct mapping *cut_above = space_mapping_at(&space, added.end - 1);
	if (cut_below && cut_below->start < added.start) {
		start = cut_below->start;
		pieces[count] = *cut_below;
		pieces[count++].end = added.start;
	}
	if (added.module)
		pieces[count++] = added;
	if (cut_above && cut_above->end > added.end) {
		pieces[count] = *cut_above;
		pieces[count].file_offset += added.end - cut_above->start;
		pieces[count++].start = added.end;
	}
	*set = unshare_set(*set);
	replace_range(&(*set)->space, start, added.end, pieces, count);
	(*set)->space.version = new_version;
}

#include "common/process/mappings.h"

// The kernel never reports an unmapping, so a JIT that scatters its code would add mappings for ever.
// In a set this large, neighbouring ranges of anonymous code are joined across the gap between them.
enum { CROWDED_COUNT = 4096 };

// There is room at both ends, since addresses are handed out downward as often as upward.
struct mappings {
	size_t references;
	uint64_t version;
	size_t first, count, capacity;
	struct mapping slots[];
};

struct mappings *mappings_share(struct mappings *set)
{
	if (set)
		set->references++;
	return set;
}

void mappings_release(struct mappings *set)
{
	if (set && !--set->references)
		free(set);
}

struct space mappings_view(const struct mappings *set)
{
	if (!set || !set->count)
		return (struct space){ 0 };
	return (struct space){ set->slots + set->first, set->count, set->version };
}

// Makes the set the caller's alone, with room for two more mappings at either end.
static struct mappings *make_writable(struct mappings *set)
{
	if (set && set->references == 1 && set->first >= 2 && set->first + set->count + 2 <= set->capacity)
		return set;
	struct space old = mappings_view(set);
	size_t margin = old.count / 2 + 4, capacity = old.count + 2 * margin;
	struct mappings *copy = xcalloc(1, sizeof(*copy) + capacity * sizeof(struct mapping));
	*copy = (struct mappings){
		.references = 1, .first = margin, .count = old.count, .capacity = capacity
	};
	if (old.count)
		memcpy(copy->slots + margin, old.mappings, old.count * sizeof(struct mapping));
	mappings_release(set);
	return copy;
}

// Replaces the mappings from `low` up to `high` with `pieces`, moving whichever side is shorter.
static void replace_run(struct mappings *set, size_t low, size_t high, const struct mapping *pieces,
			size_t count)
{
	struct mapping *items = set->slots + set->first;
	size_t after = set->count - high;
	if (low < after) {
		set->first = set->first + (high - low) - count;
		memmove(set->slots + set->first, items, low * sizeof(*items));
	} else {
		memmove(items + low + count, items + high, after * sizeof(*items));
	}
	memcpy(set->slots + set->first + low, pieces, count * sizeof(*items));
	set->count = low + count + after;
}

// Whether an address would stand for the same byte of the same module in either.
static bool are_aligned(const struct mapping *a, const struct mapping *b)
{
	return a->module == b->module && a->start - a->file_offset == b->start - b->file_offset;
}

static bool should_join(const struct mapping *neighbour, const struct mapping *added, size_t count)
{
	bool touch = neighbour->end >= added->start && added->end >= neighbour->start;
	return added->file_offset == added->start && are_aligned(neighbour, added) &&
	       (touch || count >= CROWDED_COUNT);
}

// Widens anonymous code over its neighbours, and the range of mappings that it replaces with it.
static void join_neighbours(const struct space *space, struct mapping *added, size_t *low, size_t *high)
{
	const struct mapping *items = space->mappings;
	size_t below = *low < *high && items[*low].start < added->start ? *low + 1 : *low;
	size_t above = *low < *high && items[*high - 1].end > added->end ? *high - 1 : *high;
	if (below > 0 && should_join(&items[below - 1], added, space->count)) {
		*low = below - 1;
		added->start = added->file_offset = items[*low].start;
	}
	if (above < space->count && should_join(&items[above], added, space->count)) {
		*high = above + 1;
		added->end = items[above].end;
	}
}

void mappings_place(struct mappings **set, struct mapping added, uint64_t new_version)
{
	struct space space = mappings_view(*set);
	const struct mapping *items = space.mappings;
	size_t low = space_first_ending_after(&space, added.start), high = low;
	while (high < space.count && items[high].start < added.end)
		high++;
	if (!added.module && low == high)
		return;
	if (high == low + 1 && are_aligned(&items[low], &added) && items[low].start <= added.start &&
	    items[low].end >= added.end)
		return; // A change of protection announces the same code again.
	join_neighbours(&space, &added, &low, &high);

	struct mapping pieces[3];
	size_t count = 0;
	if (low < high && items[low].start < added.start) {
		pieces[count] = items[low];
		pieces[count++].end = added.start;
	}
	if (added.module)
		pieces[count++] = added;
	if (low < high && items[high - 1].end > added.end) {
		pieces[count] = items[high - 1];
		pieces[count].file_offset += added.end - pieces[count].start;
		pieces[count++].start = added.end;
	}
	*set = make_writable(*set);
	replace_run(*set, low, high, pieces, count);
	(*set)->version = new_version;
}

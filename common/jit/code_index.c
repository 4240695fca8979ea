// Code of up to 2^n bytes is in size class n, and is filed in the bucket of 2^n addresses that holds its
// start. So only two buckets of each class can cover an address, and each has few distinct ranges.
#include "common/jit/code_index.h"

#include "common/base/units.h"

#define MAX_CODE_BYTES (4 * GIB)

enum {
	LEAST_SIZE_CLASS = 8,
	MAX_RANGES_IN_BUCKET = 1024, // Bounds the work that a log of many overlapping ranges can cause.
};

// All the entries of one writer for exactly these addresses.
struct code_range {
	uint64_t start, size;
	uint32_t writer;
	ARRAY(uint32_t) entries; // Their numbers, oldest first.
};

struct code_bucket {
	size_t count;
	struct code_range ranges[];
};

void code_index_deinit(struct code_index *index)
{
	TABLE_EACH (slot, &index->buckets) {
		struct code_bucket *bucket = slot->pointer;
		for (size_t i = 0; i < bucket->count; i++)
			ARRAY_DEINIT(&bucket->ranges[i].entries);
		free(bucket);
	}
	table_deinit(&index->buckets);
	ARRAY_DEINIT(&index->entries);
	*index = (struct code_index){ 0 };
}

void code_index_clear(struct code_index *index)
{
	const uint64_t next_position = index->next_position;
	code_index_deinit(index);
	index->next_position = next_position;
}

static uint64_t bucket_key(unsigned size_class, uint64_t address)
{
	return address >> size_class << LEAST_SIZE_CLASS | size_class;
}

static uint32_t newest_of(const struct code_range *range)
{
	return range->entries.items[range->entries.count - 1];
}

// A full bucket gives up the range that was loaded longest ago.
static struct code_range *range_for(struct table_entry *slot, const struct code_entry *entry)
{
	struct code_bucket *bucket = slot->pointer;
	size_t count = bucket ? bucket->count : 0, place = 0;
	for (size_t i = 0; i < count; i++) {
		struct code_range *range = &bucket->ranges[i];
		if (range->start == entry->start && range->size == entry->size &&
		    range->writer == entry->writer)
			return range;
		if (newest_of(range) < newest_of(&bucket->ranges[place]))
			place = i;
	}
	if (count == MAX_RANGES_IN_BUCKET) {
		ARRAY_DEINIT(&bucket->ranges[place].entries);
	} else {
		place = count++;
		bucket = slot->pointer =
			xrealloc(bucket, 1, sizeof(*bucket) + count * sizeof(*bucket->ranges));
		bucket->count = count;
	}
	bucket->ranges[place] = (struct code_range){ entry->start, entry->size, entry->writer };
	return &bucket->ranges[place];
}

static void insert(struct code_index *index, struct code_entry entry)
{
	unsigned size_class = LEAST_SIZE_CLASS;
	while (entry.size > UINT64_C(1) << size_class)
		size_class++;
	index->size_classes |= UINT64_C(1) << size_class;
	struct code_range *range =
		range_for(table_put(&index->buckets, bucket_key(size_class, entry.start)), &entry);
	ARRAY_PUSH(&range->entries, (uint32_t)index->entries.count);
	ARRAY_PUSH(&index->entries, entry);
}

static void add_move(struct code_index *index, const struct code_entry *move)
{
	const struct code_entry *found =
		code_index_find(index, move->moved_from, move->writer, move->time).entry;
	if (!found || found->start != move->moved_from)
		return;
	struct code_entry code = *found;
	code.time = move->time;
	code.change = CODE_REMOVED;
	code_index_add(index, code);
	code.change = CODE_LOADED;
	code.start = move->start;
	code_index_add(index, code);
}

void code_index_add(struct code_index *index, struct code_entry entry)
{
	if (index->entries.count)
		entry.time = MAX(entry.time, index->entries.items[index->entries.count - 1].time);
	if (entry.change == CODE_MOVED) {
		add_move(index, &entry);
	} else if (entry.start + entry.size > entry.start && entry.size <= MAX_CODE_BYTES) {
		entry.position = index->next_position;
		index->next_position += entry.size;
		insert(index, entry);
	}
}

static size_t count_made_by(const struct code_index *index, const struct code_range *range, uint64_t time)
{
	return PARTITION_POINT(i, range->entries.count,
			       index->entries.items[range->entries.items[i]].time <= time);
}

// As code_index_find, but it also finds removals.
static struct code_found find_newest(const struct code_index *index, uint64_t address, uint32_t writer,
				     uint64_t time)
{
	size_t covering = 0, newest = 0;
	for (uint64_t classes = index->size_classes; classes; classes &= classes - 1) {
		unsigned size_class = (unsigned)__builtin_ctzll(classes);
		for (uint64_t back = 0; back <= 1; back++) {
			const struct code_bucket *bucket = table_pointer(
				&index->buckets, bucket_key(size_class, address - (back << size_class)));
			for (size_t i = 0; bucket && i < bucket->count; i++) {
				const struct code_range *range = &bucket->ranges[i];
				if (address - range->start >= range->size || range->writer != writer)
					continue;
				size_t count = count_made_by(index, range, time);
				covering += count;
				if (count)
					newest = MAX(newest, range->entries.items[count - 1]);
			}
		}
	}
	return (struct code_found){ covering ? &index->entries.items[newest] : NULL, covering > 1 };
}

struct code_found code_index_find(const struct code_index *index, uint64_t address, uint32_t writer,
				  uint64_t time)
{
	// Before a compaction, an entry that is left may have lain under one that is gone.
	struct code_found found = find_newest(index, address, writer, MAX(time, index->compacted_at));
	if (found.entry && (found.entry->change != CODE_LOADED || found.entry->time > time))
		found.entry = NULL;
	return found;
}

void code_index_compact(struct code_index *index, uint64_t time)
{
	struct code_index kept = { .next_position = index->next_position, .compacted_at = time };
	// Code whose first instruction has been overwritten is dead.
	ARRAY_EACH (entry, &index->entries)
		if (entry->time > time ||
		    find_newest(index, entry->start, entry->writer, time).entry == entry)
			insert(&kept, *entry);
	code_index_deinit(index);
	*index = kept;
}

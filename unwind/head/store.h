// Keeps records from their arrival until they are written, where workers can map them. A record in a
// mapped file or in capture's queue stays where it is. One from a pipe or a decompressor is copied into
// shared memory, without the unused part of its stack dump.
#pragma once

#include "common/ipc/blocks.h"
#include "common/stream/reader.h"
#include "unwind/job.h"

enum { REGION_PRIVATE = UINT16_MAX };

struct kept_record {
	const uint8_t *bytes;
	uint32_t size;
	uint16_t region; // REGION_PRIVATE for a copy on the heap, which workers cannot see.
};

struct store {
	ARRAY(struct region) regions; // The reader's, then the one for copies.
	struct queue_reader *queue;   // If not NULL, it is the first region.
	struct blocks copies;
	uint32_t current_block, filled, blocks_in_use;
	size_t private_bytes;
};

bool store_init(struct store *store, const struct stream_reader *reader, size_t capacity, struct error *err);
void store_deinit(struct store *store);

// Whether any record can be kept now. The answer depends only on which records have not been dropped.
bool store_has_room(const struct store *store);

// `layout` is NULL unless the record is a sample.
struct kept_record store_keep(struct store *store, const struct record *record,
			      const struct sample_layout *layout);
void store_drop(struct store *store, const struct kept_record *record);

// Tells a worker where to find bytes of a sample that is kept.
struct job_bytes store_locate(const struct store *store, const uint8_t *bytes, size_t size);

// Whether the region is a file on disk, whose pages a worker should not keep mapped.
bool store_region_is_file(const struct store *store, size_t region);

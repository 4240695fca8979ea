#include "unwind/worker/serve.h"

#include <sys/mman.h>

#include "common/base/units.h"
#include "common/ipc/descriptors.h"
#include "common/pool/worker.h"
#include "unwind/job.h"
#include "unwind/worker/unwinder.h"

#define UNMAP_STEP_BYTES (16 * MIB)

struct mapped_region {
	const uint8_t *base;
	bool is_file;
	uint64_t unmapped_until;
};

struct server {
	struct unwinder *unwinder;
	size_t max_stack;
	ARRAY(struct mapped_region) regions; // By attachment, counted from MAPPINGS_ATTACHMENT.
	ARRAY(struct stack_range) ranges;    // Of the item in hand.
	uint64_t *stack_pointers;            // Likewise.
};

static void attach_region(struct server *server, const struct attachment *attachment)
{
	SCOPED_FD int fd = attachment->fd;
	struct region_description description;
	memcpy(&description, attachment->description, sizeof(description));
	struct error err;
	const uint8_t *base = shared_memory_map(fd, 0, description.size, false, &err);
	if (!base)
		_exit(error_report(&err));
	size_t index = attachment->number - MAPPINGS_ATTACHMENT;
	while (server->regions.count <= index)
		ARRAY_PUSH(&server->regions, { 0 });
	server->regions.items[index] = (struct mapped_region){ base, description.is_file };
}

static void attach(void *context, const struct attachment *attachment)
{
	struct server *server = context;
	if (attachment->number >= MAPPINGS_ATTACHMENT) {
		attach_region(server, attachment);
		return;
	}
	struct module module = module_from_description(attachment->description);
	// There is no simpler way to unwind through a module, so one crash is final.
	unwinder_add_module(server->unwinder, &module, attachment->fd,
			    attachment->crash_count && !attachment->blamed_for_size);
}

// A file is read from start to end, so pages well behind would only swell the page tables.
static void unmap_behind(struct mapped_region *region, uint64_t offset)
{
	uint64_t until = offset / UNMAP_STEP_BYTES * UNMAP_STEP_BYTES;
	if (!region->is_file || until <= region->unmapped_until)
		return;
	madvise((void *)(region->base + region->unmapped_until), until - region->unmapped_until,
		MADV_DONTNEED);
	region->unmapped_until = until;
}

static struct mapped_region *region_of(struct server *server, uint32_t attachment)
{
	size_t index = attachment - MAPPINGS_ATTACHMENT;
	if (index >= server->regions.count || !server->regions.items[index].base)
		worker_fetch_attachment(attachment);
	return &server->regions.items[index];
}

static const uint8_t *bytes_at(struct server *server, struct job_bytes place)
{
	return region_of(server, FIRST_REGION_ATTACHMENT + place.region)->base + place.offset;
}

static struct space space_of(struct server *server, const struct job_item *item)
{
	if (!item->mapping_count)
		return (struct space){ 0 };
	const struct mapping_node *nodes = (const void *)region_of(server, MAPPINGS_ATTACHMENT)->base;
	return (struct space){ nodes + item->space_root, item->mapping_count, item->space_version };
}

// The registers, and the innermost frames, which follow them. The walk fetches the rest as it goes.
static void prefetch_item(struct server *server, const struct job_item *item)
{
	enum { CACHE_LINE = 64, START_BYTES = 768 };
	const uint8_t *start = bytes_at(server, item->registers);
	for (size_t at = 0; at < START_BYTES; at += CACHE_LINE)
		prefetch(start + at);
}

static struct unwind_result walk_item(struct server *server, const struct job_item *item,
				      const struct job_range *ranges, const struct job_jitdumps *jitdumps,
				      uint64_t *addresses)
{
	server->ranges.count = 0;
	for (const struct job_range *range = ranges + item->first_range;
	     server->ranges.count < item->range_count; range++)
		ARRAY_PUSH(&server->ranges,
			   { range->address, bytes_at(server, range->bytes), range->bytes.size });
	const struct unwind_request request = {
		.arch = (enum arch)item->arch,
		.register_mask = item->register_mask,
		.registers = bytes_at(server, item->registers),
		.ranges = server->ranges.items,
		.range_count = item->range_count,
		.space = space_of(server, item),
		.stack_pointers = item->wants_stack_pointers ? server->stack_pointers : NULL,
		.jitdumps = item->jitdumps ? &jitdumps[item->jitdumps - 1] : NULL,
	};
	if (!item->range_count)
		return unwinder_find_leaf_caller(server->unwinder, &request, item->leaf_pc, addresses);
	return unwinder_walk(server->unwinder, &request, addresses, server->max_stack);
}

static void serve(void *context, const uint8_t *request, size_t size, struct buffer *reply)
{
	(void)size;
	struct server *server = context;
	const struct job_header *header = (const void *)request;
	const struct job_item *items = (const void *)(header + 1);
	const struct job_range *ranges = (const void *)(items + header->item_count);
	const struct job_jitdumps *jitdumps = (const void *)(ranges + header->range_count);
	unmap_behind(region_of(server, FIRST_REGION_ATTACHMENT + items->registers.region),
		     items->registers.offset);

	for (uint32_t i = 0; i < header->item_count; i++) {
		if (i + 1 < header->item_count)
			prefetch_item(server, &items[i + 1]);
		buffer_reserve(reply, sizeof(struct job_result) + server->max_stack * sizeof(uint64_t));
		struct job_result *result = (void *)buffer_extend(reply, sizeof(*result));
		struct unwind_result walked = { .end = END_WORKER_FAILED };
		if (worker_begin_item(i))
			walked = walk_item(server, &items[i], ranges, jitdumps, (uint64_t *)(result + 1));
		*result = (struct job_result){ (uint32_t)walked.depth, (uint16_t)walked.end,
					       walked.is_guessed };
		reply->size += walked.depth * sizeof(uint64_t);
		if (items[i].wants_stack_pointers)
			buffer_append(reply, server->stack_pointers, walked.depth * sizeof(uint64_t));
	}
}

int serve_unwind_jobs(const struct pool_options *options)
{
	struct server server = { unwinder_create(options), options->max_stack ?: DEFAULT_MAX_STACK };
	server.stack_pointers = xcalloc(server.max_stack, sizeof(uint64_t));
	int status = worker_run(&(struct worker_handlers){ attach, serve, &server });
	unwinder_destroy(server.unwinder);
	ARRAY_DEINIT(&server.regions);
	ARRAY_DEINIT(&server.ranges);
	free(server.stack_pointers);
	return status;
}

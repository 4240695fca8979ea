#include "unwind/head/batch.h"

#include "common/base/cursor.h"
#include "common/base/units.h"
#include "unwind/head/interpreted_frames.h"

// Enough to hide the cost of a hand-over, and little enough that workers finish close together.
enum { MAX_ITEMS = 256, MAX_ENTRIES = 1024 };
#define MAX_DUMP_BYTES (4 * MIB)

enum { PREFETCH_LEAD = 3 }; // In entries. Of a record, encoding reads only what follows the dump.

void batch_deinit(struct batch *batch)
{
	ARRAY_DEINIT(&batch->entries);
	arena_deinit(&batch->arena);
	ARRAY_DEINIT(&batch->items);
	ARRAY_DEINIT(&batch->ranges);
	ARRAY_DEINIT(&batch->jitdumps);
	ARRAY_DEINIT(&batch->spaces);
	job_deinit(&batch->job);
}

bool batch_is_full(const struct batch *batch)
{
	return batch->items.count >= MAX_ITEMS || batch->entries.count >= MAX_ENTRIES ||
	       batch->dump_bytes >= MAX_DUMP_BYTES;
}

size_t batch_bytes(const struct batch *batch)
{
	return batch->entries.count * sizeof(struct batch_entry) + batch->arena.capacity +
	       2 * batch->job.request.size;
}

static struct batch_entry *add_entry(struct batch *batch, struct kept_record record)
{
	struct batch_entry *entry =
		ARRAY_RESERVE(&batch->entries, batch->entries.count + 1) + batch->entries.count;
	batch->entries.count++;
	entry->record = record;
	entry->parts = NULL;
	entry->is_in_job = false;
	return entry;
}

struct batch_entry *batch_add_record(struct batch *batch, const struct recording *recording,
				     const struct kept_record *record)
{
	struct batch_entry *entry = add_entry(batch, *record);
	const struct record view = record_view(record->bytes, record->size);
	struct error cannot_fail;
	item_decode(recording, &view, &batch->arena, &entry->item, &cannot_fail);
	return entry;
}

void batch_add_own(struct batch *batch, const struct recording *recording, struct item item)
{
	item_keep(recording, &item, &batch->arena);
	add_entry(batch, (struct kept_record){ 0 })->item = item;
}

void batch_add_to_job(struct batch *batch, const struct store *store, struct batch_entry *entry,
		      enum arch arch, const struct space *space)
{
	const struct user_state *user = &entry->item.sample.user;
	const struct stack *stack = &entry->item.sample.stack;
	ARRAY_PUSH(&batch->items,
		   {
			   .register_mask = entry->item.sample.event->attr.sample_regs_user,
			   .registers = store_locate(store, user->registers.start, user->registers.size),
			   .space_version = space->version,
			   .space_root = space->root ? mapping_number(&space->root->mapping) : 0,
			   .mapping_count = (uint32_t)space->count,
			   .first_range = (uint32_t)batch->ranges.count,
			   .range_count = user->range_count,
			   .arch = arch,
			   .leaf_pc = user->range_count
					      ? 0
					      : stack->frames[stack_first_user_frame(stack)].address,
			   .wants_stack_pointers = user->interpreted.size != 0,
		   });
	if (!batch->spaces.count || batch->spaces.items[batch->spaces.count - 1].root != space->root) {
		space_hold(space);
		ARRAY_PUSH(&batch->spaces, *space);
	}
	for (const struct stack_range *range = user->ranges; range < user->ranges + user->range_count;
	     range++) {
		ARRAY_PUSH(&batch->ranges,
			   { range->address, store_locate(store, range->bytes, range->size) });
		batch->dump_bytes += range->size;
	}
	entry->is_in_job = true;
}

void batch_add_jitdumps(struct batch *batch, struct jitdump_views views, const struct jit_clocks *clocks,
			uint64_t time)
{
	struct job_jitdumps jitdumps = { time, *clocks, views.count };
	memcpy(jitdumps.views, views.items, views.count * sizeof(*views.items));
	ARRAY_PUSH(&batch->jitdumps, jitdumps);
	batch->items.items[batch->items.count - 1].jitdumps = (uint32_t)batch->jitdumps.count;
}

void batch_submit(struct batch *batch, struct pool *pool)
{
	struct job *job = &batch->job;
	job->done = !batch->items.count;
	if (job->done)
		return;
	const struct job_header header = { (uint32_t)batch->items.count, (uint32_t)batch->ranges.count };
	buffer_append(&job->request, &header, sizeof(header));
	buffer_append(&job->request, batch->items.items, batch->items.count * sizeof(struct job_item));
	buffer_append(&job->request, batch->ranges.items, batch->ranges.count * sizeof(struct job_range));
	buffer_append(&job->request, batch->jitdumps.items,
		      batch->jitdumps.count * sizeof(struct job_jitdumps));
	job->worker = ANY_WORKER;
	pool_submit(pool, job);
}

// The stack pointers are there only for a sample with interpreted frames.
struct walked_frames {
	struct chain addresses, stack_pointers;
};

// A worker has read untrusted files, so its reply is checked like any other input.
static struct walked_frames take_result(struct cursor *reply, struct sample *sample)
{
	struct stack *stack = &sample->stack;
	struct job_result result = { 0 };
	const uint8_t *bytes = cursor_take(reply, 1, sizeof(result));
	if (bytes)
		memcpy(&result, bytes, sizeof(result));
	const uint8_t *addresses = cursor_take(reply, result.depth, sizeof(uint64_t));
	size_t pointer_count = sample->user.interpreted.size ? result.depth : 0;
	const uint8_t *pointers = cursor_take(reply, pointer_count, sizeof(uint64_t));
	if (reply->overrun || result.end >= STACK_END_COUNT) {
		stack->end = END_WORKER_FAILED;
		return (struct walked_frames){ 0 };
	}
	// A copy whose outer part was shed ran out for that reason.
	if (stack->end != END_SHED || result.end != END_DUMP_EXHAUSTED)
		stack->end = result.end;
	stack->is_guessed = result.is_guessed;
	return (struct walked_frames){ { addresses, result.depth }, { pointers, pointer_count } };
}

// Keeps the frames that the kernel gave for its own code, and puts the unwound ones after them.
static void set_user_frames(struct sample *sample, struct walked_frames walked, struct arena *arena)
{
	struct stack *stack = &sample->stack;
	const struct chain user = walked.addresses;
	size_t most = stack->depth + user.depth + 1 + sample->user.interpreted.size / sizeof(uint64_t);
	struct frame *frames = arena_take(arena, most * sizeof(*frames));
	uint32_t depth = 0;
	for (; depth < stack->depth && !frame_kind_is_user(stack->frames[depth].kind); depth++)
		frames[depth] = stack->frames[depth];
	// Without a chain or a walk, the sample still tells its innermost frame.
	bool has_chain = sample->ip_kind == FRAME_NATIVE
				 ? user.depth
				 : sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	if (sample->ip && !has_chain && (sample->ip_kind == FRAME_NATIVE || sample->ip_kind == FRAME_KERNEL))
		frames[depth++] = (struct frame){ sample->ip, sample->ip_kind };
	depth += merge_interpreted_frames(user, walked.stack_pointers, sample->user.interpreted,
					  frames + depth);
	*stack = (struct stack){ frames, depth, .end = stack->end, .is_guessed = stack->is_guessed,
				 .is_unwound = true };
	sample->deferred_cookie = 0;
}

// Puts the caller that the kernel's walk has left out, if a worker found one, after the innermost user frame.
static void add_leaf_caller(struct item *item, struct cursor *reply, struct arena *arena)
{
	struct sample *sample = item_change_sample(item);
	struct stack *stack = &sample->stack;
	const struct chain found = take_result(reply, &(struct sample){ 0 }).addresses;
	// The register has served its purpose, and perf would take the caller from it a second time.
	if (sample->event->attr.sample_regs_user == ARM64_LINK_REGISTER_BIT)
		sample->user.registers.size = 0;
	if (!found.depth)
		return;
	uint32_t place = stack_first_user_frame(stack) + 1;
	arena_reset(arena);
	struct frame *frames = arena_take(arena, (stack->depth + 1) * sizeof(*frames));
	memcpy(frames, stack->frames, place * sizeof(*frames));
	frames[place] = (struct frame){ chain_at(found, 0) - 1, FRAME_NATIVE, .is_return_address = true };
	memcpy(frames + place + 1, stack->frames + place, (stack->depth - place) * sizeof(*frames));
	stack->frames = frames;
	stack->depth++;
}

void batch_write(struct batch *batch, struct unwind_output *output)
{
	struct cursor reply = cursor_over(batch->job.reply.bytes, batch->job.reply.size);
	SCOPED(arena_deinit) struct arena frames = { 0 };
	ARRAY_EACH (entry, &batch->entries) {
		if (batch->entries.items + batch->entries.count - entry > PREFETCH_LEAD &&
		    entry[PREFETCH_LEAD].is_in_job)
			prefetch(entry[PREFETCH_LEAD].item.sample.opaque.late_fields.start);
		if (entry->item.kind == ITEM_SAMPLE && event_has_dumps(entry->item.sample.event)) {
			struct sample *sample = item_change_sample(&entry->item);
			arena_reset(&frames);
			set_user_frames(sample,
					entry->is_in_job ? take_result(&reply, sample)
							 : (struct walked_frames){ 0 },
					&frames);
		} else if (entry->is_in_job) {
			add_leaf_caller(&entry->item, &reply, &frames);
		}
		output_write(output, &entry->item);
	}
}

void batch_clear(struct batch *batch, struct store *store)
{
	ARRAY_EACH (entry, &batch->entries) {
		store_drop(store, &entry->record);
		sample_parts_release(entry->parts, store);
	}
	ARRAY_EACH (space, &batch->spaces)
		space_release(space);
	arena_reset(&batch->arena);
	batch->entries.count = batch->items.count = batch->ranges.count = batch->jitdumps.count =
		batch->spaces.count = batch->dump_bytes = 0;
	job_reset(&batch->job);
}

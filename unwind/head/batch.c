#include "unwind/head/batch.h"

#include "common/base/cursor.h"
#include "common/base/units.h"

// Enough to hide the cost of a hand-over, and little enough that workers finish close together.
enum { MAX_ITEMS = 256, MAX_ENTRIES = 4096, MAX_MAPPINGS = 16384 };
#define MAX_DUMP_BYTES (4 * MIB)

enum { PREFETCH_LEAD = 3 }; // In records.

void batch_deinit(struct batch *batch)
{
	ARRAY_DEINIT(&batch->entries);
	ARRAY_DEINIT(&batch->items);
	ARRAY_DEINIT(&batch->mappings);
	table_deinit(&batch->first_mapping_by_version);
	job_deinit(&batch->job);
}

bool batch_is_full(const struct batch *batch)
{
	return batch->items.count >= MAX_ITEMS || batch->entries.count >= MAX_ENTRIES ||
	       batch->mappings.count >= MAX_MAPPINGS || batch->dump_bytes >= MAX_DUMP_BYTES;
}

void batch_add(struct batch *batch, struct batch_entry entry)
{
	ARRAY_PUSH(&batch->entries, entry);
}

static void attach(struct batch *batch, uint32_t attachment)
{
	size_t count = batch->job.attachments.count;
	if (!count || batch->job.attachments.items[count - 1] != attachment)
		ARRAY_PUSH(&batch->job.attachments, attachment);
}

// Returns where the batch's copy of these mappings starts.
static uint32_t copy_space(struct batch *batch, const struct space *space)
{
	const struct table_entry *known = table_find(&batch->first_mapping_by_version, space->version);
	if (known)
		return (uint32_t)known->number;
	uint32_t first = (uint32_t)batch->mappings.count;
	table_put(&batch->first_mapping_by_version, space->version)->number = first;
	for (size_t i = 0; i < space->count; i++) {
		ARRAY_PUSH(&batch->mappings, space->mappings[i]);
		attach(batch, space->mappings[i].module);
	}
	return first;
}

void batch_add_walk(struct batch *batch, const struct store *store, const struct kept_record *record,
		    const struct sample *sample, enum arch arch, const struct space *space)
{
	const struct job_item item = {
		.register_mask = sample->event->attr.sample_regs_user,
		.record_offset = (uint64_t)(record->bytes - store->regions.items[record->region].base),
		.space_version = space->version,
		.first_mapping = copy_space(batch, space),
		.mapping_count = (uint32_t)space->count,
		.registers_offset = (uint16_t)(sample->registers - record->bytes),
		.dump_offset = (uint16_t)(sample->dump - record->bytes),
		.dump_size = (uint16_t)sample->dump_size,
		.region = record->region,
		.arch = arch,
	};
	attach(batch, FIRST_REGION_ATTACHMENT + record->region);
	ARRAY_PUSH(&batch->items, item);
	batch->dump_bytes += sample->dump_size;
	batch_add(batch, (struct batch_entry){ *record, sample->time, TREAT_WALK });
}

void batch_submit(struct batch *batch, struct pool *pool)
{
	struct job *job = &batch->job;
	job->done = !batch->items.count;
	if (job->done)
		return;
	const struct job_header header = { batch->items.count };
	buffer_append(&job->request, &header, sizeof(header));
	buffer_append(&job->request, batch->items.items, batch->items.count * sizeof(struct job_item));
	buffer_append(&job->request, batch->mappings.items, batch->mappings.count * sizeof(struct mapping));
	job->worker = ANY_WORKER;
	pool_submit(pool, job);
}

struct user_stack {
	struct chain chain;
	enum stack_end end;
	bool is_guessed;
};

// A worker has read untrusted files, so its reply is checked like any other input.
static struct user_stack next_result(struct cursor *reply)
{
	struct job_result result = { 0 };
	const uint8_t *bytes = cursor_take(reply, 1, sizeof(result));
	if (bytes)
		memcpy(&result, bytes, sizeof(result));
	const uint8_t *addresses = cursor_take(reply, result.depth, sizeof(uint64_t));
	if (reply->overrun || result.end >= STACK_END_COUNT)
		return (struct user_stack){ .end = END_WORKER_FAILED };
	return (struct user_stack){ { addresses, result.depth }, result.end, result.is_guessed };
}

static void append_kernel_frames(const struct sample *sample, struct buffer *chain)
{
	size_t depth = 0;
	while (depth < sample->chain.depth && chain_at(sample->chain, depth) != PERF_CONTEXT_USER &&
	       chain_at(sample->chain, depth) != CONTEXT_USER_DEFERRED)
		depth++;
	buffer_append(chain, sample->chain.entries, depth * sizeof(uint64_t));
	if (!(sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) && sample->ip &&
	    (sample->record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
		buffer_append_u64(chain, PERF_CONTEXT_KERNEL);
		buffer_append_u64(chain, sample->ip);
	}
}

// The sample's new chain lives in `chain`.
static void set_user_stack(struct sample *sample, struct user_stack user, struct buffer *chain)
{
	// Without a walk, a sample taken in user mode still tells its innermost frame.
	if (!user.chain.depth && sample->ip &&
	    (sample->record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		user.chain = (struct chain){ (const uint8_t *)&sample->ip, 1 };
	chain->size = 0;
	append_kernel_frames(sample, chain);
	if (user.chain.depth)
		buffer_append_u64(chain, PERF_CONTEXT_USER);
	buffer_append(chain, user.chain.entries, user.chain.depth * sizeof(uint64_t));
	sample->chain = (struct chain){ chain->bytes, chain->size / sizeof(uint64_t) };
	sample->has_tail = true;
	sample->tail =
		(struct sample_tail){ .end = (uint8_t)user.end,
				      .flags = TAIL_USER_REDUCED | (user.is_guessed ? TAIL_GUESSED : 0) };
}

void batch_write(const struct batch *batch, const struct recording *input, struct unwind_output *output)
{
	struct cursor reply = cursor_over(batch->job.reply.bytes, batch->job.reply.size);
	SCOPED_BUFFER struct buffer chain = { 0 };
	SCOPED_BUFFER struct buffer encoded = { 0 };
	ARRAY_EACH (entry, &batch->entries) {
		if (batch->entries.items + batch->entries.count - entry > PREFETCH_LEAD)
			sample_prefetch(entry[PREFETCH_LEAD].record.bytes, entry[PREFETCH_LEAD].record.size);
		struct record record = record_view(entry->record.bytes, entry->record.size);
		struct sample sample;
		struct error unused;
		if (entry->treatment != TREAT_COPY && sample_parse(input, &record, &sample, &unused)) {
			if (entry->treatment == TREAT_WALK)
				set_user_stack(&sample, next_result(&reply), &chain);
			else if (entry->treatment == TREAT_NO_WALK)
				set_user_stack(&sample, (struct user_stack){ .end = entry->end }, &chain);
			encoded.size = 0;
			sample_encode(&sample,
				      output->recording.events.items[sample.event->index].attr.sample_type,
				      &encoded);
			record = record_view(encoded.bytes, encoded.size);
		}
		output_write(output, &record, entry->time);
	}
}

void batch_clear(struct batch *batch, struct store *store)
{
	ARRAY_EACH (entry, &batch->entries)
		store_drop(store, &entry->record);
	batch->entries.count = batch->items.count = batch->mappings.count = batch->dump_bytes = 0;
	table_deinit(&batch->first_mapping_by_version);
	job_reset(&batch->job);
}

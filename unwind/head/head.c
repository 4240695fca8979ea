#include "unwind/head/head.h"

#include "common/base/units.h"
#include "common/ipc/queue.h"
#include "common/perf/stack_part.h"
#include "unwind/head/summary.h"
#include "unwind/head/tracker.h"
#include "unwind/worker/unwinder.h"

// Each round wakes every later process with cold caches, so short ones are merged, by record time.
#define LEAST_ROUND_NS (250 * NS_PER_MS)

enum {
	STEPS_PER_TURN = 1024,
	// A file can wait, so only enough is read ahead to keep the workers busy. A producer may lose what
	// we do not take, so from one we take whatever the store and the batches can hold.
	BATCHES_PER_WORKER_FROM_A_FILE = 4,
	BATCHES_FROM_A_PRODUCER = 1024,
	QUEUED_BYTES_PER_BATCH_BYTE = 4,
	QUEUED_BYTES_PER_DESCRIPTOR = 256,
};

struct unwind_head {
	const struct head_options *options;
	struct stream_writer writer;
	struct stream_reader *reader;
	const struct recording *recording;
	struct store store;
	struct module_tracker tracker;
	struct order order;
	struct pool *pool;
	struct unwind_output output;

	struct batch *filling;
	struct batch *oldest, *newest; // Submitted and not yet written.
	struct batch *spare;
	size_t batches_out, max_batches_out;
	size_t bytes_out, max_bytes_out;
	size_t max_window;
	bool round_has_ended, input_has_ended;
	uint32_t arrivals_before_round;
	uint64_t time_of_last_marker;
	uint64_t late_told, skipped_told;
};

// What stopped a turn of the main loop.
enum need { NEED_NOTHING, NEED_INPUT, NEED_WORKERS };

static struct batch *filling_batch(struct unwind_head *head)
{
	if (!head->filling) {
		head->filling = head->spare ?: xcalloc(1, sizeof(*head->filling));
		head->spare = head->filling->next;
		head->filling->next = NULL;
	}
	return head->filling;
}

static void submit_batch(struct unwind_head *head)
{
	struct batch *batch = head->filling;
	if (!batch)
		return;
	head->filling = NULL;
	*(head->oldest ? &head->newest->next : &head->oldest) = batch;
	head->newest = batch;
	head->batches_out++;
	pool_note_time(head->pool, head->order.last_released);
	batch_submit(batch, head->pool);
	head->bytes_out += batch_bytes(batch);
}

static void recycle_oldest(struct unwind_head *head)
{
	struct batch *batch = head->oldest;
	head->oldest = batch->next;
	head->batches_out--;
	head->bytes_out -= batch_bytes(batch);
	batch_clear(batch, &head->store);
	batch->next = head->spare;
	head->spare = batch;
}

// Returns whether there was any.
static bool write_finished_batches(struct unwind_head *head)
{
	size_t before = head->batches_out;
	while (head->oldest && head->oldest->job.done) {
		batch_write(head->oldest, &head->output);
		recycle_oldest(head);
	}
	return head->batches_out != before;
}

// Whether this round can go out together with the next. It cannot if the producer has fallen silent.
static bool can_merge_round(struct unwind_head *head)
{
	bool was_empty = head->order.arrivals == head->arrivals_before_round;
	head->arrivals_before_round = head->order.arrivals;
	return !was_empty && !head->input_has_ended && head->time_of_last_marker &&
	       head->order.last_released - head->time_of_last_marker < LEAST_ROUND_NS;
}

// Follows all that a round has released with its counts and its marker, and sends it on its way.
static void close_round(struct unwind_head *head)
{
	head->round_has_ended = false;
	if (can_merge_round(head))
		return;
	head->time_of_last_marker = head->order.last_released;
	Unspool__Counts counts =
		MESSAGE(unspool__counts, WITH(late, head->order.late - head->late_told),
			WITH(skipped_records, stream_reader_skipped(head->reader) - head->skipped_told));
	head->late_told += counts.late;
	head->skipped_told += counts.skipped_records;
	if (counts.late || counts.skipped_records)
		batch_add_own(filling_batch(head), head->recording,
			      item_of_note(&NOTE_OF(COUNTS, .counts = &counts)));
	batch_add_own(filling_batch(head), head->recording, (struct item){ ITEM_ROUND });
	submit_batch(head);
}

// Releases records early if the window alone fills the room. Waiting first for all batches makes that
// depend on the input and not on the workers' pace.
static enum need make_room(struct unwind_head *head)
{
	submit_batch(head);
	if (head->oldest)
		return NEED_WORKERS;
	order_make_room(&head->order);
	return NEED_NOTHING;
}

// Capture's queue brings another round soon, so a part of a batch can wait for it while there is room.
static enum need wait_for_input(struct unwind_head *head)
{
	const struct queue_reader *queue = head->store.queue;
	if (queue && !queue_is_crowded(queue))
		return NEED_INPUT;
	submit_batch(head);
	return queue && head->order.heap.count && make_room(head) == NEED_NOTHING ? NEED_NOTHING : NEED_INPUT;
}

static enum need read_record(struct unwind_head *head)
{
	if (!store_has_room(&head->store))
		return make_room(head);
	struct record record;
	struct pending pending;
	struct error err;
	switch (stream_reader_next(head->reader, &record)) {
	case READ_WAIT:
		return wait_for_input(head);
	case READ_END:
		order_finish(&head->order);
		head->input_has_ended = head->round_has_ended = true;
		return NEED_NOTHING;
	case READ_RECORD:
		break;
	}
	if (record.type == RECORD_FINISHED_ROUND) {
		if (!head->tracker.is_snapshot)
			order_end_round(&head->order);
		head->round_has_ended = true;
	} else if (record_is_stack_part(&record)) {
		if (!stack_parts_add(&head->tracker.parts, &head->store, &record, &err))
			stream_reader_reject(head->reader, &err);
	} else if (tracker_admit(&head->tracker, &record, &pending, &err)) {
		order_add(&head->order, pending);
	} else {
		stream_reader_reject(head->reader, &err);
	}
	if (head->order.heap.count > head->max_window)
		order_make_room(&head->order);
	return NEED_NOTHING;
}

// Moves one record: from the window into a batch if any is due, else from the input into the window.
static enum need step(struct unwind_head *head)
{
	struct pending pending;
	if (head->batches_out >= head->max_batches_out || head->bytes_out > head->max_bytes_out)
		return NEED_WORKERS;
	if (order_take(&head->order, &pending))
		tracker_apply(&head->tracker, &pending, filling_batch(head));
	else if (head->round_has_ended)
		close_round(head);
	else
		return head->input_has_ended ? NEED_WORKERS : read_record(head);
	if (head->filling && batch_is_full(head->filling))
		submit_batch(head);
	return NEED_NOTHING;
}

static enum need unwind_turn(struct unwind_head *head)
{
	enum need need = NEED_NOTHING;
	for (size_t i = 0; i < STEPS_PER_TURN && need == NEED_NOTHING; i++)
		need = step(head);
	return write_finished_batches(head) ? NEED_NOTHING : need;
}

// For a stream that is already unwound.
static enum need copy_turn(struct unwind_head *head)
{
	struct item item;
	enum read_result result = READ_RECORD;
	for (size_t i = 0;
	     i < STEPS_PER_TURN && (result = stream_reader_next_item(head->reader, &item)) == READ_RECORD;
	     i++)
		output_write(&head->output, &item);
	head->input_has_ended = result == READ_END;
	return result == READ_WAIT ? NEED_INPUT : NEED_NOTHING;
}

static bool is_finished(const struct unwind_head *head)
{
	return head->input_has_ended && !head->round_has_ended && !head->filling && !head->oldest;
}

static void post_progress(const struct unwind_head *head)
{
	uint64_t done, total;
	stream_reader_progress(head->reader, &done, &total);
	run_stats()->input_done = done;
	run_stats()->input_total = total;
	run_stats()->samples_passed = head->output.samples_written;
}

// Returns how the stream is to end.
static struct ending pump(struct unwind_head *head)
{
	const struct ending output_is_gone = { UNSPOOL__END__OUTCOME__COMPLETE };
	struct error err;
	for (;;) {
		enum need need = head->recording->kind < STREAM_UNWOUND ? unwind_turn(head) : copy_turn(head);
		if (is_finished(head))
			return *stream_reader_ending(head->reader);
		if (need != NEED_NOTHING && !stream_writer_flush(&head->writer, &err))
			return output_is_gone; // The error sticks, and is reported when the output ends.
		post_progress(head);
		struct pollfd others[] = { { stream_writer_fd(&head->writer), 0 },
					   { need == NEED_INPUT ? stream_reader_fd(head->reader) : -1,
					     POLLIN } };
		pool_wait(head->pool, others, COUNT_OF(others), need != NEED_NOTHING);
		if (others[0].revents || head->writer.file.write_errno)
			return output_is_gone;
		if (pool_failure(head->pool))
			return *pool_failure(head->pool);
		if (stage_interrupted)
			return (struct ending){ UNSPOOL__END__OUTCOME__STAGE_FAILED, "interrupted" };
	}
}

// Records that only serve to time waits are no samples of the profile, and capture does not count them
// either.
static bool is_counted_sample(const struct unwind_head *head, const uint8_t *bytes, size_t size)
{
	const struct record record = bytes ? record_view(bytes, size) : (struct record){ 0 };
	const struct event *event =
		record.type == PERF_RECORD_SAMPLE ? recording_event_of(head->recording, &record) : NULL;
	return event && event_keeps_its_samples(event);
}

// When the run stops early, the samples that were read or queued but cannot be written count as lost.
static void abandon_the_rest(struct unwind_head *head)
{
	uint64_t count = 0;
	struct pending pending;
	for (order_finish(&head->order); order_take(&head->order, &pending);
	     store_drop(&head->store, &pending.record))
		count += is_counted_sample(head, pending.record.bytes, pending.record.size);
	for (; head->oldest; recycle_oldest(head))
		ARRAY_EACH (entry, &head->oldest->entries)
			count += is_counted_sample(head, entry->record.bytes, entry->record.size);
	for (struct record unread;
	     head->store.queue && stream_reader_next(head->reader, &unread) == READ_RECORD;)
		count += is_counted_sample(head, unread.bytes, unread.size);
	Unspool__Counts counts = MESSAGE(unspool__counts, WITH(lost_queue, count), WITH(abandoned, count));
	if (count)
		output_write(&head->output,
			     &(struct item){ ITEM_NOTE, .note = &NOTE_OF(COUNTS, .counts = &counts) });
}

static bool has_dumps(const struct recording *recording)
{
	ARRAY_EACH (event, &recording->events)
		if (event_has_dumps(event))
			return true;
	return false;
}

static bool check_input(const struct unwind_head *head, struct error *err)
{
	if (head->recording->kind == STREAM_SYMBOLIZED && !head->writer.queue)
		return fail_misuse(err,
				   "%s is already symbolized; give it to unspool-mux or 'unspool convert'",
				   stream_reader_name(head->reader));
	return !has_dumps(head->recording) ||
	       unwinder_supports(head->options->pool.unwinder, recording_arch(head->recording), err);
}

// The output is opened first: that is how a stage tells the one before it that all later ones are ready.
static bool head_open(struct unwind_head *head, struct error *err)
{
	const struct head_options *options = head->options;
	if (!stream_writer_open(&head->writer, &options->stage.output, err) ||
	    !(head->reader = stream_reader_open(&options->stage.input, err)))
		return false;
	head->recording = stream_reader_recording(head->reader);
	const struct limits limits = limits_resolve(&options->pool.limits, &head->recording->limits);
	if (!check_input(head, err) || !store_init(&head->store, head->reader, limits.max_queued_bytes, err))
		return false;

	post_progress(head);
	bool reads_a_file = run_stats()->input_total != 0;
	bool gives_hints = head->recording->is_live && head->writer.queue;
	size_t workers = pool_size(options->pool.unwinders);
	head->max_batches_out =
		reads_a_file ? workers * BATCHES_PER_WORKER_FROM_A_FILE : BATCHES_FROM_A_PRODUCER;
	head->max_bytes_out = limits.max_queued_bytes / QUEUED_BYTES_PER_BATCH_BYTE;
	head->max_window =
		reads_a_file ? SIZE_MAX : limits.max_queued_bytes / QUEUED_BYTES_PER_DESCRIPTOR + 1024;
	tracker_init(&head->tracker, head->recording, &head->store, &options->pool.search, gives_hints);
	head->pool = pool_create(&(struct pool_config){ "unspool-uw", workers, options->argv, limits,
							tracker_describe_attachment, &head->tracker,
							head->tracker.modules });
	output_begin(&head->output, &head->writer, head->recording, options->rotate_ns);
	return true;
}

static void head_deinit(struct unwind_head *head)
{
	for (struct batch *batch; (batch = head->spare); free(batch)) {
		head->spare = batch->next;
		batch_deinit(batch);
	}
	output_deinit(&head->output);
	order_deinit(&head->order);
	tracker_deinit(&head->tracker);
	store_deinit(&head->store);
	stream_reader_close(head->reader);
	stream_writer_deinit(&head->writer);
}

int head_run(const struct head_options *options)
{
	SCOPED(head_deinit) struct unwind_head head = { options };
	struct error err;
	if (!head_open(&head, &err))
		return error_report(&err);
	const struct ending ending = pump(&head);
	submit_batch(&head);
	pool_destroy(head.pool);
	abandon_the_rest(&head);
	if (output_is_named_file(&head.output))
		summary_add_build_ids(&head.output.recording, head.tracker.modules);
	if (!output_end(&head.output, &ending, &err))
		return error_report(&err);

	if (!stage_is_driven(&options->stage))
		summary_print(&head.output, head.tracker.modules, &ending);
	// Hints point at our descriptors, so they must outlive the symbolize head's reading.
	if (head.tracker.gives_hints && head.input_has_ended)
		poll(&(struct pollfd){ stream_writer_fd(&head.writer), 0 }, 1, -1);
	return ending_is_complete(&ending, &err) ? EXIT_OK : error_exit_status(&err);
}

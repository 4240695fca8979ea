#include "symbolize/head/symbolizer.h"

#include "common/base/units.h"
#include "symbolize/jit_protocol.h"

// Beyond this, or an eighth of the memory cap, the oldest samples go on without their JIT names.
#define MAX_BACKLOG_BYTES (32 * MIB)

// The tables restart at a sixteenth of the memory cap, since mux and its writers hold several times as much.
#define LEAST_TABLE_BYTES MIB
#define MOST_TABLE_BYTES (24 * MIB)

static int describe_attachment(void *context, uint32_t attachment, struct buffer *description)
{
	struct symbolizer *symbolizer = context;
	if (attachment == KERNEL_ATTACHMENT) {
		buffer_append(description, kernel_space_identity(symbolizer->kernel),
			      sizeof(struct kernel_identity));
		return -1;
	}
	if (attachment >= FIRST_LOG_ATTACHMENT)
		return jit_describe_log(symbolizer->jit, attachment, description);
	return module_table_describe(symbolizer->modules, attachment, description);
}

void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct pool_options *options, char **argv, struct stream_writer *writer)
{
	const struct limits limits = limits_resolve(&options->limits, &recording->limits);
	bool is_live = recording->is_live;
	*symbolizer =
		(struct symbolizer){ .recording = recording,
				     .modules = module_table_create(recording, &options->search, is_live),
				     .spaces = spaces_create(),
				     .kernel = kernel_space_create(recording),
				     .max_backlog_bytes =
					     MIN(MAX_BACKLOG_BYTES, limits.max_memory_bytes / 8) };
	const struct jit_sources jit_sources = { recording, symbolizer->spaces, symbolizer->modules,
						 &symbolizer->segments, options->search.symfs };
	symbolizer->jit = jit_create(&jit_sources, limits.max_memory_bytes / 4);
	catalog_init(&symbolizer->catalog,
		     MAX(LEAST_TABLE_BYTES, MIN(MOST_TABLE_BYTES, limits.max_memory_bytes / 16)));
	const struct address_sources sources = { symbolizer->spaces, symbolizer->modules, symbolizer->kernel,
						 symbolizer->jit, &symbolizer->interpreted };
	symbolizer->stacks = stacks_create(&symbolizer->catalog, &sources);
	const struct pool_config workers = { .worker_name = "unspool-sw",
					     .worker_count = pool_size(options->symbolizers),
					     .argv = argv,
					     .limits = limits,
					     .describe = describe_attachment,
					     .modules = symbolizer->modules,
					     .context = symbolizer };
	segments_init(&symbolizer->segments, &symbolizer->catalog, writer, &workers);
}

void symbolizer_deinit(struct symbolizer *symbolizer)
{
	segments_deinit(&symbolizer->segments);
	stacks_destroy(symbolizer->stacks);
	catalog_deinit(&symbolizer->catalog);
	jit_destroy(symbolizer->jit);
	interpreted_codes_deinit(&symbolizer->interpreted);
	kernel_space_destroy(symbolizer->kernel);
	spaces_destroy(symbolizer->spaces);
	module_table_destroy(symbolizer->modules);
}

// Inside an exec the old stack is gone, so the kernel's walk yields one user address, which is the old
// image's.
static void drop_address_of_old_image(const struct symbolizer *symbolizer, struct sample *sample)
{
	struct stack *stack = &sample->stack;
	if (stack->end != END_KERNEL_WALKED || !stack->depth)
		return;
	const struct frame *outermost = &stack->frames[stack->depth - 1];
	if (outermost->kind == FRAME_NATIVE && (stack->depth == 1 || outermost[-1].kind != FRAME_NATIVE) &&
	    spaces_address_predates_exec(symbolizer->spaces, sample->pid, outermost->address)) {
		stack->depth--;
		stack->end = END_NO_USER_STACK;
	}
}

// Replaces the stack's frames with the number of their node.
static void intern_stack(struct symbolizer *symbolizer, struct stack *stack, uint32_t pid, uint32_t tid,
			 uint64_t time)
{
	const struct stack_query query = { stack->frames, stack->depth, pid, tid, time };
	stack->node =
		stacks_intern(symbolizer->stacks, &query, &segments_open(&symbolizer->segments)->lookups);
	stack->frames = NULL;
	stack->depth = 0;
}

static void symbolize_sample(struct symbolizer *symbolizer, struct sample *sample)
{
	if (sample->ip_kind == FRAME_NATIVE)
		spaces_note_running(symbolizer->spaces, sample->pid);
	else
		drop_address_of_old_image(symbolizer, sample);
	struct frame only = { sample->ip, sample->ip_kind == FRAME_UNKNOWN ? FRAME_NATIVE : sample->ip_kind };
	if (!sample->stack.depth && sample->ip && sample->event->role != ROLE_POLLED) {
		sample->stack.frames = &only;
		sample->stack.depth = 1;
	}
	intern_stack(symbolizer, &sample->stack, sample->pid, sample->tid, sample->time);
	struct wait *wait = sample->wait;
	if (wait)
		intern_stack(symbolizer, &wait->waker_stack, wait->waker_pid, wait->waker_tid, sample->time);
	sample->deferred_cookie = 0;
	segments_note_time(&symbolizer->segments, sample->time);
}

static void follow_sideband(struct symbolizer *symbolizer, const struct sideband *sideband, uint32_t module)
{
	spaces_apply(symbolizer->spaces, sideband, module);
	kernel_space_apply(symbolizer->kernel, sideband);
	jit_apply_sideband(symbolizer->jit, sideband, module);
}

static void follow_note(struct symbolizer *symbolizer, const Note *note)
{
	jit_apply_note(symbolizer->jit, note);
	interpreted_codes_apply_note(&symbolizer->interpreted, note);
	if (note->body_case == UNSPOOL__NOTE__BODY_PROCESS && note->process->has_uid)
		spaces_note_user(symbolizer->spaces, note->process->pid, note->process->uid);
	if (note->has_time)
		segments_note_time(&symbolizer->segments, note->time);
}

static void pass_on(struct symbolizer *symbolizer, struct item *item, uint32_t module)
{
	struct segments *segments = &symbolizer->segments;
	if (item->kind == ITEM_SAMPLE)
		symbolize_sample(symbolizer, item_change_sample(item));
	else if (item->kind == ITEM_SIDEBAND)
		follow_sideband(symbolizer, &item->sideband, module);
	else if (item->kind == ITEM_NOTE)
		follow_note(symbolizer, item->note);
	item_encode(symbolizer->recording, item, &segments_open(segments)->records);
	segments_end_record(segments);
	if (item->kind == ITEM_ROUND)
		segments_cut(segments);
	else if (item_is_note(item, UNSPOOL__NOTE__BODY_BOUNDARY))
		segments_restart(segments);
}

static bool awaits_names(struct symbolizer *symbolizer, const struct item *item)
{
	return item->kind == ITEM_SAMPLE && jit_names_are_due(symbolizer->jit, item->sample.pid, item->time);
}

// Passes on held items until one must wait, but holds no more than `max_bytes` of them.
static void release_backlog(struct symbolizer *symbolizer, size_t max_bytes)
{
	struct held_items *backlog = &symbolizer->backlog;
	for (struct held_item *held; (held = backlog->oldest); held_items_drop_oldest(backlog)) {
		if (backlog->bytes <= max_bytes && awaits_names(symbolizer, &held->item))
			return;
		pass_on(symbolizer, &held->item, (uint32_t)held->tag);
	}
}

void symbolizer_take(struct symbolizer *symbolizer, struct item *item)
{
	// Files are opened at once, while they exist, even if the item then waits.
	uint32_t module = 0;
	if (item->kind == ITEM_NOTE)
		module_table_apply_note(symbolizer->modules, item->note);
	else if (item_is_sideband(item, PERF_RECORD_MMAP))
		module = module_table_add(symbolizer->modules, &item->sideband);
	if (item_is_note(item, UNSPOOL__NOTE__BODY_MODULE_HINT))
		return;

	if (!symbolizer->backlog.oldest && !awaits_names(symbolizer, item)) {
		pass_on(symbolizer, item, module);
		return;
	}
	held_items_push(&symbolizer->backlog, symbolizer->recording, item)->tag = module;
	if (item_is_note(item, UNSPOOL__NOTE__BODY_BOUNDARY))
		release_backlog(symbolizer, 0);
	else if (item->kind == ITEM_ROUND || symbolizer->backlog.bytes > symbolizer->max_backlog_bytes)
		release_backlog(symbolizer, symbolizer->max_backlog_bytes);
}

const struct ending *symbolizer_finish(struct symbolizer *symbolizer)
{
	release_backlog(symbolizer, 0);
	return segments_finish(&symbolizer->segments);
}

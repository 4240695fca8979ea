#include "unwind/head/tracker.h"

#include "common/process/thread_names.h"

void tracker_init(struct module_tracker *tracker, const struct recording *recording, struct store *store,
		  const struct search_paths *search, bool gives_hints)
{
	*tracker = (struct module_tracker){
		.recording = recording,
		.arch = recording_arch(recording),
		.store = store,
		.modules = module_table_create(recording, search, recording->is_live),
		.spaces = spaces_create(),
		.gives_hints = gives_hints,
	};
	jit_clocks_init(&tracker->clocks, recording);
	ARRAY_EACH (event, &recording->events)
		tracker->is_snapshot |= event->attr.write_backward;
}

void tracker_deinit(struct module_tracker *tracker)
{
	if (!tracker->modules)
		return;
	module_table_destroy(tracker->modules);
	spaces_destroy(tracker->spaces);
	table_deinit(&tracker->hinted);
	arena_deinit(&tracker->arena);
	stack_parts_deinit(&tracker->parts, tracker->store);
}

bool tracker_admit(struct module_tracker *tracker, const struct record *record, struct pending *out,
		   struct error *err)
{
	struct sample_layout layout;
	struct item item;
	bool is_sample = record->type == PERF_RECORD_SAMPLE, is_code = false;
	*out = (struct pending){ 0 };
	if (is_sample) {
		// Dumps put records pages apart, where the processor does not look ahead. Most have one size.
		sample_prefetch(record->bytes + 2 * record->size, record->size);
		if (!sample_scan(tracker->recording, record, &layout, err))
			return false;
		out->time = layout.time;
	} else {
		arena_reset(&tracker->arena);
		if (!item_decode(tracker->recording, record, &tracker->arena, &item, err))
			return false;
		out->time = item.time;
		if (item_is_sideband(&item, PERF_RECORD_MMAP))
			out->module = module_table_add(tracker->modules, &item.sideband);
		else if (item.kind == ITEM_NOTE)
			module_table_apply_note(tracker->modules, item.note);
		is_code = item_is_note(&item, UNSPOOL__NOTE__BODY_INTERPRETED_CODE);
	}
	// A record without a time keeps its place. perf marks some of its own with the largest time instead
	// of 0.
	out->is_timed = out->time && out->time != UINT64_MAX;
	// Names of code go out at once, since a sample that arrives later and needs them may be older.
	if (!out->is_timed)
		out->time = is_code ? 0 : tracker->last_time;
	else if (record->type < RECORD_FIRST_USER_TYPE && !tracker->is_snapshot)
		tracker->last_time = out->time;
	out->record = store_keep(tracker->store, record, is_sample ? &layout : NULL);
	if (is_sample)
		stack_parts_close(&tracker->parts, &out->record);
	return true;
}

static enum arch task_arch(const struct module_tracker *tracker, const struct sample *sample)
{
	if (!sample->user.is_32_bit)
		return tracker->arch;
	return tracker->arch == ARCH_X86_64 || tracker->arch == ARCH_I386 ? ARCH_I386 : ARCH_OTHER;
}

// Returns false, having set the end of its stack, for a sample that no worker could do anything with.
static bool can_walk(struct module_tracker *tracker, struct sample *sample)
{
	const struct user_state *user = &sample->user;
	bool in_user_mode = sample->ip_kind == FRAME_NATIVE,
	     has_bytes = user->range_count && user->ranges->size;
	if (has_bytes || in_user_mode)
		spaces_note_running(tracker->spaces, sample->pid);
	if (sample->stack.end == END_SHED && !has_bytes)
		return false;
	if (!user->registers.size || !user->range_count)
		sample->stack.end = in_user_mode ? END_DUMP_EXHAUSTED : END_NO_USER_STACK;
	else if (!has_bytes && spaces_is_in_exec(tracker->spaces, sample->pid))
		sample->stack.end = END_NO_USER_STACK;
	else if (task_arch(tracker, sample) == ARCH_OTHER)
		sample->stack.end = END_NO_UNWIND_INFO;
	else
		return true;
	return false;
}

// See unwind/worker/leaf_caller.h.
static bool may_lack_leaf_caller(const struct module_tracker *tracker, const struct sample *sample)
{
	return task_arch(tracker, sample) == ARCH_ARM64 && sample->user.registers.size &&
	       sample->event->attr.sample_regs_user & ARM64_LINK_REGISTER_BIT &&
	       stack_first_user_frame(&sample->stack) < sample->stack.depth;
}

static void apply_sample(struct module_tracker *tracker, struct batch_entry *entry, struct batch *batch)
{
	struct sample *sample = &entry->item.sample;
	entry->parts = stack_parts_join(&tracker->parts, &entry->record, &batch->arena, sample);
	if (sample->event->role == ROLE_WAKING) {
		const char *name = thread_display_name(tracker->spaces, sample->tid, &batch->arena);
		sample->thread_name = arena_copy(&batch->arena, name, strlen(name) + 1);
	}
	if (event_has_dumps(sample->event) ? can_walk(tracker, sample)
					   : may_lack_leaf_caller(tracker, sample)) {
		const struct space space = spaces_find(tracker->spaces, sample->pid);
		batch_add_to_job(batch, tracker->store, entry, task_arch(tracker, sample), &space);
		const struct jitdump_views jitdumps = spaces_jitdumps(tracker->spaces, sample->pid);
		if (jitdumps.count)
			batch_add_jitdumps(batch, jitdumps, &tracker->clocks, sample->time);
	}
}

// By the time the symbolize head sees the MMAP, our descriptor may be the only way left to the file.
static void add_hint(struct module_tracker *tracker, uint32_t module, struct batch *batch)
{
	const struct module *mapped = module_table_at(tracker->modules, module);
	if (table_find(&tracker->hinted, module) ||
	    (mapped->kind != MODULE_FILE && !module_path_is_jitdump(mapped->path)))
		return;
	int fd = module_table_fd(tracker->modules, module);
	if (fd < 0)
		return;
	table_put(&tracker->hinted, module);
	Unspool__ModuleHint hint = UNSPOOL__MODULE_HINT__INIT;
	hint.has_pid = hint.has_fd = true;
	hint.pid = (uint32_t)getpid();
	hint.fd = (uint32_t)fd;
	batch_add_own(batch, tracker->recording, item_of_note(&NOTE_OF(MODULE_HINT, .module_hint = &hint)));
}

void tracker_apply(struct module_tracker *tracker, const struct pending *pending, struct batch *batch)
{
	if (tracker->gives_hints && pending->module)
		add_hint(tracker, pending->module, batch);
	struct batch_entry *entry = batch_add_record(batch, tracker->recording, &pending->record);
	entry->item.time = pending->is_timed ? pending->time : 0;
	if (entry->item.kind == ITEM_SAMPLE)
		apply_sample(tracker, entry, batch);
	else if (entry->item.kind == ITEM_SIDEBAND)
		spaces_apply(tracker->spaces, &entry->item.sideband, pending->module);
	else if (entry->item.kind == ITEM_NOTE)
		jit_clocks_apply_note(&tracker->clocks, entry->item.note);
}

int tracker_describe_attachment(void *context, uint32_t attachment, struct buffer *description)
{
	struct module_tracker *tracker = context;
	if (attachment < MAPPINGS_ATTACHMENT)
		return module_table_describe(tracker->modules, attachment, description);
	size_t index = attachment - FIRST_REGION_ATTACHMENT;
	struct region_description described = { mapping_memory()->size };
	int fd = mapping_memory()->fd;
	if (attachment != MAPPINGS_ATTACHMENT && index < tracker->store->regions.count) {
		const struct region *region = &tracker->store->regions.items[index];
		described = (struct region_description){ region->size,
							 store_region_is_file(tracker->store, index) };
		fd = region->fd;
	} else if (attachment != MAPPINGS_ATTACHMENT || !described.size) {
		return -1;
	}
	buffer_append(description, &described, sizeof(described));
	return fd;
}

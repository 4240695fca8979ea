#include "unwind/head/tracker.h"

#include "common/ipc/run_stats.h"

void tracker_init(struct module_tracker *tracker, const struct recording *recording, struct store *store,
		  const struct search_paths *search, bool gives_hints)
{
	*tracker = (struct module_tracker){
		.recording = recording,
		.arch = recording_arch(recording),
		.store = store,
		.modules = module_table_create(recording, search, run_stats()->is_live),
		.spaces = spaces_create(),
		.gives_hints = gives_hints,
	};
}

void tracker_deinit(struct module_tracker *tracker)
{
	if (!tracker->modules)
		return;
	module_table_destroy(tracker->modules);
	spaces_destroy(tracker->spaces);
	table_deinit(&tracker->hinted);
}

bool tracker_admit(struct module_tracker *tracker, const struct record *record, struct pending *out,
		   struct error *err)
{
	struct sample sample;
	struct sideband sideband;
	bool is_sample = record->type == PERF_RECORD_SAMPLE,
	     is_from_kernel = record->type < RECORD_FIRST_USER_TYPE;
	*out = (struct pending){ 0 };
	if (is_sample) {
		// Dumps put records pages apart, where the processor does not look ahead. Most are of one
		// size.
		sample_prefetch(record->bytes + 2 * record->size, record->size);
		if (!sample_parse(tracker->recording, record, &sample, err))
			return false;
		out->time = sample.time;
	} else if (is_from_kernel) {
		if (!sideband_parse(tracker->recording, record, &sideband, err))
			return false;
		out->time = sideband.time;
		out->module =
			sideband.type == PERF_RECORD_MMAP ? module_table_add(tracker->modules, &sideband) : 0;
	} else if (record_is_note(record)) {
		SCOPED_NOTE Note *note = note_parse(record);
		if (!note)
			return fail(err, "a note is damaged");
		out->time = note->time;
		module_table_apply_note(tracker->modules, note);
	}
	// A record without a time keeps its place. perf marks some of its own with the largest time instead
	// of 0.
	out->is_timed = out->time && out->time != UINT64_MAX;
	if (!out->is_timed)
		out->time = tracker->last_time;
	else if (is_from_kernel)
		tracker->last_time = out->time;
	out->record = store_keep(tracker->store, record, is_sample ? &sample : NULL);
	return true;
}

static enum arch task_arch(const struct module_tracker *tracker, const struct sample *sample)
{
	if (sample->register_abi != PERF_SAMPLE_REGS_ABI_32)
		return tracker->arch;
	return tracker->arch == ARCH_X86_64 || tracker->arch == ARCH_I386 ? ARCH_I386 : ARCH_OTHER;
}

// Returns false, with the reason, for a sample that no worker could do anything with.
static bool can_walk(struct module_tracker *tracker, const struct sample *sample, enum stack_end *end)
{
	bool in_user_mode = (sample->record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	if (sample->dump_size || in_user_mode)
		spaces_note_running(tracker->spaces, sample->pid);
	if (sample->has_tail && sample->tail.end == END_SHED)
		*end = END_SHED;
	else if (!sample->registers || !sample->dump_room)
		*end = in_user_mode ? END_DUMP_EXHAUSTED : END_NO_USER_STACK;
	else if (!sample->dump_size && spaces_is_in_exec(tracker->spaces, sample->pid))
		*end = END_NO_USER_STACK;
	else if (task_arch(tracker, sample) == ARCH_OTHER)
		*end = END_NO_UNWIND_INFO;
	else
		return true;
	return false;
}

static void apply_sample(struct module_tracker *tracker, const struct record *record,
			 struct batch_entry entry, struct batch *batch)
{
	struct sample sample;
	struct error unused;
	sample_parse(tracker->recording, record, &sample, &unused); // It parsed when it was admitted.
	if (!event_has_dumps(sample.event)) {
		// Spare bytes of another tool would pass for a tail in our stream.
		bool has_foreign_bytes = !sample.has_tail && sample.spare_offset < record->size;
		entry.treatment =
			has_foreign_bytes || sample.event->role == ROLE_OFF_CPU ? TREAT_REENCODE : TREAT_COPY;
		batch_add(batch, entry);
	} else if (can_walk(tracker, &sample, &entry.end)) {
		const struct space space = spaces_find(tracker->spaces, sample.pid);
		batch_add_walk(batch, tracker->store, &entry.record, &sample, task_arch(tracker, &sample),
			       &space);
	} else {
		entry.treatment = TREAT_NO_WALK;
		batch_add(batch, entry);
	}
}

// By the time the symbolize head sees the MMAP, our descriptor may be the only way left to the file.
static void add_hint(struct module_tracker *tracker, uint32_t module, struct batch *batch)
{
	if (table_find(&tracker->hinted, module) ||
	    module_table_at(tracker->modules, module)->kind != MODULE_FILE)
		return;
	int fd = module_table_fd(tracker->modules, module);
	if (fd < 0)
		return;
	table_put(&tracker->hinted, module);
	Unspool__ModuleHint hint = UNSPOOL__MODULE_HINT__INIT;
	hint.has_pid = hint.has_fd = true;
	hint.pid = (uint32_t)getpid();
	hint.fd = (uint32_t)fd;
	Note note = UNSPOOL__NOTE__INIT;
	note.body_case = UNSPOOL__NOTE__BODY_MODULE_HINT;
	note.module_hint = &hint;
	SCOPED_BUFFER struct buffer encoded = { 0 };
	note_encode(tracker->recording, &note, &encoded);
	batch_add(batch,
		  (struct batch_entry){ store_keep_privately(tracker->store, encoded.bytes, encoded.size) });
}

void tracker_apply(struct module_tracker *tracker, const struct pending *pending, struct batch *batch)
{
	const struct record record = record_view(pending->record.bytes, pending->record.size);
	const struct batch_entry entry = { pending->record, pending->is_timed ? pending->time : 0 };
	if (record.type == PERF_RECORD_SAMPLE) {
		apply_sample(tracker, &record, entry, batch);
		return;
	}
	struct sideband sideband;
	struct error unused;
	if (record.type < RECORD_FIRST_USER_TYPE &&
	    sideband_parse(tracker->recording, &record, &sideband, &unused))
		spaces_apply(tracker->spaces, &sideband, pending->module);
	if (tracker->gives_hints && pending->module)
		add_hint(tracker, pending->module, batch);
	batch_add(batch, entry);
}

int tracker_describe_attachment(void *context, uint32_t attachment, struct buffer *description)
{
	struct module_tracker *tracker = context;
	if (attachment < FIRST_REGION_ATTACHMENT) {
		module_describe(module_table_at(tracker->modules, attachment), description);
		return module_table_fd(tracker->modules, attachment);
	}
	size_t index = attachment - FIRST_REGION_ATTACHMENT;
	const struct region *region = &tracker->store->regions.items[index];
	const struct region_description described = { region->size,
						      store_region_is_file(tracker->store, index) };
	buffer_append(description, &described, sizeof(described));
	return region->fd;
}

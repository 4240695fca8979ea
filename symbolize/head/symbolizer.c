#include "symbolize/head/symbolizer.h"

#include "common/base/units.h"
#include "common/ipc/run_stats.h"

// Beyond this, or an eighth of the memory cap, the oldest samples go on without their JIT names.
#define MAX_BACKLOG_BYTES (32 * MIB)

// The tables restart at a sixteenth of the memory cap, since mux and its writers hold several times as much.
#define LEAST_TABLE_BYTES MIB
#define MOST_TABLE_BYTES (24 * MIB)

// A record with its contents decoded, whichever kind it is.
struct parsed {
	struct record record;
	struct sample sample;
	struct sideband sideband;
	Note *note;      // NULL for other records.
	uint32_t module; // Of an MMAP.
};

static int describe_attachment(void *context, uint32_t attachment, struct buffer *description)
{
	struct symbolizer *symbolizer = context;
	if (attachment == KERNEL_ATTACHMENT) {
		buffer_append(description, kernel_space_identity(symbolizer->kernel),
			      sizeof(struct kernel_identity));
		return -1;
	}
	module_describe(module_table_at(symbolizer->modules, attachment), description);
	return module_table_fd(symbolizer->modules, attachment);
}

void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct pool_options *options, char **argv, struct stream_writer *writer)
{
	const struct limits limits = limits_resolve(&options->limits, &recording->limits);
	bool is_live = run_stats()->is_live;
	*symbolizer =
		(struct symbolizer){ .recording = recording,
				     .modules = module_table_create(recording, &options->search, is_live),
				     .spaces = spaces_create(),
				     .kernel = kernel_space_create(recording),
				     .max_backlog_bytes =
					     MIN(MAX_BACKLOG_BYTES, limits.max_memory_bytes / 8) };
	symbolizer->jit = jit_create(recording, symbolizer->spaces, symbolizer->modules,
				     options->search.symfs, is_live, limits.max_memory_bytes / 4);
	catalog_init(&symbolizer->catalog,
		     MAX(LEAST_TABLE_BYTES, MIN(MOST_TABLE_BYTES, limits.max_memory_bytes / 16)));
	const struct address_sources sources = { symbolizer->spaces, symbolizer->modules, symbolizer->kernel,
						 symbolizer->jit };
	symbolizer->stacks = stacks_create(&symbolizer->catalog, &sources);
	const struct pool_config workers = { .worker_name = "unspool-sw",
					     .worker_count = pool_size(options->symbolizers),
					     .argv = argv,
					     .limits = limits,
					     .describe = describe_attachment,
					     .context = symbolizer };
	segments_init(&symbolizer->segments, &symbolizer->catalog, writer, &workers);
}

void symbolizer_deinit(struct symbolizer *symbolizer)
{
	segments_deinit(&symbolizer->segments);
	stacks_destroy(symbolizer->stacks);
	catalog_deinit(&symbolizer->catalog);
	jit_destroy(symbolizer->jit);
	kernel_space_destroy(symbolizer->kernel);
	spaces_destroy(symbolizer->spaces);
	module_table_destroy(symbolizer->modules);
}

static int32_t context_of(const struct record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return (int32_t)PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return (int32_t)PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return (int32_t)PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return (int32_t)PERF_CONTEXT_GUEST_USER;
	default:
		return (int32_t)PERF_CONTEXT_USER;
	}
}

// Inside an exec the old stack is gone, so the kernel's walk yields one user address, which is the old
// image's.
static void drop_address_of_old_image(const struct symbolizer *symbolizer, struct sample *sample)
{
	size_t depth = sample->chain.depth;
	if (sample->tail.end != END_KERNEL_WALKED || depth < 2 ||
	    chain_at(sample->chain, depth - 2) != PERF_CONTEXT_USER ||
	    !spaces_address_predates_exec(symbolizer->spaces, sample->pid,
					  chain_at(sample->chain, depth - 1)))
		return;
	sample->chain.depth -= 2;
	sample->tail.end = END_NO_USER_STACK;
}

// Replaces the sample's chains with the numbers of their nodes.
static void intern_chains(struct symbolizer *symbolizer, struct sample *sample)
{
	struct lookups *lookups = &segments_open(&symbolizer->segments)->lookups;
	struct stack_query query = { sample->chain,
				     context_of(&sample->record),
				     symbolizer->recording->chain_style,
				     sample->pid,
				     sample->tid,
				     sample->time };
	if (query.style == CHAINS_RETURN_ADDRESSES && (sample->tail.flags & TAIL_USER_REDUCED))
		query.style = CHAINS_USER_REDUCED;
	sample->tail.stack = stacks_intern(symbolizer->stacks, &query, lookups);
	if (!sample->tail.stack && sample->ip && sample->event->role != ROLE_POLLED) {
		query.chain = (struct chain){ (const uint8_t *)&sample->ip, 1 };
		sample->tail.stack = stacks_intern(symbolizer->stacks, &query, lookups);
	}
	if (sample->tail.flags & TAIL_OFF_CPU) {
		query.chain = sample->waker_chain;
		query.pid = sample->off_cpu.waker_pid;
		query.tid = sample->off_cpu.waker_tid;
		sample->off_cpu.waker_stack = stacks_intern(symbolizer->stacks, &query, lookups);
		sample->off_cpu.waker_depth = 0;
	}
	sample->chain = sample->waker_chain = (struct chain){ 0 };
	sample->has_tail = true;
}

static bool is_sideband(const struct record *record)
{
	return record->type != PERF_RECORD_SAMPLE && record->type < RECORD_FIRST_USER_TYPE;
}

static bool is_note_of(const struct parsed *parsed, Unspool__Note__BodyCase body)
{
	return parsed->note && parsed->note->body_case == body;
}

static void follow_sideband(struct symbolizer *symbolizer, const struct sideband *sideband, uint32_t module)
{
	spaces_apply(symbolizer->spaces, sideband, module);
	kernel_space_apply(symbolizer->kernel, sideband);
	if (module)
		jit_apply_mmap(symbolizer->jit, sideband, module);
}

static void follow_note(struct symbolizer *symbolizer, const Note *note)
{
	jit_apply_note(symbolizer->jit, note);
	if (note->body_case == UNSPOOL__NOTE__BODY_PROCESS && note->process->has_uid)
		spaces_note_user(symbolizer->spaces, note->process->pid, note->process->uid);
	if (note->has_time)
		segments_note_time(&symbolizer->segments, note->time);
}

static void pass_on(struct symbolizer *symbolizer, struct parsed *parsed)
{
	struct segments *segments = &symbolizer->segments;
	const struct record *record = &parsed->record;
	struct buffer *out = &segments_open(segments)->records;
	if (record->type == PERF_RECORD_SAMPLE) {
		struct sample *sample = &parsed->sample;
		if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
			spaces_note_running(symbolizer->spaces, sample->pid);
		else
			drop_address_of_old_image(symbolizer, sample);
		intern_chains(symbolizer, sample);
		sample_encode(sample, sample->event->attr.sample_type, out);
		segments_note_time(segments, sample->time);
	} else {
		if (is_sideband(record))
			follow_sideband(symbolizer, &parsed->sideband, parsed->module);
		else if (parsed->note)
			follow_note(symbolizer, parsed->note);
		buffer_append(out, record->bytes, record->size);
	}
	segments_end_record(segments);
	if (record->type == RECORD_FINISHED_ROUND)
		segments_cut(segments);
	else if (is_note_of(parsed, UNSPOOL__NOTE__BODY_BOUNDARY))
		segments_restart(segments);
}

// The note is the caller's to release.
static bool parse(const struct recording *recording, const struct record *record, struct parsed *out,
		  struct error *err)
{
	out->record = *record;
	out->note = NULL;
	out->module = 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return sample_parse(recording, record, &out->sample, err);
	if (is_sideband(record))
		return sideband_parse(recording, record, &out->sideband, err);
	if (record_is_note(record) && !(out->note = note_parse(record)))
		return fail(err, "a note is damaged");
	return true;
}

static bool awaits_names(struct symbolizer *symbolizer, const struct parsed *parsed)
{
	return parsed->record.type == PERF_RECORD_SAMPLE &&
	       jit_names_are_due(symbolizer->jit, parsed->sample.pid, parsed->sample.time);
}

// Passes on held records until one must wait, but holds no more than `max_bytes` of them.
static void release_backlog(struct symbolizer *symbolizer, size_t max_bytes)
{
	for (struct backlog *backlog = &symbolizer->backlog; backlog->oldest; backlog_drop_oldest(backlog)) {
		struct parsed parsed;
		struct error unused; // It parsed when it arrived.
		parse(symbolizer->recording, &backlog->oldest->record, &parsed, &unused);
		parsed.module = backlog->oldest->module;
		if (backlog->bytes <= max_bytes && awaits_names(symbolizer, &parsed))
			return; // Only samples wait, so there is no note to release.
		pass_on(symbolizer, &parsed);
		note_release(&parsed.note);
	}
}

bool symbolizer_take(struct symbolizer *symbolizer, const struct record *record, struct error *err)
{
	struct parsed parsed;
	if (!parse(symbolizer->recording, record, &parsed, err))
		return false;
	SCOPED_NOTE Note *note = parsed.note;
	// Files are opened at once, while they exist, even if the record then waits.
	if (note)
		module_table_apply_note(symbolizer->modules, note);
	else if (is_sideband(record) && parsed.sideband.type == PERF_RECORD_MMAP)
		parsed.module = module_table_add(symbolizer->modules, &parsed.sideband);
	if (is_note_of(&parsed, UNSPOOL__NOTE__BODY_MODULE_HINT))
		return true;

	if (!symbolizer->backlog.oldest && !awaits_names(symbolizer, &parsed)) {
		pass_on(symbolizer, &parsed);
		return true;
	}
	backlog_push(&symbolizer->backlog, record, parsed.module);
	if (is_note_of(&parsed, UNSPOOL__NOTE__BODY_BOUNDARY))
		release_backlog(symbolizer, 0);
	else if (record->type == RECORD_FINISHED_ROUND ||
		 symbolizer->backlog.bytes > symbolizer->max_backlog_bytes)
		release_backlog(symbolizer, symbolizer->max_backlog_bytes);
	return true;
}

const struct ending *symbolizer_finish(struct symbolizer *symbolizer)
{
	release_backlog(symbolizer, 0);
	return segments_finish(&symbolizer->segments);
}

#include "mux/rotation/carry_over.h"

#include "mux/outputs.h"

// What an MMAP record says beyond its range. As an interning key it is followed by the path.
struct mapped_file {
	uint64_t inode, inode_generation;
	uint32_t device_major, device_minor;
	uint16_t misc;
	bool is_executable;
	struct build_id build_id;
};

struct carry_over {
	const struct profile *profile;
	struct outputs *outputs;
	struct buffer scratch;
	struct arena arena;

	struct spaces *spaces;
	struct intern mapped_files; // A mapping's module is its number here plus one.
	// These hold a struct buffer with one record.
	struct table kernel_records; // MMAP and KSYMBOL, by address.
	struct table module_images;  // By is_32_bit.
	struct table code_names;     // Of interpreted code, by its number.
	struct table processes;      // Their notes, by pid.

	// Of the current file.
	bool is_later_file;
	struct table told_threads; // By pid and tid.
	struct table counter_bases;
};

struct carry_over *carry_over_create(const struct profile *profile, struct outputs *outputs)
{
	struct carry_over *carry = xcalloc(1, sizeof(*carry));
	*carry = (struct carry_over){ profile, outputs, .spaces = spaces_create() };
	return carry;
}

static void free_record(struct buffer *record)
{
	if (record)
		buffer_deinit(record);
	free(record);
}

static void free_records(struct table *records)
{
	TABLE_EACH (entry, records)
		free_record(entry->pointer);
	table_deinit(records);
}

void carry_over_destroy(struct carry_over *carry)
{
	if (!carry)
		return;
	buffer_deinit(&carry->scratch);
	arena_deinit(&carry->arena);
	spaces_destroy(carry->spaces);
	intern_deinit(&carry->mapped_files);
	free_records(&carry->kernel_records);
	free_records(&carry->module_images);
	free_records(&carry->code_names);
	free_records(&carry->processes);
	table_deinit(&carry->told_threads);
	table_deinit(&carry->counter_bases);
	free(carry);
}

static void forget_record(struct table *records, uint64_t key)
{
	free_record(table_pointer(records, key));
	table_remove(records, key);
}

static struct buffer *new_record(struct table *records, uint64_t key)
{
	forget_record(records, key);
	return table_put(records, key)->pointer = xcalloc(1, sizeof(struct buffer));
}

// The copy has no time, or a later file would seem to start when the recording did.
static void remember_kernel_record(struct carry_over *carry, const struct item *item, uint64_t address)
{
	struct buffer *copy = new_record(&carry->kernel_records, address);
	buffer_append(copy, item->record.bytes, item->record.size);
	if (!item->time || !item->sideband.event)
		return;
	uint64_t from_time_on = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
				PERF_SAMPLE_IDENTIFIER;
	size_t distance = 8 * __builtin_popcountll(item->sideband.event->attr.sample_type & from_time_on);
	if (distance && distance < copy->size)
		memset(copy->bytes + copy->size - distance, 0, sizeof(item->time));
}

static uint32_t number_of_file(struct carry_over *carry, const struct sideband *record)
{
	struct mapped_file file = { record->mmap.inode,
				    record->mmap.inode_generation,
				    record->mmap.device_major,
				    record->mmap.device_minor,
				    record->misc,
				    record->mmap.is_executable,
				    record->mmap.build_id };
	_Static_assert(sizeof(file) == 27 + sizeof(file.build_id), "a key has no padding");
	carry->scratch.size = 0;
	buffer_append(&carry->scratch, &file, sizeof(file));
	buffer_append_text(&carry->scratch, record->mmap.path);
	return intern_bytes(&carry->mapped_files, carry->scratch.bytes, carry->scratch.size) + 1;
}

static void remember_sideband(struct carry_over *carry, const struct item *item)
{
	const struct sideband *record = &item->sideband;
	bool is_mmap = record->type == PERF_RECORD_MMAP;
	if (is_mmap && !mmap_is_user_space(record))
		remember_kernel_record(carry, item, record->mmap.start);
	else if (record->type == PERF_RECORD_KSYMBOL && !record->ksymbol.is_removal)
		remember_kernel_record(carry, item, record->ksymbol.address);
	else if (record->type == PERF_RECORD_KSYMBOL)
		forget_record(&carry->kernel_records, record->ksymbol.address);
	else if (record->type == PERF_RECORD_EXIT && record->pid == record->tid)
		forget_record(&carry->processes, record->pid);
	spaces_apply(carry->spaces, record, is_mmap ? number_of_file(carry, record) : 0);
}

static void remember_note(struct carry_over *carry, Note note)
{
	const struct recording *recording = carry->profile->recording;
	note.has_time = false;
	if (note.body_case == UNSPOOL__NOTE__BODY_PROCESS)
		note_encode(recording, &note, new_record(&carry->processes, note.process->pid));
	else if (note.body_case == UNSPOOL__NOTE__BODY_MODULE_IMAGE)
		note_encode(recording, &note,
			    new_record(&carry->module_images, note.module_image->is_32_bit));
	else if (note.body_case == UNSPOOL__NOTE__BODY_INTERPRETED_CODE)
		note_encode(recording, &note, new_record(&carry->code_names, note.interpreted_code->number));
}

// Hands the writers a note or a kernel record, as if it had come from the stream.
static void write_record(struct carry_over *carry, const struct buffer *record)
{
	if (!record || !record->size)
		return;
	const struct record view = record_view(record->bytes, record->size);
	struct item item;
	struct error unused;
	arena_reset(&carry->arena);
	if (item_decode(carry->profile->recording, &view, &carry->arena, &item, &unused))
		outputs_write(carry->outputs, &item);
}

static void write_sideband(struct carry_over *carry, const struct sideband *record)
{
	outputs_write(carry->outputs, &(struct item){ ITEM_SIDEBAND, record->time, .sideband = *record });
}

static void write_clocks(struct carry_over *carry, uint64_t time)
{
	const struct profile *profile = carry->profile;
	if (!profile->clocks.time)
		return;
	Unspool__Clocks clocks = clocks_message_at(&profile->clocks, time);
	const Note note = NOTE_OF(CLOCKS, .has_time = true, .time = time, .clocks = &clocks);
	outputs_write(carry->outputs, &(struct item){ ITEM_NOTE, time, .note = &note });
}

void carry_over_begin_file(struct carry_over *carry, uint64_t start_time)
{
	carry->is_later_file = true;
	table_deinit(&carry->told_threads);
	table_deinit(&carry->counter_bases);
	TABLE_EACH (entry, &carry->code_names)
		write_record(carry, entry->pointer);
	TABLE_EACH (entry, &carry->module_images)
		write_record(carry, entry->pointer);
	TABLE_EACH (entry, &carry->kernel_records)
		write_record(carry, entry->pointer);
	write_clocks(carry, start_time);
	SCOPED_BUFFER struct buffer record = { 0 };
	for (size_t i = 0; i < warnings_count(&carry->profile->warnings); i++) {
		record.size = 0;
		warning_encode(carry->profile->recording, warnings_at(&carry->profile->warnings, i), &record);
		write_record(carry, &record);
	}
}

// `task` holds the fields that all these records share.
static void write_mappings(struct carry_over *carry, struct sideband task)
{
	struct space space = spaces_find(carry->spaces, task.pid);
	task.type = PERF_RECORD_MMAP;
	SPACE_EACH (mapping, &space) {
		const char *key = intern_at(&carry->mapped_files, mapping->module - 1);
		const struct mapped_file *file = (const struct mapped_file *)key;
		task.misc = file->misc;
		task.mmap = (__typeof__(task.mmap)){ mapping->start,         mapping->end - mapping->start,
						     mapping->file_offset,   file->device_major,
						     file->device_minor,     file->inode,
						     file->inode_generation, file->build_id,
						     file->is_executable,    key + sizeof(*file) };
		write_sideband(carry, &task);
	}
}

static void tell_thread(struct carry_over *carry, uint32_t pid, uint32_t tid, uint64_t time)
{
	if (table_put(&carry->told_threads, key_pair(pid, tid))->number++)
		return;
	struct sideband task = { PERF_RECORD_COMM, .event = carry->profile->recording->events.items,
				 .pid = pid,       .tid = tid,
				 .time = time,     .comm.name = spaces_thread_name(carry->spaces, tid) };
	if (task.comm.name)
		write_sideband(carry, &task);
	if (pid == tid) {
		write_record(carry, table_pointer(&carry->processes, pid));
		write_mappings(carry, task);
	}
}

static void tell_task(struct carry_over *carry, uint32_t pid, uint32_t tid, uint64_t time)
{
	tell_thread(carry, pid, pid, time);
	if (tid != pid)
		tell_thread(carry, pid, tid, time);
}

// Otherwise a reader of this file alone would put all that was counted before it down to its first sample.
static void write_rebased_sample(struct carry_over *carry, struct item item)
{
	struct sample *sample = item_change_sample(&item);
	arena_reset(&carry->arena);
	sample->counters =
		arena_copy(&carry->arena, sample->counters, sample->counter_count * sizeof(struct counter));
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct counter *counter = &sample->counters[i];
		uint64_t key = counter->id ?: ~key_pair(sample->event->leader + i, sample->cpu);
		if (!table_find(&carry->counter_bases, key))
			table_put(&carry->counter_bases, key)->number = counter->value - counter->delta;
		counter->value -= table_find(&carry->counter_bases, key)->number;
	}
	outputs_write(carry->outputs, &item);
}

static void tell_tasks_of(struct carry_over *carry, const struct item *item)
{
	if (item->kind == ITEM_SAMPLE)
		tell_task(carry, item->sample.pid, item->sample.tid, item->time);
	if (item->kind != ITEM_SIDEBAND)
		return;
	if (item->sideband.type == PERF_RECORD_FORK)
		tell_task(carry, item->sideband.task.parent_pid, item->sideband.task.parent_tid, item->time);
	tell_task(carry, item->sideband.pid, item->sideband.tid, item->time);
}

void carry_over_write(struct carry_over *carry, const struct item *item)
{
	if (carry->is_later_file)
		tell_tasks_of(carry, item);
	if (carry->is_later_file && item->kind == ITEM_SAMPLE && item->sample.counter_count)
		write_rebased_sample(carry, *item);
	else
		outputs_write(carry->outputs, item);
	if (item->kind == ITEM_SIDEBAND)
		remember_sideband(carry, item);
	else if (item->kind == ITEM_NOTE)
		remember_note(carry, *item->note);
}

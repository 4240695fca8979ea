#include "symbolize/head/jit/code_log.h"

#include <inttypes.h>

#include "common/base/units.h"
#include "symbolize/head/segments.h"
#include "symbolize/jit_protocol.h"

#define LOOK_INTERVAL_NS NS_PER_MS
#define OFFSETS_PER_LOG (1024 * GIB)

static void start_reading(struct code_logs *logs, struct code_log *log)
{
	logs->entry_count -= log->index.entries.count;
	code_index_deinit(&log->index);
	log->first_offset = FIRST_GENERATED_OFFSET + ++logs->started * OFFSETS_PER_LOG;
	log->position = (struct log_position){ 0 };
	log->status = LOG_FILE_HAS_MORE;
}

struct code_log *code_logs_add(struct code_logs *logs, const char *path, int fd, char *problem)
{
	struct code_log *log = xcalloc(1, sizeof(*log));
	log->module =
		(struct module){ FIRST_LOG_ATTACHMENT + logs->created++, MODULE_JIT, .path = xstrdup(path) };
	log->problem = problem;
	log->fd = fd;
	log->is_jitdump = module_path_is_jitdump(path);
	start_reading(logs, log);
	table_put(&logs->by_attachment, log->module.number)->pointer = log;
	return log;
}

static void free_log(struct code_log *log)
{
	code_index_deinit(&log->index);
	fd_release(&log->fd);
	free(log->module.path);
	free(log->problem);
	free(log);
}

void code_logs_deinit(struct code_logs *logs)
{
	TABLE_EACH (entry, &logs->by_attachment)
		free_log(entry->pointer);
	table_deinit(&logs->by_attachment);
}

void code_logs_release(struct code_logs *logs, struct code_log *log)
{
	if (!log)
		return;
	logs->entry_count -= log->index.entries.count;
	code_index_deinit(&log->index);
	log->needed_until = logs->segments->closed + 1;
}

void code_logs_sweep(struct code_logs *logs)
{
	struct table kept = { 0 };
	TABLE_EACH (entry, &logs->by_attachment) {
		struct code_log *log = entry->pointer;
		if (log->needed_until && log->needed_until <= logs->segments->written)
			free_log(log);
		else
			table_put(&kept, entry->key)->pointer = log;
	}
	table_deinit(&logs->by_attachment);
	logs->by_attachment = kept;
}

int code_logs_describe(const struct code_logs *logs, uint32_t attachment, struct buffer *description)
{
	const struct code_log *log = table_pointer(&logs->by_attachment, attachment);
	if (!log)
		return -1;
	buffer_append_u8(description, log->is_jitdump);
	return log->fd;
}

static void stop_reading(struct code_log *log, const char *reason)
{
	log->problem = xasprintf("the file %s at byte %" PRIu64 ", and is not read beyond it", reason,
				 log->position.offset);
}

// A worker has read untrusted bytes, so its reply is checked like them.
static bool is_sound(const struct code_log *log, const struct log_step_reply *reply, struct cursor entries)
{
	return reply->status < LOG_STATUS_COUNT &&
	       entries.left <= LOG_ENTRIES_PER_STEP * sizeof(struct code_entry) &&
	       (reply->status != LOG_FILE_HAS_MORE || reply->position.offset > log->position.offset) &&
	       (reply->status != LOG_FILE_REWRITTEN || log->position.offset);
}

static void take_step(struct code_logs *logs, struct code_log *log)
{
	const struct question question = { .attachment = log->module.number, .kind = QUESTION_LOG_STEP };
	struct cursor in = segments_ask_now(logs->segments, question, &log->position, sizeof(log->position));
	const uint8_t *bytes = cursor_take(&in, 1, sizeof(struct log_step_reply));
	struct log_step_reply reply;
	if (!bytes || !is_sound(log, memcpy(&reply, bytes, sizeof(reply)), in)) {
		stop_reading(log, "could not be read by a worker");
		return;
	}
	if (reply.status == LOG_FILE_REWRITTEN) {
		start_reading(logs, log);
		return;
	}
	logs->entry_count -= log->index.entries.count;
	for (struct code_entry entry; (bytes = cursor_take(&in, 1, sizeof(entry)));) {
		memcpy(&entry, bytes, sizeof(entry));
		code_index_add(&log->index, entry);
	}
	logs->entry_count += log->index.entries.count;
	log->position = reply.position;
	log->status = (enum log_status)reply.status;
	if (log->status == LOG_FILE_DAMAGED)
		stop_reading(log, "is damaged");
}

// A compaction that frees little would soon be needed again.
static bool make_room(struct code_logs *logs, struct code_log *log, uint64_t log_time)
{
	if (logs->entry_count < logs->max_entries)
		return true;
	logs->entry_count -= log->index.entries.count;
	code_index_compact(&log->index, log_time);
	logs->entry_count += log->index.entries.count;
	return logs->entry_count <= logs->max_entries / 8 * 7;
}

static bool has_changed(struct code_log *log, uint64_t time)
{
	const struct stat before = log->seen;
	if (time < log->next_look_time || fstat(log->fd, &log->seen) < 0)
		return false;
	log->next_look_time = time + LOOK_INTERVAL_NS;
	return log->seen.st_size != before.st_size ||
	       memcmp(&log->seen.st_mtim, &before.st_mtim, sizeof(before.st_mtim)) != 0;
}

static bool reaches_past(const struct code_log *log, uint64_t log_time)
{
	const code_list *entries = &log->index.entries;
	return entries->count && entries->items[entries->count - 1].time > log_time;
}

uint64_t code_logs_advance(struct code_logs *logs, struct code_log *log, const struct jitdump_view *view,
			   uint64_t time)
{
	// The steps are bounded by the size, so that neither a busy writer nor a false worker can hold the
	// head here.
	bool must_step = !log->problem && has_changed(log, time);
	for (unsigned restarts = 0;; must_step = false) {
		uint64_t log_time = view ? jitdump_view_time(view, &logs->clocks, &log->position, time)
					 : UNKNOWN_JIT_TIME;
		bool has_more = log->status == LOG_FILE_HAS_MORE &&
				log->position.offset < (uint64_t)log->seen.st_size;
		if (log->problem || restarts > 1 ||
		    !(must_step || (has_more && !reaches_past(log, log_time))))
			return log_time;
		if (make_room(logs, log, log_time))
			take_step(logs, log);
		else
			stop_reading(log, "exceeds the limit on JIT names, a quarter of --max-memory,");
		restarts += !log->position.offset;
	}
}

bool code_log_is_unflushed(const struct code_log *log, uint64_t log_time)
{
	return !log->problem && (log->status == LOG_FILE_UNFLUSHED || !log->position.offset) &&
	       !reaches_past(log, log_time);
}

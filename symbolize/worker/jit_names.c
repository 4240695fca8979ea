#include "symbolize/worker/jit_names.h"

#include "common/jit/jitdump.h"
#include "symbolize/protocol.h"
#include "symbolize/worker/demangle.h"
#include "symbolize/worker/perf_map.h"

void jit_log_step(const struct jit_log *log, struct log_position position, struct buffer *reply)
{
	code_list entries = { 0 };
	enum log_status status = log_file_step(
		log->fd, log->is_jitdump ? jitdump_read_entry : perf_map_read_entry, &position, &entries);
	buffer_append(reply, &(struct log_step_reply){ position, status }, sizeof(struct log_step_reply));
	buffer_append(reply, entries.items, entries.count * sizeof(*entries.items));
	ARRAY_DEINIT(&entries);
}

static bool read_load(struct jit_log *log, struct log_file *file, uint64_t offset,
		      const struct code_question *code)
{
	struct jitdump_load load;
	if (!jitdump_load_at(file, code->record, &load) || offset >= load.size)
		return false;
	buffer_append_text(&log->name, load.name);
	const char *path;
	if (code->lines && jitdump_line_at(file, code->lines, load.start + offset, &path, &log->line.line))
		buffer_append_text(&log->path, path);
	return true;
}

struct resolved jit_log_name(struct jit_log *log, uint64_t address, const struct code_question *code)
{
	SCOPED(log_file_deinit) struct log_file file = { log->fd };
	const uint64_t offset = address - code->start;
	log->name.size = log->readable_name.size = log->path.size = log->line.line = 0;
	if (!(log->is_jitdump ? read_load(log, &file, offset, code)
			      : perf_map_name_at(&file, code->record, code->start, &log->name)))
		return answer_unnamed(address, "the file was written afresh before its names were read");
	log->line.linkage_name = buffer_text(&log->name);
	bool is_mangled = demangle(log->line.linkage_name, &log->readable_name);
	log->line.name = buffer_text(is_mangled ? &log->readable_name : &log->name);
	log->line.file = log->path.size ? buffer_text(&log->path) : NULL;
	return (struct resolved){ address, offset, &log->line, 1, code->problem[0] ? code->problem : NULL };
}

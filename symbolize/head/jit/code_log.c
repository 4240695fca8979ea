#include "symbolize/head/jit/code_log.h"

#include <inttypes.h>

enum { READ_BYTES = 64 * 1024, OVERLAP_BYTES = 64 };

static void forget_contents(struct code_log *log)
{
	jitdump_deinit(&log->jitdump);
	code_map_deinit(&log->map);
	buffer_deinit(&log->window);
	log->consumed = log->window_end = 0;
	log->state = PARSE_NEEDS_MORE;
}

void code_log_deinit(struct code_log *log)
{
	forget_contents(log);
	fd_release(&log->fd);
	free(log->module.path);
	free(log->problem);
	*log = (struct code_log)CODE_LOG_INIT;
}

void code_log_start(struct code_log *log, const char *path, int fd, char *problem)
{
	code_log_deinit(log);
	log->module = (struct module){ .kind = MODULE_JIT, .path = xstrdup(path) };
	log->is_jitdump = module_path_is_jitdump(path);
	log->fd = fd;
	log->problem = problem;
}

// Some runtimes write their whole map afresh, into the same file.
static bool was_rewritten(const struct code_log *log)
{
	uint8_t now[OVERLAP_BYTES];
	size_t size = MIN(log->window.size, sizeof(now));
	return size && (pread(log->fd, now, size, (off_t)(log->window_end - size)) != (ssize_t)size ||
			memcmp(now, log->window.bytes + log->window.size - size, size) != 0);
}

static bool read_more(struct code_log *log)
{
	size_t stale = log->consumed - MIN(log->consumed, OVERLAP_BYTES);
	if (stale)
		buffer_discard(&log->window, stale);
	log->consumed -= stale;
	buffer_reserve(&log->window, READ_BYTES);
	ssize_t got =
		pread(log->fd, log->window.bytes + log->window.size, READ_BYTES, (off_t)log->window_end);
	if (got <= 0)
		return false;
	log->window.size += (size_t)got;
	log->window_end += (uint64_t)got;
	return true;
}

static void parse_window(struct code_log *log, uint64_t until_ns)
{
	struct cursor in = cursor_over(log->window.bytes + log->consumed, log->window.size - log->consumed);
	log->state = log->is_jitdump ? jitdump_parse(&log->jitdump, &in, until_ns, &log->map)
				     : perf_map_parse(&in, &log->map);
	log->consumed = log->window.size - in.left;
}

void code_log_advance(struct code_log *log, uint64_t until_ns, bool look_again, size_t room)
{
	if (log->fd < 0 || (log->state == PARSE_NEEDS_MORE && !look_again))
		return;
	size_t max_bytes = MAX(log->map.bytes + room, 1);
	if (log->state != PARSE_AHEAD && was_rewritten(log))
		forget_contents(log);
	log->map.max_bytes = max_bytes;
	if (log->state == PARSE_AHEAD)
		parse_window(log, until_ns);
	while (log->state == PARSE_NEEDS_MORE && read_more(log))
		parse_window(log, until_ns);
	if (log->state == PARSE_DAMAGED || log->state == PARSE_TOO_LARGE) {
		log->problem =
			xasprintf("the file %s at byte %" PRIu64 ", and is not read beyond it",
				  log->state == PARSE_DAMAGED
					  ? "is damaged"
					  : "exceeds the limit on JIT names, a quarter of --max-memory,",
				  log->window_end - (log->window.size - log->consumed));
		close(fd_take(&log->fd));
	}
}

bool code_log_is_unflushed(const struct code_log *log)
{
	return log->fd >= 0 && log->is_jitdump && log->state == PARSE_NEEDS_MORE &&
	       (!log->jitdump.has_header || log->consumed < log->window.size);
}

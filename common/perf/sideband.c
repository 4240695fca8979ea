#include "common/perf/sideband.h"

#include <limits.h>
#include <sys/mman.h>

#include "common/base/error.h"
#include "common/perf/framing.h"

#define TRAILER_FIELDS                                                                                   \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_IDENTIFIER)

enum { MISC_MMAP_BUILD_ID = 1 << 14, MAX_DEFERRED_DEPTH = 8000 };

static uint64_t trailer_fields(const struct event *event)
{
	return event && event->attr.sample_id_all ? event->attr.sample_type & TRAILER_FIELDS : 0;
}

static void parse_task(struct cursor *in, struct sideband *out)
{
	out->pid = cursor_u32(in);
	out->tid = cursor_u32(in);
}

static void parse_file_identity(struct cursor *in, struct sideband *out)
{
	if (out->misc & MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(in);
		const uint8_t *bytes = cursor_take(in, BUILD_ID_MAX_BYTES, 1);
		out->mmap.build_id = build_id_from(bytes, bytes ? size : 0);
	} else {
		out->mmap.device_major = cursor_u32(in);
		out->mmap.device_minor = cursor_u32(in);
		out->mmap.inode = cursor_u64(in);
		out->mmap.inode_generation = cursor_u64(in);
	}
}

static void parse_mmap(struct cursor *in, struct sideband *out)
{
	parse_task(in, out);
	out->mmap.start = cursor_u64(in);
	out->mmap.size = cursor_u64(in);
	out->mmap.file_offset = cursor_u64(in);
	if (out->type == PERF_RECORD_MMAP2) {
		parse_file_identity(in, out);
		cursor_take(in, 2, sizeof(uint32_t)); // Protection and flags, which old writers leave at 0.
	}
	out->mmap.is_executable = !(out->misc & PERF_RECORD_MISC_MMAP_DATA);
	out->mmap.path = cursor_text(in);
	out->type = PERF_RECORD_MMAP;
}

static void parse_body(struct cursor *in, struct sideband *out)
{
	switch (out->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		parse_mmap(in, out);
		break;
	case PERF_RECORD_COMM:
		parse_task(in, out);
		out->comm.name = cursor_text(in);
		out->comm.is_exec = out->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		out->pid = cursor_u32(in);
		out->task.parent_pid = cursor_u32(in);
		out->tid = cursor_u32(in);
		out->task.parent_tid = cursor_u32(in);
		out->time = cursor_u64(in);
		break;
	case PERF_RECORD_LOST:
		cursor_u64(in); // The trailer's id again.
		out->lost.count = cursor_u64(in);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		out->lost.count = cursor_u64(in);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		out->time = cursor_u64(in);
		break;
	case PERF_RECORD_READ:
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_NAMESPACES:
		parse_task(in, out);
		break;
	case PERF_RECORD_KSYMBOL:
		out->ksymbol.address = cursor_u64(in);
		out->ksymbol.size = cursor_u32(in);
		cursor_u16(in);
		out->ksymbol.is_removal = cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		out->ksymbol.name = cursor_text(in);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		out->deferred.cookie = cursor_u64(in);
		out->deferred.depth = cursor_u64(in);
		out->deferred.entries = cursor_take(in, out->deferred.depth, sizeof(uint64_t));
		break;
	default:
		break;
	}
}

// `rest` is what follows a record's body. Some writers leave the trailer off the records that they make up.
static size_t trailer_size(const struct event *event, struct cursor rest)
{
	size_t size = (size_t)__builtin_popcountll(trailer_fields(event)) * sizeof(uint64_t);
	return rest.left < size ? 0 : size;
}

static void parse_trailer(struct cursor in, struct sideband *out)
{
	uint64_t fields = trailer_fields(out->event);
	size_t size = trailer_size(out->event, in);
	if (!size)
		return;
	cursor_take(&in, in.left - size, 1);
	if (fields & PERF_SAMPLE_TID && out->pid == UINT32_MAX && out->tid == UINT32_MAX &&
	    out->type != PERF_RECORD_MMAP)
		parse_task(&in, out);
	else if (fields & PERF_SAMPLE_TID)
		cursor_u64(&in);
	if (fields & PERF_SAMPLE_TIME) {
		uint64_t time = cursor_u64(&in);
		out->time = time == UINT64_MAX ? 0 : time;
	}
	cursor_take(&in, !!(fields & PERF_SAMPLE_ID) + !!(fields & PERF_SAMPLE_STREAM_ID), sizeof(uint64_t));
	if (fields & PERF_SAMPLE_CPU)
		out->cpu = cursor_u32(&in);
}

bool sideband_parse(const struct recording *recording, const struct record *record, struct sideband *out,
		    struct error *err)
{
	memset(out, 0, sizeof(*out));
	out->type = record->type;
	out->misc = record->misc;
	out->pid = out->tid = out->cpu = UINT32_MAX;
	if (record->type >= RECORD_FIRST_USER_TYPE)
		return true;
	out->event = recording_event_of(recording, record);
	struct cursor in = record_fields(record);
	parse_body(&in, out);
	if (in.overrun)
		return fail_damaged(err, "a record of type %u is too short at %zu bytes", record->type,
				    record->size);
	parse_trailer(in, out);
	return true;
}

static void append_task(const struct sideband *sideband, struct buffer *out)
{
	buffer_append_u32(out, sideband->pid);
	buffer_append_u32(out, sideband->tid);
}

static void append_name(const char *name, struct buffer *out)
{
	size_t start = out->size;
	buffer_append(out, name, strnlen(name, PATH_MAX - 1));
	buffer_append_u8(out, 0);
	pad_since(out, start);
}

static bool is_kernel_mmap(const struct sideband *sideband)
{
	return (sideband->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static void append_file_identity(const struct sideband *sideband, struct buffer *out)
{
	if (sideband->mmap.build_id.size) {
		buffer_append_u32(out, sideband->mmap.build_id.size);
		buffer_append(out, sideband->mmap.build_id.bytes, BUILD_ID_MAX_BYTES);
	} else {
		buffer_append_u32(out, sideband->mmap.device_major);
		buffer_append_u32(out, sideband->mmap.device_minor);
		buffer_append_u64(out, sideband->mmap.inode);
		buffer_append_u64(out, sideband->mmap.inode_generation);
	}
}

static void append_mmap(const struct sideband *sideband, struct buffer *out)
{
	append_task(sideband, out);
	buffer_append_u64(out, sideband->mmap.start);
	buffer_append_u64(out, sideband->mmap.size);
	buffer_append_u64(out, sideband->mmap.file_offset);
	if (!is_kernel_mmap(sideband)) {
		append_file_identity(sideband, out);
		buffer_append_u32(out, PROT_READ | (sideband->mmap.is_executable ? PROT_EXEC : 0));
		buffer_append_u32(out, MAP_PRIVATE);
	}
	append_name(sideband->mmap.path, out);
}

static void append_body(const struct sideband *sideband, uint64_t id, struct buffer *out)
{
	switch (sideband->type) {
	case PERF_RECORD_MMAP:
		append_mmap(sideband, out);
		break;
	case PERF_RECORD_COMM:
		append_task(sideband, out);
		append_name(sideband->comm.name, out);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		buffer_append_u32(out, sideband->pid);
		buffer_append_u32(out, sideband->task.parent_pid);
		buffer_append_u32(out, sideband->tid);
		buffer_append_u32(out, sideband->task.parent_tid);
		buffer_append_u64(out, sideband->time);
		break;
	case PERF_RECORD_LOST:
		buffer_append_u64(out, id);
		buffer_append_u64(out, sideband->lost.count);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		buffer_append_u64(out, sideband->lost.count);
		break;
	case RECORD_CALLCHAIN_DEFERRED: {
		size_t depth = MIN(sideband->deferred.depth, MAX_DEFERRED_DEPTH);
		buffer_append_u64(out, sideband->deferred.cookie);
		buffer_append_u64(out, depth);
		buffer_append(out, sideband->deferred.entries, depth * sizeof(uint64_t));
		break;
	}
	default:
		break;
	}
}

static void append_trailer(const struct sideband *sideband, uint64_t id, struct buffer *out)
{
	uint64_t fields = trailer_fields(sideband->event);
	if (fields & PERF_SAMPLE_TID)
		append_task(sideband, out);
	if (fields & PERF_SAMPLE_TIME)
		buffer_append_u64(out, sideband->time);
	if (fields & PERF_SAMPLE_ID)
		buffer_append_u64(out, id);
	if (fields & PERF_SAMPLE_STREAM_ID)
		buffer_append_u64(out, id);
	if (fields & PERF_SAMPLE_CPU)
		buffer_append_u64(out, sideband->cpu);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		buffer_append_u64(out, id);
}

static size_t begin_sideband(const struct sideband *sideband, struct buffer *out)
{
	uint16_t misc = sideband->misc;
	if (sideband->type == PERF_RECORD_COMM && sideband->comm.is_exec)
		misc |= PERF_RECORD_MISC_COMM_EXEC;
	if (sideband->type != PERF_RECORD_MMAP)
		return record_begin(out, sideband->type, misc);
	misc &= ~(MISC_MMAP_BUILD_ID | PERF_RECORD_MISC_MMAP_DATA);
	if (is_kernel_mmap(sideband))
		return record_begin(out, PERF_RECORD_MMAP, misc);
	if (!(misc & PERF_RECORD_MISC_CPUMODE_MASK))
		misc |= PERF_RECORD_MISC_USER;
	if (sideband->mmap.build_id.size)
		misc |= MISC_MMAP_BUILD_ID;
	if (!sideband->mmap.is_executable)
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	return record_begin(out, PERF_RECORD_MMAP2, misc);
}

void sideband_encode(const struct sideband *sideband, struct buffer *out)
{
	uint64_t id = sideband->event ? event_first_id(sideband->event) : 0;
	size_t start = begin_sideband(sideband, out);
	append_body(sideband, id, out);
	append_trailer(sideband, id, out);
	record_finish(out, start);
}

void sideband_encode_moved(const struct record *record, const struct event *old_event,
			   const struct sideband *moved, struct buffer *out)
{
	// These have a time or an id in their body too.
	if (moved->type == PERF_RECORD_FORK || moved->type == PERF_RECORD_EXIT ||
	    moved->type == PERF_RECORD_LOST) {
		sideband_encode(moved, out);
		return;
	}
	struct cursor rest = record_fields(record);
	parse_body(&rest, &(struct sideband){ record->type, record->misc });
	size_t start = out->size;
	buffer_append(out, record->bytes, record->size - trailer_size(old_event, rest));
	append_trailer(moved, event_first_id(moved->event), out);
	record_finish(out, start);
}

void marker_encode(uint32_t type, struct buffer *out)
{
	record_finish(out, record_begin(out, type, 0));
}

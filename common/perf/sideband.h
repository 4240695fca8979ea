// Decodes and encodes the kernel's records other than samples.
#pragma once

#include "common/perf/recording.h"

// Pointers borrow from the record, and strings are NUL-terminated.
struct sideband {
	uint32_t type; // PERF_RECORD_*. MMAP2 is reported as PERF_RECORD_MMAP.
	uint16_t misc;
	const struct event *event; // NULL if the trailer does not tell.
	uint32_t pid, tid;         // The record's own if it has them, else the trailer's, else UINT32_MAX.
	uint32_t cpu;              // UINT32_MAX if unknown.
	uint64_t time;             // The trailer's, else the record's own, else 0.
	union {
		struct {
			uint64_t start, size, file_offset;
			uint32_t device_major, device_minor;
			uint64_t inode, inode_generation; // 0 if unknown.
			struct build_id build_id;
			bool is_executable;
			const char *path;
		} mmap;
		struct {
			const char *name;
			bool is_exec;
		} comm;
		struct {
			uint32_t parent_pid, parent_tid;
		} task; // FORK and EXIT.
		struct {
			uint64_t count;
		} lost; // LOST and LOST_SAMPLES.
		struct {
			uint64_t cookie;
			const uint8_t *entries;
			size_t depth;
		} deferred;
		struct {
			uint64_t address;
			uint32_t size;
			bool is_removal;
			const char *name;
		} ksymbol;
	};
};

// Of a type that the union does not cover, only the common fields are filled.
bool sideband_parse(const struct recording *recording, const struct record *record, struct sideband *out,
		    struct error *err);

// Appends an MMAP (as MMAP2, except for the kernel's), COMM, FORK, EXIT, LOST, LOST_SAMPLES, SWITCH or
// deferred chain, with the trailer that sideband->event calls for.
void sideband_encode(const struct sideband *sideband, struct buffer *out);

// Appends a record of any type for another recording: as it was under `old_event`, but with the event and the
// time of `moved`, which is otherwise what was parsed from it.
void sideband_encode_moved(const struct record *record, const struct event *old_event,
			   const struct sideband *moved, struct buffer *out);

// Appends a record that is only a header, such as FINISHED_ROUND.
void marker_encode(uint32_t type, struct buffer *out);

// Builds synthetic perf streams, so that tests know exactly what goes in.
//
//	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
//	synth_event(&s, "cpu-clock", PERF_SAMPLE_CALLCHAIN);
//	synth_exec(&s, 10, "app");
//	synth_mmap(&s, 10, scratch_path("app"), 0x400000);
//	synth_sample(&s, .pid = 10, .chain = CHAIN(PERF_CONTEXT_USER, 0x401126, 0x401200));
//	synth_save_file(&s, "app.data");
#pragma once

#include "common/perf/item.h"

#define SYNTH_START_NS UINT64_C(1000000000)
#define SYNTH_PERIOD UINT64_C(1000000)
#define SYNTH_X86_64_REGISTERS UINT64_C(0xff0fff) // 20 of them: BP is at index 6, SP at 7 and IP at 8.

// Tests may change any of these directly.
struct synth {
	struct recording recording;
	struct buffer records;
	uint64_t time; // Of the next record. Each one advances it by step_ns, at first a microsecond.
	uint64_t step_ns;
	uint32_t cpu;    // Of the next records.
	bool is_unended; // Leaves the End note off one of our streams.
};

// The recording names x86-64 as its architecture and says nothing else about its machine.
struct synth synth_start(enum stream_kind kind);
void synth_deinit(struct synth *synth);
#define SCOPED_SYNTH SCOPED(synth_deinit)

// Adds a cpu-clock event that samples IDENTIFIER, IP, TID, TIME, CPU and PERIOD, and `more_fields` too.
// Its id is 100 plus its index. The pointer lasts until the next event is added.
struct event *synth_event(struct synth *synth, const char *name, uint64_t more_fields);

// Adds a tracepoint that also samples RAW, and its format. The name is "SYSTEM:NAME"; `fields` are the lines
// that follow common_type (a u16 at 0, which payloads set to `id`) and common_pid (at 4), as in tracefs.
struct event *synth_tracepoint(struct synth *synth, const char *name, uint16_t id, const char *fields,
			       const char *print_format);

// Makes such a tracepoint of an event of any recording.
void describe_tracepoint(struct recording *recording, struct event *event, uint16_t id, const char *fields,
			 const char *print_format);

// These go under the first event. A thread's parent is its process's main thread.
void synth_comm(struct synth *synth, uint32_t pid, uint32_t tid, const char *name);
void synth_exec(struct synth *synth, uint32_t pid, const char *name);
void synth_fork(struct synth *synth, uint32_t parent_pid, uint32_t pid, uint32_t tid);
void synth_exit(struct synth *synth, uint32_t pid, uint32_t tid);
void synth_lost(struct synth *synth, uint64_t count);
void synth_deferred(struct synth *synth, uint32_t pid, uint32_t tid, uint64_t cookie,
		    struct chain user_chain);

// Maps all of a file, so that an address is `start` plus a file offset. The record holds its inode, or its
// build id. A file that is not there gets a megabyte and no identity.
void synth_mmap(struct synth *synth, uint32_t pid, const char *path, uint64_t start);
void synth_mmap_by_build_id(struct synth *synth, uint32_t pid, const char *path, uint64_t start);

// Any record that sideband_encode knows. Its CPU is filled in, and its event and time if they are zero.
void synth_sideband(struct synth *synth, struct sideband sideband);

void synth_round(struct synth *synth);
void synth_note(struct synth *synth, const Note *note);

#define CHAIN(...)                                                           \
	((struct chain){ (const uint8_t *)(const uint64_t[]){ __VA_ARGS__ }, \
			 COUNT_OF(((const uint64_t[]){ __VA_ARGS__ })) })

// What is left at zero takes the default beside it. Only fields that the event samples are written.
struct synth_sample {
	uint32_t event; // Its index.
	uint32_t pid;
	uint32_t tid;  // The pid.
	uint64_t time; // The stream's, which then advances.
	uint64_t ip;   // The chain's first address. One with the top bit set makes it a sample of the kernel.
	uint64_t period; // The attr's.
	uint64_t address;
	const uint64_t
		*counters; // For PERF_SAMPLE_READ: one for each event of the group, or the event's own.
	struct chain chain;
	const void *raw;
	uint32_t raw_size;
	const uint64_t *registers; // One for each bit of sample_regs_user; without them the ABI is NONE.
	bool is_32_bit;
	const void *dump;
	size_t dump_size;
	const struct sample_tail *tail;
	struct wait *wait;
};

#define synth_sample(synth, ...) synth_add_sample(synth, &(const struct synth_sample){ __VA_ARGS__ })
void synth_add_sample(struct synth *synth, const struct synth_sample *wanted);

// Decodes a record, which must be sound. What the item borrows, apart from the record, lasts until the test
// ends.
struct item decoded(const struct recording *recording, struct record record);

// Lists frames as "K 310 U 210 110": their kinds, and the last 16 bits of what a chain would hold for them.
const char *listed_frames(const struct stack *stack);

// Each gives the whole stream, closed by an End if it is ours. The names are in the scratch folder.
void synth_encode(const struct synth *synth, struct buffer *out);
void synth_save_pipe(const struct synth *synth, const char *name);
void synth_save_file(const struct synth *synth, const char *name);

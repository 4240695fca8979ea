// Builds a symbolized stream from stacks of names, for testing whatever reads one.
//
//	struct stacks *stacks = stacks_create();
//	stacks_thread(stacks, 10, 10, "app");
//	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "inline:step", "kernel:read"), .tid = 10 });
//	stacks_save(stacks, "in.stream");
#pragma once

#include "common/perf/note.h"
#include "common/perf/sample.h"
#include "common/perf/sideband.h"
#include "common/profile/tables.h"

// Outermost first. A frame lies in /bin/app, at line 10 of app.c, unless its name has one of these prefixes:
// "inline:" (inlined into the frame before, at line 20 of app.h), "kernel:", "jit:", "lib:" (in
// /lib/libdemo.so), "missing:" (in /lib/libgone.so, which was not found), or "stripped:" (in
// /lib/libbare.so, with a problem).
#define FRAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct stack_sample {
	const char *const *frames; // NULL for no stack.
	uint32_t event;            // Its index.
	uint32_t pid, tid;         // Either stands for the other if that is 0.
	uint32_t cpu;
	uint64_t time;   // 0 for one millisecond after the record before; the first comes at one second.
	uint64_t period; // 0 for the event's own.
	unsigned repeat; // How many such samples; 0 for one.
	enum stack_end end;
	bool is_guessed;
	const uint64_t *counters; // Running totals for the event's group, if it has PERF_SAMPLE_READ.
	const void *raw;          // If the event has PERF_SAMPLE_RAW.
	uint32_t raw_size;
	const struct wait_tail *off_cpu;
	const char *const *waker_frames;
};

struct stacks {
	struct recording recording; // May be changed until it is saved.
	struct tables tables;
	struct buffer records;
	uint64_t time; // Of the latest record.
	struct tables_mark sent;
	struct intern location_keys, node_keys;
	const char *problem; // If set, that of every new location.
	enum problem_kind problem_kind;
	const char *source_file; // Of each new function that is not inlined.
	uint32_t source_line;
};

// Starts with one event, cpu-clock with a period of one millisecond.
struct stacks *stacks_create(void);

// Adds a copy of the first event under another name and software counter, with a period of 1.
// Its id is its index plus one. The pointer lasts until the next event is added.
struct event *stacks_add_event(struct stacks *stacks, const char *name, uint64_t config);

// Makes all events so far one group, whose samples read every member.
void stacks_group_events(struct stacks *stacks);

void stacks_add(struct stacks *stacks, struct stack_sample sample);

// Names a thread. A main thread also gets the MMAP records of the modules.
void stacks_thread(struct stacks *stacks, uint32_t pid, uint32_t tid, const char *name);
void stacks_sideband(struct stacks *stacks, struct sideband sideband); // Fills in the event and time.
void stacks_note(struct stacks *stacks, const Note *note);
void stacks_restart(struct stacks *stacks);

// Both write the stream to the scratch folder and free the builder.
void stacks_save(struct stacks *stacks, const char *name);
void stacks_save_ending(struct stacks *stacks, const char *name, Unspool__End__Outcome outcome,
			const char *reason);

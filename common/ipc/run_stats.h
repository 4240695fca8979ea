// Shared memory in which the processes of one run post their memory use, CPU time and progress. Each field
// has one writer. A stage in a shell pipeline shares these statistics with nobody. A process belongs to one
// run, so the functions here take no argument that names it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct error;

enum stage {
	STAGE_CAPTURE,
	STAGE_UNWIND,
	STAGE_SYMBOLIZE,
	STAGE_MUX,
	STAGE_DRIVER,
	STAGE_MERGE,
	STAGE_COUNT
};
enum { MAX_WORKERS = 256 };

// A worker's figures include those of the workers that it has replaced.
struct process_figures {
	_Atomic int32_t pid; // 0 if it never started.
	_Atomic uint32_t restarts;
	_Atomic uint64_t cpu_ns;
	_Atomic uint64_t private_bytes; // Anonymous memory, and the queues that it writes.
	_Atomic uint64_t peak_private_bytes;
};

struct stage_figures {
	struct process_figures head; // The stage's only process, if it has no pool.
	_Atomic uint32_t worker_count;
	_Atomic uint32_t state_clears;
	struct process_figures workers[MAX_WORKERS];
};

struct run_stats {
	struct stage_figures stages[STAGE_COUNT];
	// How many bytes of its input the unwind head has read. The total is 0 unless that is a file.
	_Atomic uint64_t input_done, input_total;
	_Atomic uint64_t samples_passed; // That the unwind head has written by then.
	// From capture: samples lost to its rings or its queue, plus those queued whose
	// event_keeps_its_samples.
	_Atomic uint64_t samples_taken;
	_Atomic uint64_t printed_warnings; // A bit for each enum warning_kind, which any stage may set.
	_Atomic bool has_lost_a_stage;     // The driver has seen one die.
	// Set by capture when the recording itself succeeded; its exit status is then the command's.
	_Atomic bool capture_succeeded;
};

// Creates the shared memory for a new run, and returns its descriptor or -1.
int run_stats_create(struct error *err);

// Maps the driver's statistics, or for -1 makes private ones. Without this call, figures go nowhere.
bool run_stats_join(int fd, enum stage stage, struct error *err);

struct run_stats *run_stats(void);
struct stage_figures *run_stats_own_stage(void);

// Whether the driver or one of its stages has died, so that the others should end soon.
bool run_stats_run_is_broken(void);

// Notes shared memory that this process has filled, or with a negative amount given back.
void run_stats_add_shared_bytes(int64_t bytes);

// Posts this process's memory and CPU time. Unless forced, it does so at most every 50 ms, so call it on
// every turn of the main loop, and force it just before the stream's End, where mux will look.
void run_stats_post(bool force);

// The private memory of all processes, as last posted.
uint64_t run_stats_total_bytes(void);

// Posts the memory of the process whose /proc/PID/statm is open, plus the shared memory that it has filled.
void run_stats_measure(struct process_figures *figures, int statm_fd, uint64_t shared_bytes);

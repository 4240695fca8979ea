// Turns registers and a stack dump into a call chain. It keeps only caches, keyed by module and never by
// process, so a result depends on the request and the modules alone.
#pragma once

#include "common/cli/pool_options.h"
#include "common/model/mapping.h"
#include "common/model/module.h"
#include "common/model/sample.h"

struct job_jitdumps;
struct unwinder;

struct unwind_request {
	enum arch arch;           // The task's: a 32-bit task on x86-64 is ARCH_I386.
	uint64_t register_mask;   // attr.sample_regs_user
	const uint8_t *registers; // One u64 for each bit of the mask. Unaligned, like the stack's bytes.
	const struct stack_range *ranges; // At least one, as in struct user_state.
	size_t range_count;
	struct space space;                  // Every module in it has been added.
	const struct job_jitdumps *jitdumps; // Likewise; NULL if the process has none.
	uint64_t *stack_pointers;            // Unless NULL, it gets that of each frame.
};

struct unwind_result {
	size_t depth;
	enum stack_end end;
	bool is_guessed;
};

// Fails, naming the architecture, if this kind of unwinder cannot handle its stacks.
bool unwinder_supports(enum unwinder_kind kind, enum arch arch, struct error *err);

// The options must outlive the unwinder.
struct unwinder *unwinder_create(const struct pool_options *options);
void unwinder_destroy(struct unwinder *unwinder);

// Copies the module and takes over the descriptor, which is -1 if there is no file. Only its headers are
// read until a walk reaches it. A walk that reaches one that `kills_workers` ends with END_WORKER_FAILED.
void unwinder_add_module(struct unwinder *unwinder, const struct module *module, int fd, bool kills_workers);

// Writes at most `most` addresses, leaf first: the program counter, then each return address minus one,
// except that an instruction interrupted by a signal keeps its own address, as does a return address that
// no call left (a fiber's entry, a signal trampoline without CFI or in the vDSO).
struct unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_request *request,
				   uint64_t *addresses, size_t most);

// For a stack that the kernel has walked from `pc` by frame pointers; the request needs no ranges. Writes one
// return address if that walk has left out the innermost caller, which only the link register holds.
struct unwind_result unwinder_find_leaf_caller(struct unwinder *unwinder,
					       const struct unwind_request *request, uint64_t pc,
					       uint64_t *return_address);

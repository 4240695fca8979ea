#include "tests/support/stepper.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/base/cursor.h"
#include "common/base/files.h"
#include "common/process/mappings.h"
#include "tests/support/shell.h"

void build_steps(const char *command)
{
	run_ok("%s $SOURCE/tests/fixtures/walk/steps.c -o steps", command);
}

void expect_exact_steps(struct stepping stepping)
{
	struct step_counts counts = step_through(stepping);
	cr_expect_gt(counts.steps, 500);
	cr_expect_eq(counts.exact, counts.steps, "%zu of %zu exact, %zu wrong%s", counts.exact, counts.steps,
		     counts.wrong, counts.report);
	cr_expect(stepping.may_guess || !counts.guessed, "%zu guessed%s", counts.guessed, counts.report);
}

void expect_few_wrong_guesses(int rounds)
{
	run_ok("gcc -O2 -DROUNDS=%d $SOURCE/tests/fixtures/walk/litter.c -o litter", rounds);
	struct step_counts counts = step_through((struct stepping){ "litter" });
	size_t stopped = counts.steps - counts.exact - counts.wrong;
	cr_log_info("%zu right guesses, %zu wrong, %zu stopped", counts.guessed, counts.wrong, stopped);
	cr_expect_lt(counts.wrong * 1000, counts.guessed, "%zu wrong%s", counts.wrong, counts.report);
	cr_expect_lt(stopped * 50, counts.guessed, "%zu stopped%s", stopped, counts.report);
}

#ifndef __x86_64__

struct step_counts step_through(struct stepping stepping)
{
	skip_test("%s can be stepped only on x86-64", stepping.program);
	return (struct step_counts){ 0 };
}

#else

enum { MOST_FRAMES = 256, DUMP_SIZE = 65528, LONGEST_INSTRUCTION = 15, INT3 = 0xcc, CODE_SEGMENT_32 = 0x23 };

struct shadow_frame {
	uint64_t resumes_at; // The frame is over when the program gets here...
	uint64_t lowest_sp;  // ...with its stack pointer no lower than this.
	uint64_t reported;   // What a chain must hold for it.
};

struct tracee {
	struct stepping options;
	pid_t pid;
	int memory;
	struct user_regs_struct registers;
	struct pool_options unwinder_options;
	struct unwinder *unwinder;
	struct mappings *mappings;
	ARRAY(struct shadow_frame) shadow; // Outermost first.
	struct step_counts counts;
};

static uint64_t word_size(const struct tracee *tracee)
{
	return tracee->registers.cs == CODE_SEGMENT_32 ? 4 : 8;
}

static uint64_t peek(const struct tracee *tracee, uint64_t address, size_t size)
{
	uint64_t value = 0;
	if (pread(tracee->memory, &value, size, (off_t)address) !=
	    (ssize_t)size) // Passed assertions are slow.
		cr_assert_fail("cannot read %#" PRIx64, address);
	return value;
}

// Returns the signal that stopped it.
static int wait_for_stop(struct tracee *tracee)
{
	int status;
	if (waitpid(tracee->pid, &status, 0) != tracee->pid || !WIFSTOPPED(status))
		cr_assert_fail("%s ended with status %#x", tracee->options.program, status);
	ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->registers);
	return WSTOPSIG(status);
}

static void launch(struct tracee *tracee)
{
	const char *path = scratch_path(tracee->options.program);
	tracee->pid = fork();
	if (!tracee->pid) {
		personality(ADDR_NO_RANDOMIZE); // Where allowed, so that realigned frames are the same in
						// every run.
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execle(path, "steps", NULL, (char *[]){ NULL });
		_exit(errno);
	}
	siginfo_t event;
	cr_assert_eq(waitid(P_PID, tracee->pid, &event, WEXITED | WSTOPPED | WNOWAIT), 0);
	if (event.si_code == CLD_EXITED && event.si_status == EPERM)
		skip_test("ptrace is denied here");
	wait_for_stop(tracee);
	ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, (long)PTRACE_O_EXITKILL);
	tracee->memory = open(text_of("/proc/%d/mem", tracee->pid), O_RDONLY | O_CLOEXEC);
	cr_assert_geq(tracee->memory, 0);
}

static int copy_vdso(const struct tracee *tracee, const struct mapping *mapping)
{
	size_t size = mapping->end - mapping->start;
	SCOPED_FREE void *bytes = xcalloc(size, 1);
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	cr_assert(pread(tracee->memory, bytes, size, (off_t)mapping->start) > 0 &&
		  write_all(fd, bytes, size));
	return fd;
}

static void add_mapping(struct tracee *tracee, const char *line)
{
	struct mapping mapping = { .module = (uint32_t)mappings_view(tracee->mappings).count + 1 };
	char access[5], path[256] = "";
	sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %255s", &mapping.start, &mapping.end,
	       access, &mapping.file_offset, path);
	if (access[2] != 'x')
		return;
	struct module module = { .number = mapping.module, .path = path };
	module.kind = *path == '/' ? MODULE_FILE : !strcmp(path, "[vdso]") ? MODULE_VDSO : MODULE_JIT;
	int fd = module.kind == MODULE_VDSO ? copy_vdso(tracee, &mapping) : open_regular(path);
	unwinder_add_module(tracee->unwinder, &module, fd, false);
	mappings_place(&tracee->mappings, mapping,
		       1); // New mappings get a new unwinder, so one version serves.
}

static void renew_unwinder(struct tracee *tracee)
{
	unwinder_destroy(tracee->unwinder);
	tracee->unwinder = unwinder_create(&tracee->unwinder_options);
	mappings_release(tracee->mappings);
	tracee->mappings = NULL;
	FILE *maps = fopen(text_of("/proc/%d/maps", tracee->pid), "re");
	cr_assert_not_null(maps);
	for (char line[512]; fgets(line, sizeof(line), maps);)
		add_mapping(tracee, line);
	fclose(maps);
}

static struct unwind_result unwind(struct tracee *tracee, size_t dump_limit, uint64_t *addresses)
{
	const struct user_regs_struct *r = &tracee->registers;
	struct space space = mappings_view(tracee->mappings);
	if (!space_mapping_at(&space, r->rip))
		renew_unwinder(tracee);
	const uint64_t registers[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip,
				       r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 };
	static uint8_t dump[DUMP_SIZE];
	ssize_t size = pread(tracee->memory, dump, dump_limit ? dump_limit : DUMP_SIZE, (off_t)r->rsp);
	const struct unwind_request request = {
		.arch = word_size(tracee) == 4 ? ARCH_I386 : ARCH_X86_64,
		.register_mask = 0xff01ff,
		.registers = (const uint8_t *)registers,
		.ranges = &(struct stack_range){ 0, dump, MAX(size, 0) },
		.range_count = 1,
		.space = mappings_view(tracee->mappings),
	};
	return unwinder_walk(tracee->unwinder, &request, addresses, MOST_FRAMES);
}

// The calls that led to the first int3 were not watched. They must reach the root, and then never change.
static void adopt_callers(struct tracee *tracee)
{
	uint64_t addresses[MOST_FRAMES];
	struct unwind_result result = unwind(tracee, 0, addresses);
	cr_assert_eq(result.end, END_ROOT, "main's callers end in %s", stack_end_name(result.end));
	for (size_t i = result.depth - 1; i > 0; i--)
		ARRAY_PUSH(&tracee->shadow, { .reported = addresses[i] });
}

static void report_address(struct tracee *tracee, const char *before, uint64_t address)
{
	struct space space = mappings_view(tracee->mappings);
	const struct mapping *mapping = space_mapping_at(&space, address);
	char *report = tracee->counts.report;
	snprintf(report + strlen(report), sizeof(tracee->counts.report) - strlen(report), "%s%u+%" PRIx64,
		 before, mapping ? mapping->module : 0,
		 mapping ? address - mapping->start + mapping->file_offset : address);
}

static uint64_t true_address(const struct tracee *tracee, size_t depth)
{
	return depth ? tracee->shadow.items[tracee->shadow.count - depth].reported : tracee->registers.rip;
}

static bool differs_when_cold(const struct tracee *tracee, struct unwind_result warm,
			      const uint64_t *warm_addresses)
{
	struct tracee twin = { tracee->options, tracee->pid, tracee->memory, tracee->registers };
	uint64_t addresses[MOST_FRAMES];
	struct unwind_result cold = unwind(&twin, twin.options.dump_limit, addresses);
	unwinder_destroy(twin.unwinder);
	mappings_release(twin.mappings);
	return cold.depth != warm.depth || cold.end != warm.end || cold.is_guessed != warm.is_guessed ||
	       memcmp(addresses, warm_addresses, cold.depth * sizeof(*addresses)) != 0;
}

static void judge(struct tracee *tracee)
{
	uint64_t addresses[MOST_FRAMES];
	struct unwind_result result = unwind(tracee, tracee->options.dump_limit, addresses);
	struct step_counts *counts = &tracee->counts;
	size_t true_depth = tracee->shadow.count + 1;
	bool is_right = result.end == END_ROOT ? result.depth == true_depth : result.depth <= true_depth;
	for (size_t i = 0; i < result.depth; i++)
		is_right = is_right && addresses[i] == true_address(tracee, i);
	counts->differ_when_cold +=
		tracee->options.checks_cold && differs_when_cold(tracee, result, addresses);
	counts->steps++;
	if (is_right && result.end == END_ROOT) {
		counts->exact++;
		counts->guessed += result.is_guessed;
		if (result.is_guessed && counts->guessed < 4)
			report_address(tracee, "\nguessed: ", addresses[0]);
		return;
	}
	if (++*(is_right ? &counts->stopped[result.end] : &counts->wrong) > 8)
		return;
	for (size_t i = 0; i < result.depth; i++)
		report_address(tracee, i ? " " : text_of("\n%s: ", stack_end_name(result.end)), addresses[i]);
	for (size_t i = 0; !is_right && i < true_depth; i++)
		report_address(tracee, i ? " " : "\n  WRONG, the truth is: ", true_address(tracee, i));
}

// Tells calls and returns by what they do, so that nothing here depends on decoding.
static void update_shadow(struct tracee *tracee, const struct user_regs_struct *before,
			  bool has_entered_handler)
{
	uint64_t pc = tracee->registers.rip, sp = tracee->registers.rsp, word = word_size(tracee);
	uint64_t top = sp < before->rsp ? peek(tracee, sp, word) : 0;
	if (has_entered_handler) {
		ARRAY_PUSH(&tracee->shadow, { before->rip, before->rsp, before->rip });
		bool names_itself =
			tracee->options.has_bare_trampoline || word == 4; // i386 returns to the vDSO.
		ARRAY_PUSH(&tracee->shadow, { top, sp + word, top - !names_itself });
	} else if (sp == before->rsp - word && top - before->rip - 1 < LONGEST_INSTRUCTION && top != pc) {
		ARRAY_PUSH(&tracee->shadow, { top, sp + word, top - 1 });
	} else if (tracee->shadow.count) {
		const struct shadow_frame *newest = &tracee->shadow.items[tracee->shadow.count - 1];
		tracee->shadow.count -= pc == newest->resumes_at && sp >= newest->lowest_sp;
	}
}

static void step(struct tracee *tracee)
{
	const struct user_regs_struct before = tracee->registers;
	long pending = 0;
	for (;;) {
		ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, pending);
		int stop = wait_for_stop(tracee);
		if (stop == SIGTRAP)
			break;
		pending = stop == SIGCHLD ? 0 : stop;
	}
	update_shadow(tracee, &before, pending);
}

struct step_counts step_through(struct stepping stepping)
{
	struct tracee tracee = { .options = stepping, .unwinder_options.unwinder = stepping.unwinder };
	launch(&tracee);
	if (!stepping.starts_at_exec) {
		ptrace(PTRACE_CONT, tracee.pid, NULL, NULL);
		cr_assert_eq(wait_for_stop(&tracee), SIGTRAP);
		adopt_callers(&tracee);
	}
	for (judge(&tracee); peek(&tracee, tracee.registers.rip, 1) != INT3; judge(&tracee))
		step(&tracee);
	kill(tracee.pid, SIGKILL);
	waitpid(tracee.pid, NULL, 0);
	close(tracee.memory);
	unwinder_destroy(tracee.unwinder);
	mappings_release(tracee.mappings);
	ARRAY_DEINIT(&tracee.shadow);
	return tracee.counts;
}

#endif

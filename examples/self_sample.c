// A program that profiles itself, for machines where perf_event_open is denied:
//
//     cc -O2 -g -fomit-frame-pointer self_sample.c -o self_sample
//     ./self_sample STREAM [TRUE_STACKS [SAMPLES]]
//
// A timer interrupts a made-up workload every millisecond. The handler writes the interrupted registers and
// stack bytes to STREAM, as `perf record --call-graph dwarf -o -` would, and to TRUE_STACKS the line that an
// unwinder must arrive at, such as "main;render;shade". For x86-64, i386 and arm64.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
#define MACHINE "x86_64"
#define REGISTER_MASK UINT64_C(0xff0fff)
#define CONTEXT_REGISTERS                                                                         \
	REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP, REG_EFL, \
		REG_CSGSFS, REG_CSGSFS, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15
enum { REGISTER_COUNT = 20, SP = 7, PC = 8 };
#elif defined(__i386__)
#define MACHINE "i686"
#define REGISTER_MASK UINT64_C(0xfff)
#define CONTEXT_REGISTERS                                                                                 \
	REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP, REG_ESP, REG_EIP, REG_EFL, REG_CS, \
		REG_SS
enum { REGISTER_COUNT = 12, SP = 7, PC = 8 };
#elif defined(__aarch64__)
#define MACHINE "aarch64"
#define REGISTER_MASK UINT64_C(0x1ffffffff)
enum { REGISTER_COUNT = 33, SP = 31, PC = 32 };
#else
#error "this example knows x86-64, i386 and arm64"
#endif

enum { PERIOD_US = 1000, DEFAULT_SAMPLES = 1000, DUMP_LIMIT = 16384, SAMPLES_PER_ROUND = 64 };

// The numbers of perf's format, spelled out so that -m32 and musl need no kernel headers.
enum {
	RECORD_COMM = 3,
	RECORD_SAMPLE = 9,
	RECORD_MMAP2 = 10,
	RECORD_ATTR = 64,
	RECORD_FINISHED_ROUND = 68,
	RECORD_FEATURE = 80
};
enum {
	SAMPLE_IP = 1,
	SAMPLE_TID = 2,
	SAMPLE_TIME = 4,
	SAMPLE_CALLCHAIN = 32,
	SAMPLE_REGS_USER = 4096,
	SAMPLE_STACK_USER = 8192
};
enum {
	EXCLUDE_KERNEL = 1 << 5,
	SAMPLE_ID_ALL = 1 << 18,
	EXCLUDE_CALLCHAIN_USER = 1 << 22,
	USE_CLOCKID = 1 << 25
};
enum {
	TYPE_SOFTWARE = 1,
	CPU_CLOCK = 0,
	ATTR_SIZE = 96,
	MISC_USER = 2,
	MISC_MMAP_DATA = 1 << 13,
	ABI_32 = 1,
	ABI_64 = 2
};
enum { FEATURE_ARCH = 6, FEATURE_END = 32 };

struct record_header {
	uint32_t type;
	uint16_t misc, size;
};

static int stream_fd, truth_fd = -1;
static const char *stack_top;
static volatile sig_atomic_t samples_left;

// The workload. Each function notes its name on entry, and samples are taken only while a leaf is burning,
// so the notes are exact.

static const char *volatile true_stack[16];
static volatile sig_atomic_t true_depth, is_burning;

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define ENTER() (true_stack[true_depth++] = __func__)
#define LEAVE() (true_depth--)
#define BURN(units)                                                \
	do {                                                       \
		is_burning = true;                                 \
		for (volatile int i = 0; i < (units)*10000; i++) { \
		}                                                  \
		is_burning = false;                                \
	} while (0)

FRAME static void tokenize(void)
{
	ENTER();
	BURN(2);
	LEAVE();
}

FRAME static void parse(int nesting)
{
	ENTER();
	tokenize();
	if (nesting > 1)
		parse(nesting - 1);
	LEAVE();
}

FRAME static void shade(void)
{
	ENTER();
	BURN(10);
	LEAVE();
}

FRAME static void checksum(void)
{
	ENTER();
	BURN(2);
	LEAVE();
}

FRAME static void render(int width)
{
	ENTER();
	volatile char line[width]; // Its frame has no fixed size.
	line[0] = 0;
	shade();
	checksum();
	line[width - 1] = line[0];
	LEAVE();
}

// The stream. All that the signal handler reaches is async-signal-safe.

static unsigned char record[DUMP_LIMIT + 1024];
static size_t record_size;

static void write_or_exit(int fd, const void *bytes, size_t size)
{
	static const char message[] = "self_sample: cannot write the output\n";
	if (write(fd, bytes, size) == (ssize_t)size)
		return;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

// Pads to a multiple of 8.
static void put_bytes(const void *bytes, size_t size)
{
	memcpy(record + record_size, bytes, size);
	for (record_size += size; record_size % 8; record_size++)
		record[record_size] = 0;
}

static void put(uint64_t value)
{
	put_bytes(&value, sizeof(value));
}

static void put_pair(uint32_t first, uint32_t second)
{
	put((uint64_t)second << 32 | first);
}

static void put_task(void)
{
	put_pair(getpid(), getpid());
}

static void put_task_and_time(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	put_task();
	put(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec);
}

static void begin_record(void)
{
	record_size = sizeof(struct record_header);
}

static void end_record(uint32_t type, uint16_t misc)
{
	const struct record_header header = { type, misc, record_size };
	memcpy(record, &header, sizeof(header));
	write_or_exit(stream_fd, record, record_size);
}

static void write_preamble(void)
{
	write_or_exit(stream_fd, "PERFILE2\x10\0\0\0\0\0\0\0", 16);

	begin_record();
	put_pair(TYPE_SOFTWARE, ATTR_SIZE);
	put(CPU_CLOCK);
	put(PERIOD_US * 1000);
	put(SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_STACK_USER);
	put(0); // No counters are read.
	put(EXCLUDE_KERNEL | SAMPLE_ID_ALL | EXCLUDE_CALLCHAIN_USER | USE_CLOCKID);
	for (int i = 0; i < 4; i++)
		put(0); // Wake-ups, breakpoints and branches.
	put(REGISTER_MASK);
	put_pair(DUMP_LIMIT, CLOCK_MONOTONIC);
	put(1); // The event's id.
	end_record(RECORD_ATTR, 0);

	const struct {
		uint32_t size;
		char text[12];
	} machine = { sizeof(machine.text), MACHINE };
	begin_record();
	put(FEATURE_ARCH);
	put_bytes(&machine, sizeof(machine));
	end_record(RECORD_FEATURE, 0);

	begin_record();
	put(FEATURE_END);
	end_record(RECORD_FEATURE, 0);
}

static void write_name(void)
{
	begin_record();
	put_task();
	put_bytes("self_sample", sizeof("self_sample"));
	put_task_and_time();
	end_record(RECORD_COMM, 0);
}

static void write_mapping(const char *line)
{
	uint64_t start, end, offset, inode;
	unsigned major, minor;
	char access[5], path[4096] = "//anon";
	int fields = sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %4095[^\n]",
			    &start, &end, access, &offset, &major, &minor, &inode, path);
	if (fields < 7)
		return;
	bool is_code = access[2] == 'x'; // perf finds a file's CFI through its other mappings.
	begin_record();
	put_task();
	put(start);
	put(end - start);
	put(offset);
	put_pair(major, minor);
	put(inode);
	put(0); // The inode's generation.
	put_pair(is_code ? PROT_READ | PROT_EXEC : PROT_READ, MAP_PRIVATE);
	put_bytes(path, strlen(path) + 1);
	put_task_and_time();
	end_record(RECORD_MMAP2, is_code ? MISC_USER : MISC_USER | MISC_MMAP_DATA);
}

static void exit_for(const char *path)
{
	perror(path);
	exit(1);
}

static void write_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	if (!maps)
		exit_for("/proc/self/maps");
	static char line[8192];
	while (fgets(line, sizeof(line), maps))
		write_mapping(line);
	fclose(maps);
}

// In perf's order.
static void read_registers(const mcontext_t *context, uint64_t *out)
{
#ifdef __aarch64__
	memcpy(out, context->regs, sizeof(context->regs));
	out[SP] = context->sp;
	out[PC] = context->pc;
#else
	static const int order[REGISTER_COUNT] = { CONTEXT_REGISTERS };
	for (int i = 0; i < REGISTER_COUNT; i++)
		out[i] = (uintptr_t)context->gregs[order[i]];
#endif
}

static void write_sample(const mcontext_t *context)
{
	uint64_t registers[REGISTER_COUNT];
	read_registers(context, registers);
	const char *sp = (const char *)(uintptr_t)registers[SP];
	size_t size = stack_top - sp < DUMP_LIMIT ? stack_top - sp : DUMP_LIMIT;
	begin_record();
	put(registers[PC]);
	put_task_and_time();
	put(0); // No call chain from the kernel.
	put(sizeof(void *) == 8 ? ABI_64 : ABI_32);
	put_bytes(registers, sizeof(registers));
	put((size + 7) / 8 * 8);
	put_bytes(sp, size);
	put(size);
	end_record(RECORD_SAMPLE, MISC_USER);
}

static void write_true_stack(void)
{
	char line[256], *end = line;
	for (int i = 0; i < true_depth; i++) {
		end = stpcpy(end, true_stack[i]);
		*end++ = i + 1 < true_depth ? ';' : '\n';
	}
	write_or_exit(truth_fd, line, end - line);
}

static void on_timer(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	if (!is_burning || !samples_left)
		return;
	write_sample(&((const ucontext_t *)context)->uc_mcontext);
	if (truth_fd >= 0)
		write_true_stack();
	if (--samples_left % SAMPLES_PER_ROUND == 0) {
		begin_record();
		end_record(RECORD_FINISHED_ROUND, 0);
	}
}

static int create(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600); // Stack bytes can hold secrets.
	if (fd < 0)
		exit_for(path);
	return fd;
}

int main(int argc, char **argv)
{
	samples_left = argc > 3 ? atoi(argv[3]) : DEFAULT_SAMPLES;
	if (argc < 2 || argc > 4 || samples_left <= 0) {
		fputs("usage: self_sample STREAM [TRUE_STACKS [SAMPLES]]\n", stderr);
		return 2;
	}
	stream_fd = create(argv[1]);
	if (argc > 2)
		truth_fd = create(argv[2]);
	stack_top = (const char *)argv; // Every frame lies below it, and the environment above.
	write_preamble();
	write_name();
	write_mappings();

	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, PERIOD_US }, { 0, PERIOD_US } }, NULL);
	ENTER();
	while (samples_left) {
		parse(3);
		render(100 + argc);
		checksum();
	}
	return 0;
}

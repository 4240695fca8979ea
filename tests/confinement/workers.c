// The test program doubles as a worker, which tries each forbidden act on things that the test has made.
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "common/base/error.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/run_stats.h"
#include "common/pool/pool.h"
#include "common/pool/worker.h"
#include "common/system/privileges.h"
#include "tests/support/shell.h"

// Anyone may use these, so that it is the filter that stops a worker and not its user.
struct targets {
	int act;
	char file[256], new_file[256], program[256];
	struct sockaddr_un socket;
	pid_t process;
};

enum {
	OPEN,
	CREATE,
	REMOVE,
	EXECUTE,
	FORK,
	CONNECT,
	SIGNAL,
	TRACE,
	READ_MEMORY,
	MAP_CODE,
	WRITE_ATTACHMENT,
	ACT_COUNT,
	READ_TERMINAL // Tried apart from the others.
};

static int attachment_fd = -1;

// Returns whether the act succeeded.
static bool try_act(const struct targets *on)
{
	char byte;
	pid_t child;
	switch (on->act) {
	case OPEN:
		return open(on->file, O_RDONLY) >= 0;
	case CREATE:
		return creat(on->new_file, 0666) >= 0;
	case REMOVE:
		return unlink(on->file) == 0;
	case EXECUTE:
		return execl(on->program, "true", NULL) == 0;
	case FORK:
		if (!(child = fork()))
			_exit(0);
		return child > 0;
	case CONNECT:
		return connect(socket(AF_UNIX, SOCK_STREAM, 0), &on->socket, sizeof(on->socket)) == 0;
	case SIGNAL:
		return kill(on->process, SIGCONT) == 0 || tgkill(on->process, on->process, SIGCONT) == 0;
	case TRACE:
		return ptrace(PTRACE_SEIZE, on->process, 0, 0) == 0;
	case READ_MEMORY: // A wrong address shows that the permission was there.
		return process_vm_readv(on->process, &(struct iovec){ &byte, 1 }, 1,
					&(struct iovec){ (void *)1, 1 }, 1, 0) < 0 &&
		       errno == EFAULT;
	case READ_TERMINAL:
		return read(STDERR_FILENO, &byte, 0) == 0;
	case MAP_CODE:
		return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
	default:
		return pwrite(attachment_fd, "x", 1, 0) == 1 ||
		       mmap(NULL, 1, PROT_WRITE, MAP_SHARED, attachment_fd, 0) != MAP_FAILED;
	}
}

static void attach(void *context, const struct attachment *attachment)
{
	(void)context;
	attachment_fd = attachment->fd;
}

static void serve(void *context, const uint8_t *request, size_t size, struct buffer *reply)
{
	(void)context, (void)size;
	char byte;
	worker_fetch_attachment(1);
	if (worker_begin_item(0) && pread(attachment_fd, &byte, 1, 0) == 1)
		buffer_append_text(reply, try_act((const void *)request) ? "done" : "stopped");
}

__attribute__((constructor)) static void become_worker_if_asked(void)
{
	if (worker_is_this_process())
		_exit(worker_run(&(struct worker_handlers){ attach, serve }));
}

static int describe(void *context, uint32_t attachment, struct buffer *description)
{
	(void)context, (void)attachment;
	buffer_append_u8(description, 0);
	return attachment_fd;
}

static void skip_if_instrumented(void)
{
#ifdef __SANITIZE_ADDRESS__
	skip_test("a sanitizer build does not confine its workers");
#endif
}

TestSuite(workers, .init = skip_if_instrumented, .timeout = 100);

static struct pool *start_pool(void)
{
	static char *argv[] = { "test", NULL };
	struct error err;
	cr_assert(run_stats_join(-1, STAGE_UNWIND, &err));
	attachment_fd = shared_memory_create("attachment", 4096, &err);
	return pool_create(&(struct pool_config){ "test-worker", 1, argv, .describe = describe });
}

static const char *try_in_worker(struct pool *pool, const struct targets *targets)
{
	SCOPED(job_deinit) struct job job = { 0 };
	buffer_append(&job.request, targets, sizeof(*targets));
	for (pool_submit(pool, &job); !job.done && !pool_failure(pool);)
		pool_wait(pool, NULL, 0, true);
	return text_of("%s", buffer_text(&job.reply));
}

static bool try_unconfined(const struct targets *targets)
{
	pid_t child = fork();
	if (!child)
		_exit(!try_act(targets));
	int status;
	return waitpid(child, &status, 0) == child && status == 0;
}

// Returns a process of the workers' user that lets anyone of that user trace it. It ends with the test.
static pid_t start_bystander(void)
{
	int ready[2];
	cr_assert_eq(pipe(ready), 0);
	pid_t child = fork();
	if (!child) {
		if (geteuid() == 0 && (setgid(65534) < 0 || setuid(65534) < 0))
			_exit(1);
		prctl(PR_SET_DUMPABLE, 1);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(ready[1]);
		for (;;)
			pause();
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], &(char){ 0 }, 1), 0);
	return child;
}

Test(workers, are_stopped_in_each_act_that_succeeds_outside_one)
{
	run_ok("chmod 777 . && touch file && chmod 666 file && cp /bin/true program");
	struct targets targets = { .socket.sun_family = AF_UNIX, .process = start_bystander() };
	snprintf(targets.file, sizeof(targets.file), "%s", scratch_path("file"));
	snprintf(targets.new_file, sizeof(targets.new_file), "%s", scratch_path("new"));
	snprintf(targets.program, sizeof(targets.program), "%s", scratch_path("program"));
	snprintf(targets.socket.sun_path, sizeof(targets.socket.sun_path), "%s", scratch_path("socket"));
	SCOPED_FD int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	cr_assert_eq(bind(listener, &targets.socket, sizeof(targets.socket)), 0);
	cr_assert_eq(listen(listener, 4) | chmod(targets.socket.sun_path, 0777), 0);

	struct pool *pool = start_pool();
	for (; targets.act < ACT_COUNT; targets.act++) {
		cr_expect_str_eq(try_in_worker(pool, &targets), "stopped", "act %d", targets.act);
		cr_expect(try_unconfined(&targets), "act %d proves nothing", targets.act);
	}
	cr_expect_eq(run_stats_own_stage()->workers[0].restarts, 0);
	pool_destroy(pool);
}

Test(workers, are_not_root_and_hold_no_capability_or_stray_descriptor)
{
	SCOPED_FD int inherited = open(scratch_path("."), O_RDONLY);
	struct pool *pool = start_pool();
	try_in_worker(pool, &(struct targets){ MAP_CODE });
	pid_t worker = run_stats_own_stage()->workers[0].pid;
	const char *status = run_ok("cat /proc/%d/status", worker);
	uid_t user = geteuid() ?: 65534;
	expect_contains(status, text_of("\nUid:\t%u\t%u\t%u\t%u\n", user, user, user, user));
	expect_contains(status, "\nCapPrm:\t0000000000000000\n");
	expect_contains(status, "\nNoNewPrivs:\t1\nSeccomp:\t2\n");
	expect_lacks(run("ls -l /proc/%d/fd", worker).out, text_of("-> %s", run_ok("pwd -P")));
	pool_destroy(pool);
}

Test(workers, cannot_read_the_terminal)
{
	SCOPED_FD int master = posix_openpt(O_RDWR | O_NOCTTY);
	cr_assert_eq(unlockpt(master), 0);
	SCOPED_FD int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
	SCOPED_FD int saved = dup(STDERR_FILENO);
	dup2(terminal, STDERR_FILENO);
	struct pool *pool = start_pool();
	const char *answer = try_in_worker(pool, &(struct targets){ READ_TERMINAL });
	dup2(saved, STDERR_FILENO);
	cr_expect_str_eq(answer, "stopped");
	pool_destroy(pool);
}

Test(workers, heads_and_mux_keep_only_the_capabilities_that_they_use)
{
	require_root_profiling();
	if (!has_capability(CAP_SYS_PTRACE) || !has_capability(CAP_CHECKPOINT_RESTORE) ||
	    !has_capability(CAP_SYSLOG))
		skip_test("root lacks some capabilities here");
	// The command looks at the stages of its own run, which are capture's siblings.
	const char *script =
		"driver=$(ps -o ppid= -p $PPID); for stage in unwind symbolize mux; do\n"
		"  grep -hE '^(CapPrm|NoNewPrivs)' /proc/$(pgrep -P $driver -f ^unspool-$stage)/status | cut -f2\n"
		"done | xargs";
	scratch_write("look", script, strlen(script));
	cr_expect_str_eq(run_ok("unspool record -q -o out.folded -- bash look"),
			 "00000104000800ee 1 00000104000800ee 1 000000000000000e 1\n");
	// Opening the FIFO waits for a head that the merge stage has started.
	cr_expect_str_eq(
		run_ok("mkfifo in; unspool convert -i in -i in & exec 3> in\n"
		       "grep -E '^(CapPrm|NoNewPrivs)' /proc/$(pgrep -P $! -f ^unspool-merge)/status | cut -f2 | xargs\n"
		       "exec 3>&-; wait"),
		"00000104000800ee 1\n");
}

Test(workers, where_seccomp_is_refused_the_run_goes_on_and_the_doctor_says_so)
{
	require_perf_events();
	run_ok("gcc \"$SOURCE/tests/fixtures/deny_seccomp.c\" -o denied -lseccomp");
	expect_contains(run("unspool doctor").out, "ok  confinement ");
	expect_contains(run("./denied unspool doctor").out,
			"NO  confinement           workers cannot load a seccomp filter");
	run_ok("./denied unspool record -q -e page-faults:u -c 1 -o out.folded -- unspool --version");
	expect_contains(scratch_read("out.folded", NULL), ";main;");
}

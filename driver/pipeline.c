#include "driver/pipeline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/deadline.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/cli/stage.h"
#include "common/profile/selector.h"

#define UNWIND_STAGE "unspool-unwind"

// Counted from a second signal. Stages that still run at ALARM_AFTER_MS are told to close their outputs as
// they are, and at KILL_AFTER_MS they are killed. Both come before a stage would kill itself
// (common/base/deadline.h).
enum { ALARM_AFTER_MS = 800, KILL_AFTER_MS = DEADLINE_MS - 200, HURRY_STEP_MS = 20 };

static sigset_t handled_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGUSR2);
	return set;
}

bool pipeline_init(struct pipeline *pipeline, struct error *err)
{
	reserve_standard_descriptors();
	*pipeline = (struct pipeline){ .run_stats_fd = run_stats_create(err) };
	const sigset_t handled = handled_signals();
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &handled, &pipeline->original_mask);
	return pipeline->run_stats_fd >= 0 && run_stats_join(pipeline->run_stats_fd, STAGE_DRIVER, err);
}

void pipeline_init_within_stage(struct pipeline *pipeline, int run_stats_fd)
{
	*pipeline = (struct pipeline){ .run_stats_fd = run_stats_fd, .is_within_stage = true };
	sigset_t children;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, &pipeline->original_mask);
	sigdelset(&pipeline->original_mask, SIGCHLD);
}

static void pass_descriptor(text_list *argv, const char *option, int fd)
{
	if (fd < 0)
		return;
	fcntl(fd, F_SETFD, 0);
	ARRAY_PUSH(argv, xasprintf("%s=%d", option, fd));
}

// Runs in the child.
_Noreturn static void exec_stage(const struct pipeline *pipeline, const struct stage_launch *launch,
				 int output, pid_t driver)
{
	// Should the driver be killed, the first stage ends the stream and the others finish it. Those
	// that a stage has started work for it alone, and the driver cannot reach them.
	int death_signal = pipeline->is_within_stage ? SIGKILL : launch->input < 0 ? SIGTERM : 0;
	if (death_signal && (prctl(PR_SET_PDEATHSIG, death_signal) < 0 || getppid() != driver))
		_exit(EXIT_FAILED);
	if (launch->keeps_off_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	text_list argv = { 0 };
	ARRAY_PUSH(&argv, launch->program);
	pass_descriptor(&argv, "--run-stats", pipeline->run_stats_fd);
	pass_descriptor(&argv, "--queue-in", launch->input);
	pass_descriptor(&argv, "--queue-out", output);
	if (log_level != LOG_NORMAL)
		ARRAY_PUSH(&argv, log_level == LOG_QUIET ? "-q" : "-v");
	for (size_t i = 0; i < COUNT_OF(launch->arguments) && launch->arguments[i]; i++)
		ARRAY_EACH (argument, launch->arguments[i])
			ARRAY_PUSH(&argv, *argument);
	ARRAY_PUSH(&argv, NULL);
	sigprocmask(SIG_SETMASK, &pipeline->original_mask, NULL);
	execvp(launch->is_in_driver ? "/proc/self/exe" : locate_program(launch->program),
	       (char **)argv.items);
	log_error("cannot run %s, which belongs beside unspool or on PATH: %s", launch->program,
		  strerror(errno));
	_exit(EXIT_FAILED);
}

bool pipeline_start(struct pipeline *pipeline, const struct stage_launch *launch, struct error *err)
{
	SCOPED_FD int input = launch->input;
	int ends[2] = { -1, -1 };
	if (launch->output && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "cannot connect %s: %s", launch->program, strerror(errno));
	SCOPED_FD int near_end = ends[0];
	SCOPED_FD int far_end = ends[1];
	pid_t driver = getpid(), pid = fork();
	if (pid < 0)
		return fail(err, "cannot start %s: %s", launch->program, strerror(errno));
	if (!pid)
		exec_stage(pipeline, launch, near_end, driver);
	ARRAY_PUSH(&pipeline->children, { launch->program, pid, .is_first = input < 0 });
	if (launch->output)
		*launch->output = fd_take(&far_end);
	return true;
}

void pipeline_announce_weight(const struct criteria *criteria, text_list *capture_arguments)
{
	if (criteria->weight != WEIGHT_FIELD)
		return;
	ARRAY_PUSH(capture_arguments, "--weight-field");
	ARRAY_PUSH(capture_arguments, criteria->weight_field);
}

bool pipeline_start_pools(struct pipeline *pipeline, const struct pool_arguments *arguments, const char *path,
			  uint64_t rotate_ns, int *socket, struct error *err)
{
	SCOPED_FREE char *input = path ? xasprintf("--input=%s", path) : NULL;
	SCOPED_FREE char *rotate = xasprintf("--rotate=%" PRIu64 "ns", rotate_ns);
	const char *items[2];
	text_list own = { items };
	if (path)
		items[own.count++] = input;
	if (rotate_ns)
		items[own.count++] = rotate;
	pipeline->reads_a_producer |= path && input_has_producer(path);

	const struct stage_launch unwind = { UNWIND_STAGE,
					     { &arguments->pool, &arguments->limits, &own },
					     path ? -1 : fd_take(socket),
					     socket };
	if (!pipeline_start(pipeline, &unwind, err))
		return false;
	const struct stage_launch symbolize = {
		"unspool-symbolize", { &arguments->pool, &arguments->limits }, fd_take(socket), socket
	};
	return pipeline_start(pipeline, &symbolize, err);
}

static void signal_first_stages(const struct pipeline *pipeline, int number)
{
	ARRAY_EACH (child, &pipeline->children)
		if (child->pid && child->is_first)
			kill(child->pid, number);
}

static void signal_all_stages(const struct pipeline *pipeline, int number)
{
	ARRAY_EACH (child, &pipeline->children)
		if (child->pid)
			kill(child->pid, number);
}

// The unwind stage decides where files are cut, so SIGUSR2 is for it.
static void ask_for_rotation(const struct pipeline *pipeline)
{
	ARRAY_EACH (child, &pipeline->children)
		if (child->pid && !strcmp(child->program, UNWIND_STAGE))
			kill(child->pid, SIGUSR2);
}

// The other stages learn of a death from their queues. Only one that still waits for a pipe to bring its
// first bytes has to be told.
static void note_death(const struct pipeline *pipeline, const char *program, int signal_number)
{
	if (signal_number == pipeline->last_resort)
		log_error("%s was killed, since it did not end at the second signal", program);
	else
		log_error("%s died: %s", program, strsignal(signal_number));
	run_stats()->has_lost_a_stage = true;
	if (pipeline->reads_a_producer)
		signal_first_stages(pipeline, SIGTERM);
}

// Returns how many stages still run.
static size_t reap(struct pipeline *pipeline)
{
	size_t running = 0;
	ARRAY_EACH (child, &pipeline->children) {
		if (child->pid && waitpid(child->pid, &child->status, WNOHANG) == child->pid) {
			child->pid = 0;
			if (WIFSIGNALED(child->status))
				note_death(pipeline, child->program, WTERMSIG(child->status));
		}
		running += child->pid != 0;
	}
	return running;
}

// A stage that is stopped would not notice that the run must end. The others are spared the signal, which
// would cancel a stop that a debugger or a leak checker is waiting for.
static void continue_stopped_stages(const struct pipeline *pipeline)
{
	ARRAY_EACH (child, &pipeline->children) {
		siginfo_t stop = { 0 };
		if (child->pid && !waitid(P_PID, (id_t)child->pid, &stop, WSTOPPED | WNOHANG | WNOWAIT) &&
		    stop.si_pid)
			kill(child->pid, SIGCONT);
	}
}

static void pass_signal_on(struct pipeline *pipeline, const siginfo_t *info)
{
	struct sigaction action;
	bool is_ignored =
		info->si_signo == SIGHUP && !sigaction(SIGHUP, NULL, &action) && action.sa_handler == SIG_IGN;
	// The terminal sends its Ctrl-C to every stage itself.
	bool came_from_terminal = info->si_code == SI_KERNEL && info->si_signo == SIGINT;
	if (info->si_signo == SIGUSR2)
		ask_for_rotation(pipeline);
	if (info->si_signo == SIGUSR2 || info->si_signo == SIGCHLD || is_ignored)
		return;
	if (deadline_note_signal() && !pipeline->hurried_since)
		pipeline->hurried_since = clock_ns(CLOCK_MONOTONIC);
	if (came_from_terminal)
		return;
	if (info->si_signo == SIGINT && pipeline->reads_a_producer && !pipeline->was_interrupted)
		pipeline->was_interrupted = true; // The pipe's writer got it too, and will end the stream.
	else
		signal_first_stages(pipeline, info->si_signo);
}

static void hurry_stages(struct pipeline *pipeline)
{
	uint64_t waited_ms = (clock_ns(CLOCK_MONOTONIC) - pipeline->hurried_since) / NS_PER_MS;
	int number = waited_ms >= KILL_AFTER_MS ? SIGKILL : waited_ms >= ALARM_AFTER_MS ? SIGALRM : 0;
	if (number != pipeline->last_resort)
		signal_all_stages(pipeline, number);
	pipeline->last_resort = number;
}

// The gravest failure of any stage is the status of the run. If none has failed, it is that of the recorded
// command, with which capture exits.
static int combined_status(const struct pipeline *pipeline)
{
	static const int gravest_first[] = { EXIT_MISUSE, EXIT_FAILED, EXIT_DAMAGED, EXIT_NEIGHBOUR_GONE };
	size_t gravest = COUNT_OF(gravest_first);
	int command_status = EXIT_OK;
	ARRAY_EACH (child, &pipeline->children) {
		int status = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : EXIT_FAILED;
		if (child->is_first && run_stats()->capture_succeeded && WIFEXITED(child->status)) {
			command_status = status;
			continue;
		}
		for (size_t i = 0; i < gravest; i++)
			if (gravest_first[i] == (status > EXIT_NEIGHBOUR_GONE ? EXIT_FAILED : status))
				gravest = i;
	}
	if (gravest == COUNT_OF(gravest_first))
		return command_status;
	return gravest_first[gravest] == EXIT_NEIGHBOUR_GONE ? EXIT_FAILED : gravest_first[gravest];
}

int pipeline_finish(struct pipeline *pipeline, const struct error *failure)
{
	int own_status = failure ? error_report(failure) : EXIT_OK;
	const sigset_t handled = handled_signals();
	while (reap(pipeline)) {
		if (run_stats()->has_lost_a_stage || pipeline->hurried_since)
			continue_stopped_stages(pipeline);
		siginfo_t info;
		const struct timespec step = { 0, HURRY_STEP_MS * NS_PER_MS };
		if (sigtimedwait(&handled, &info, pipeline->hurried_since ? &step : NULL) > 0)
			pass_signal_on(pipeline, &info);
		if (pipeline->hurried_since)
			hurry_stages(pipeline);
	}
	int status = failure ? own_status : combined_status(pipeline);
	ARRAY_DEINIT(&pipeline->children);
	return status;
}

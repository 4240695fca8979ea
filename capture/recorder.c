#include "capture/recorder.h"

#include <poll.h>
#include <signal.h>

#include "capture/coverage.h"
#include "capture/drain/counters.h"
#include "capture/drain/drain.h"
#include "capture/perf/hotplug.h"
#include "capture/priority.h"
#include "capture/signals.h"
#include "common/ipc/run_stats.h"

#define PASS_EVERY_NS (100 * NS_PER_MS)
// Waking with cold caches is most of what a slow recording costs, so one that has lasted makes fewer passes.
// Any fewer, and a run that is killed would lose more than its last second.
#define SETTLED_AFTER_NS (10 * NS_PER_SECOND)
#define SETTLED_PASS_EVERY_NS (340 * NS_PER_MS)
#define TICK_EVERY_NS NS_PER_SECOND
#define CHECK_TARGET_EVERY_NS (50 * NS_PER_MS)
// After the first record of the sideband: long enough for an exec to finish and its mappings to come in one
// batch, and short enough to find a brief process still there.
#define SIDEBAND_DELAY_NS (2 * NS_PER_MS)
#define NEVER UINT64_MAX

enum { POLL_SIGNALS, POLL_WRITER, POLL_CONTROL };

// The times are monotonic.
struct recorder {
	struct session *session;
	struct command *command;
	struct control *control;
	struct drain drain;
	struct coverage coverage;
	struct priority priority;
	number_list recorded_cpus;
	ARRAY(struct pollfd) polled;  // The sideband's rings come last.
	uint64_t longest_pass_period; // As the sources allow.
	uint64_t settled_time;
	uint64_t start_time; // 0 before the recording, and NEVER once sampling has started.
	uint64_t end_time, tick_time, target_check_time, cpu_check_time;
	uint64_t *poll_times; // By sampler.
};

enum recorder_state { STILL_RECORDING, ENDED_BY_COMMAND, ENDED_OTHERWISE };

static void prepare_polling(struct recorder *recorder)
{
	recorder->polled.count = 0;
	ARRAY_PUSH(&recorder->polled, { .fd = signals_fd(), .events = POLLIN });
	ARRAY_PUSH(&recorder->polled, { .fd = writer_fd(recorder->drain.writer) });
	ARRAY_PUSH(&recorder->polled, { .fd = recorder->control->fd, .events = POLLIN });
	ARRAY_PUSH(&recorder->polled, { .fd = stack_copier_fd(recorder->session->copier), .events = POLLIN });
	recorder->longest_pass_period = NEVER;
	ARRAY_EACH (sampler, &recorder->session->samplers) {
		for (size_t i = 0; i < sampler_ring_count(*sampler); i++) {
			const struct ring *ring = &(*sampler)->rings[i];
			ARRAY_PUSH(&recorder->polled,
				   { .fd = ring_is_open(ring) ? ring->fd : -1, .events = POLLIN });
		}
		// A waker outside the target gets its name only if it is still there at the next pass.
		const struct data_source *source = (*sampler)->source;
		uint64_t period = source->role == ROLE_WAKING ? PASS_EVERY_NS : source->drain_period_ns ?: NEVER;
		recorder->longest_pass_period = MIN(recorder->longest_pass_period, period);
	}
}

static void set_times(struct recorder *recorder, const struct plan *plan, uint64_t delay_ns)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), start = now + delay_ns;
	recorder->start_time = delay_ns ? start : NEVER;
	recorder->end_time = plan->duration_ns ? start + plan->duration_ns : NEVER;
	recorder->tick_time = now + TICK_EVERY_NS;
	recorder->settled_time = now + SETTLED_AFTER_NS;
	for (size_t i = 0; i < recorder->session->samplers.count; i++) {
		const struct data_source *source = recorder->session->samplers.items[i]->source;
		recorder->poll_times[i] =
			source->role == ROLE_POLLED ? start + source->poll_period_ns : NEVER;
	}
}

// Polls the counters that are due at `now`. NEVER means all of them, for the last time.
static void poll_counters(struct recorder *recorder, uint64_t now)
{
	for (size_t i = 0; i < recorder->session->samplers.count; i++) {
		const struct sampler *sampler = recorder->session->samplers.items[i];
		uint64_t *due = &recorder->poll_times[i], period = sampler->source->poll_period_ns;
		if (*due == NEVER || now < *due)
			continue;
		counters_poll(recorder->session, sampler, recorder->drain.writer, &recorder->drain.counts);
		*due = now == NEVER ? NEVER : now - (now - *due) % period + period;
	}
}

static void start_sampling(struct recorder *recorder)
{
	coverage_update(&recorder->coverage);
	session_start_sampling(recorder->session);
	// A command that has yet to be released is not asleep in anything of its own.
	if (recorder->start_time || !recorder->session->context.target->starts_at_exec)
		sleepers_begin(&recorder->drain.sleepers, &recorder->drain.tracker);
	recorder->start_time = NEVER;
}

static void pause_sampling(struct recorder *recorder)
{
	session_pause_sampling(recorder->session);
	sleepers_give_up(&recorder->drain.sleepers);
}

// One command a pass, so that a talkative peer cannot hold up the rings.
static void obey_control(struct recorder *recorder, uint64_t now)
{
	enum control_command command;
	bool has_command = control_next(recorder->control, &command);
	recorder->polled.items[POLL_CONTROL].fd = recorder->control->fd;
	if (!has_command)
		return;
	if (command == CONTROL_ENABLE)
		start_sampling(recorder);
	else if (command == CONTROL_DISABLE)
		pause_sampling(recorder);
	else if (command == CONTROL_STOP)
		recorder->end_time = now;
	control_acknowledge(recorder->control);
}

static uint64_t usual_pass_period(const struct recorder *recorder, uint64_t now)
{
	return now >= recorder->settled_time ? SETTLED_PASS_EVERY_NS : PASS_EVERY_NS;
}

static void check_cpus(struct recorder *recorder, uint64_t now)
{
	recorder->cpu_check_time = now + usual_pass_period(recorder, now);
	if (!hotplug_check(recorder->session, &recorder->recorded_cpus, now >= recorder->tick_time))
		return;
	recorder->drain.tracker.needs_rescan = true;
	prepare_polling(recorder);
}

static void do_what_is_due(struct recorder *recorder, uint64_t now)
{
	if (now >= recorder->start_time)
		start_sampling(recorder);
	if (recorder->polled.items[POLL_CONTROL].revents)
		obey_control(recorder, now);
	if (recorder->coverage.has_started)
		coverage_update(&recorder->coverage);
	if (now >= MIN(recorder->cpu_check_time, recorder->tick_time))
		check_cpus(recorder, now);
	if (now >= recorder->tick_time) {
		drain_tick(&recorder->drain);
		recorder->tick_time = now + TICK_EVERY_NS;
	}
	poll_counters(recorder, now);
}

// Records are released only at the end of the round after their own. So a long round is followed by one that
// is as short as can be, while the caches are still warm.
static uint64_t next_pass_time(const struct recorder *recorder, uint64_t last_pass_time,
			       uint64_t last_pause_ns)
{
	const struct drain *drain = &recorder->drain;
	if (sleepers_have_work(&drain->sleepers, drain->writer))
		return last_pass_time;
	if (last_pause_ns > 2 * PASS_EVERY_NS)
		return drain->round_end_time + LEAST_ROUND_NS;
	if (tracker_has_work(&drain->tracker))
		return last_pass_time + SIDEBAND_DELAY_NS;
	return last_pass_time +
	       MIN(recorder->longest_pass_period, usual_pass_period(recorder, last_pass_time));
}

static uint64_t next_deadline(const struct recorder *recorder, uint64_t deadline)
{
	deadline = MIN(MIN(deadline, recorder->tick_time), MIN(recorder->start_time, recorder->end_time));
	for (size_t i = 0; i < recorder->session->samplers.count; i++)
		deadline = MIN(deadline, recorder->poll_times[i]);
	return deadline;
}

// Returns whether one of the first `urgent` descriptors is ready or the deadline has come.
static bool poll_until(struct recorder *recorder, size_t count, size_t urgent, uint64_t deadline)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), left = deadline - MIN(now, deadline);
	struct timespec timeout = { (time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND) };
	if (ppoll(recorder->polled.items, count, &timeout, NULL) <= 0)
		return true;
	for (size_t i = 0; i < urgent; i++)
		if (recorder->polled.items[i].revents)
			return true;
	return false;
}

static void wait_for_work(struct recorder *recorder, uint64_t deadline)
{
	const struct sampler *sideband = session_sideband(recorder->session);
	size_t all = recorder->polled.count, urgent = all - sampler_ring_count(sideband);
	bool has_sideband = false;
	// A ring can still be flagged for records that the last pass has taken.
	while (!has_sideband && !poll_until(recorder, all, urgent, deadline))
		for (size_t i = 0; i < sampler_ring_count(sideband); i++)
			has_sideband |= ring_has_unread(&sideband->rings[i]);
	if (has_sideband)
		poll_until(recorder, urgent, urgent,
			   MIN(deadline, clock_ns(CLOCK_MONOTONIC) + SIDEBAND_DELAY_NS));
}

static enum recorder_state check_for_end(struct recorder *recorder, uint64_t now)
{
	bool was_signalled = recorder->polled.items[POLL_SIGNALS].revents;
	if (was_signalled)
		signals_clear_fd();
	// A Ctrl-C that killed the command has reached us by the time that we see it dead.
	bool has_exited = was_signalled && command_has_exited(recorder->command);
	if (signals_ask_to_end() || recorder->polled.items[POLL_WRITER].revents)
		return ENDED_OTHERWISE;
	if (has_exited)
		return ENDED_BY_COMMAND;
	if (now >= recorder->target_check_time) {
		recorder->target_check_time = now + CHECK_TARGET_EVERY_NS;
		if (target_has_gone(recorder->session->context.target))
			return ENDED_OTHERWISE;
	}
	return now >= recorder->end_time ? ENDED_OTHERWISE : STILL_RECORDING;
}

static enum recorder_state drain_until_end(struct recorder *recorder)
{
	for (uint64_t now = clock_ns(CLOCK_MONOTONIC), before = now;;) {
		wait_for_work(recorder, next_deadline(recorder, next_pass_time(recorder, now, now - before)));
		before = now;
		now = clock_ns(CLOCK_MONOTONIC);
		enum recorder_state ending = check_for_end(recorder, now);
		if (ending != STILL_RECORDING)
			return ending;
		do_what_is_due(recorder, now);
		drain_pass(&recorder->drain);
		priority_adjust(&recorder->priority,
				(struct pass_figures){ now, clock_ns(CLOCK_MONOTONIC),
						       writer_resident_bytes(recorder->drain.writer) });
		run_stats_post(false);
	}
}

static bool run(struct recorder *recorder, const struct plan *plan, int *exit_status, struct error *err)
{
	struct command *command = recorder->command;
	const struct capture_options *options = recorder->session->context.target->options;
	uint64_t delay_ns = options->delay_ms * NS_PER_MS;
	priority_raise(&recorder->priority);
	if (!delay_ns && !options->starts_disabled)
		start_sampling(recorder);
	if (command->pid && !command_release(command, err))
		return false;
	set_times(recorder, plan, delay_ns);
	writer_release(recorder->drain.writer);

	enum recorder_state ending = drain_until_end(recorder);
	*exit_status = ending == ENDED_BY_COMMAND ? command->exit_status : EXIT_OK;

	session_stop(recorder->session);
	command_stop(command, signals_came_from_terminal() ? 0 : SIGTERM);
	poll_counters(recorder, NEVER);
	drain_finish(&recorder->drain);
	coverage_report(&recorder->coverage, &recorder->drain);
	run_stats()->capture_succeeded = true;
	run_stats_post(true);
	if (writer_finish(recorder->drain.writer, err) || err->kind == ERROR_READER_GONE)
		return true;
	run_stats()->capture_succeeded = false;
	return false;
}

bool record(struct session *session, const struct plan *plan, struct command *command,
	    struct control *control, struct nonblocking_writer *writer, int *exit_status, struct error *err)
{
	struct recorder recorder = { .session = session,
				     .command = command,
				     .control = control,
				     .poll_times = xcalloc(session->samplers.count, sizeof(uint64_t)) };
	writer_begin(writer, &session->recording);
	session_start_sideband(session);
	drain_init(&recorder.drain, session, command, writer, plan->describe_all_processes);
	coverage_init(&recorder.coverage, session, command);
	ARRAY_EACH (cpu, &session->context.target->cpus.online)
		ARRAY_PUSH(&recorder.recorded_cpus, *cpu);
	prepare_polling(&recorder);
	bool has_recorded = run(&recorder, plan, exit_status, err);
	drain_deinit(&recorder.drain);
	coverage_deinit(&recorder.coverage);
	number_list_deinit(&recorder.recorded_cpus);
	ARRAY_DEINIT(&recorder.polled);
	free(recorder.poll_times);
	return has_recorded;
}

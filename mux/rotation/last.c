#include "mux/rotation/last.h"

#include <errno.h>
#include <sys/wait.h>

#include "common/base/log.h"
#include "common/ipc/run_stats.h"
#include "mux/summary.h"

enum { ITEMS_BETWEEN_MEASUREMENTS = 1024, CAP_FRACTION_HELD = 4 };

void last_begin(struct mux *mux)
{
	// Opening the files has shown that they can be written. Their names stay free until they are.
	ARRAY_EACH (output, &mux->outputs.list) {
		output_file_deinit(&output->file);
		output->series.next_number = 0;
	}
	mux->recent = (struct recent){ mux->profile.recording, mux->outputs.options->last_ns,
				       mux->max_memory_bytes / CAP_FRACTION_HELD };
	mux->has_no_files = true;
}

// A wait that began before the time that is kept loses that part. Damage drops all that follows it.
static void release(struct mux *mux, struct item *item)
{
	if (!profile_follow(&mux->profile, item)) {
		while (recent_take(&mux->recent, item))
			continue;
		return;
	}
	uint64_t start = mux->recent.start_time;
	if (item->kind == ITEM_SAMPLE && item->sample.wait && sample_start(&item->sample) < start)
		sample_cut_wait(item_change_sample(item), start, item->time);
	if (!item_is_note(item, UNSPOOL__NOTE__BODY_BOUNDARY))
		mux_pass_item(mux, item);
}

static void reap_writer(struct mux *mux, int flags)
{
	int status = 0;
	pid_t ended = mux->writer_pid ? waitpid(mux->writer_pid, &status, flags) : 0;
	if (WIFSIGNALED(status))
		log_warning("the process that wrote the files for SIGUSR2 died: %s",
			    strsignal(WTERMSIG(status)));
	if (ended)
		mux->writer_pid = 0;
}

bool last_write_held(struct mux *mux, struct ending *ending, struct error *err)
{
	reap_writer(mux, 0);
	if (mux->recent.was_shortened)
		log_warning("--last: only %s fit into a quarter of the memory cap; raise --max-memory",
			    format_duration(mux->recent.newest_time - mux->recent.start_time).text);
	if (!mux_begin_later_files(mux, mux->recent.start_time, err))
		return false;
	mux->has_no_files = false;
	struct item item;
	for (uint64_t count = 1; recent_take(&mux->recent, &item); count++) {
		release(mux, &item);
		if (count % ITEMS_BETWEEN_MEASUREMENTS)
			continue;
		run_stats_post(false);
		if (!mux_fits_the_cap(mux, ending))
			break;
	}
	if (ending->outcome == UNSPOOL__END__OUTCOME__COMPLETE)
		*ending = *stream_reader_ending(mux->profile.reader);
	return true;
}

// Runs in the copy, which posts its memory apart from the run's.
static bool write_files(struct mux *mux, struct error *err)
{
	struct ending ending = { UNSPOOL__END__OUTCOME__COMPLETE };
	if (!run_stats_join(-1, STAGE_MUX, err) || !last_write_held(mux, &ending, err))
		return false;
	findings_finish(&mux->findings);
	if (!mux_end_files(mux, &ending, false, err))
		return false;
	summary_print_files(&mux->outputs);
	outputs_settle(&mux->outputs, HOOK_PATIENCE_NS);
	return ending_is_complete(&ending, err);
}

// A request that comes while the one before is still being written waits for that.
static void start_writer_if_due(struct mux *mux)
{
	reap_writer(mux, WNOHANG);
	if (!mux->is_writer_due || mux->writer_pid)
		return;
	mux->is_writer_due = false;
	struct error err;
	pid_t pid = fork();
	if (!pid)
		_exit(write_files(mux, &err) ? EXIT_OK : error_report(&err));
	if (pid < 0)
		log_warning("cannot write the files for SIGUSR2: %s", strerror(errno));
	mux->writer_pid = MAX(pid, 0);
}

static void hold(struct mux *mux, const struct item *item)
{
	recent_add(&mux->recent, item);
	for (struct item expired; recent_take_expired(&mux->recent, &expired);)
		release(mux, &expired);
}

static void take_boundary(struct mux *mux, const struct item *boundary)
{
	hold(mux, boundary);
	mux->is_writer_due = true;
	start_writer_if_due(mux);
}

enum read_result last_take_turn(struct mux *mux, int most_items)
{
	enum read_result result = READ_RECORD;
	struct item item, boundary;
	start_writer_if_due(mux);
	while (most_items-- &&
	       (result = stream_reader_next_item(mux->profile.reader, &item)) == READ_RECORD) {
		if (!item_is_note(&item, UNSPOOL__NOTE__BODY_BOUNDARY)) {
			if (rotation_cuts_before(&mux->rotation, item.time, &boundary))
				take_boundary(mux, &boundary);
			hold(mux, &item);
		} else if (!mux->rotation.period_ns) {
			take_boundary(mux, &item);
		}
	}
	return result;
}

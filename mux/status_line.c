#include "mux/status_line.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/ipc/run_stats.h"

#define REDRAW_NS (250 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033M" // Down and up again, which scrolls only from the last row.
#define SCROLL_ROWS_UP_TO "\033[1;%dr"
#define RELEASE_LAST_ROW SAVE_CURSOR "\033[r" RESTORE_CURSOR "\033[J" // Also erases what is below the cursor.
#define GO_TO_ROW "\033[%dH"
enum { BAR_COLUMNS = 30, DEFAULT_COLUMNS = 80, FEWEST_ROWS = 3 };

void status_line_init(struct status_line *line)
{
	const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	*line = (struct status_line){
		.is_enabled = log_level > LOG_QUIET && isatty(STDERR_FILENO) &&
			      !(terminal && !strcmp(terminal, "dumb")),
		.has_color = !no_color || !*no_color,
		.start_ns = now,
		.drawn_ns = now,
	};
}

// By record time, since samples reach this stage in bursts.
static void measure_rate(struct status_line *line, const struct profile *profile)
{
	uint64_t span = profile->last_time - MAX(line->rate_time, profile->first_time);
	if (span < REDRAW_NS)
		return;
	line->rate = (uint64_t)((double)(profile->tally.samples - line->rate_samples) * NS_PER_SECOND /
				(double)span);
	line->rate_time = profile->last_time;
	line->rate_samples = profile->tally.samples;
}

static void describe_recording(struct status_line *line, const struct profile *profile, struct buffer *text)
{
	const struct tally *tally = &profile->tally;
	uint64_t seconds = (line->drawn_ns - line->start_ns) / NS_PER_SECOND;
	measure_rate(line, profile);
	buffer_printf(text, "%" PRIu64 ":%02" PRIu64 "  %s samples/s", seconds / 60, seconds % 60,
		      format_count(line->rate).text);
	double share;
	if (tally_complete_share(tally, &share))
		buffer_printf(text, "  %.1f%% complete", 100 * share);
	buffer_printf(text, "  %s lost  %s", format_count(tally_lost_samples(tally)).text,
		      format_size(run_stats_total_bytes()).text);
}

static void describe_conversion(const struct profile *profile, struct buffer *text)
{
	uint64_t done = run_stats()->input_done, total = run_stats()->input_total;
	if (!total)
		stream_reader_progress(profile->reader, &done, &total);
	if (!total)
		return;
	double share = (double)MIN(done, total) / (double)total;
	uint64_t passed = run_stats()->samples_passed; // The queues can hold most of a compressed file.
	if (passed > profile->tally.samples)
		share *= (double)profile->tally.samples / (double)passed;
	buffer_append_u8(text, '[');
	for (int column = 0; column < BAR_COLUMNS; column++)
		buffer_append_u8(text, column < share * BAR_COLUMNS ? '#' : '-');
	buffer_printf(text, "] %3d%% of %s  %s samples", (int)(100 * share), format_size(total).text,
		      format_count(profile->tally.samples).text);
}

// The profiled command writes to the same terminal, so a recording keeps the last row out of the scrolling
// region and draws there. Otherwise the line is drawn where the cursor is.
static void draw(struct status_line *line, struct buffer *text, bool is_live, bool is_alarming)
{
	struct winsize size = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	int columns = size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
	int row = is_live && size.ws_row >= FEWEST_ROWS ? size.ws_row : 0;
	SCOPED_BUFFER struct buffer out = { 0 };
	if (row != line->own_row) // The first time, and after a resize, which may have moved the old line.
		buffer_append_text(&out, RELEASE_LAST_ROW MAKE_ROOM_BELOW);
	if (row)
		buffer_printf(&out, SAVE_CURSOR SCROLL_ROWS_UP_TO GO_TO_ROW, row - 1, row);
	const char *color = is_alarming ? "\033[33m" : "\033[2m";
	buffer_printf(&out, ERASE_LINE "%s%.*s%s\r%s", line->has_color ? color : "", columns - 1,
		      buffer_text(text), line->has_color ? "\033[0m" : "", row ? RESTORE_CURSOR : "");
	line->own_row = row;
	line->is_shown = write_all(STDERR_FILENO, out.bytes, out.size);
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground > 0 && foreground != getpgrp();
}

void status_line_update(struct status_line *line, const struct profile *profile)
{
	if (!line->is_enabled)
		return;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	if (now - line->drawn_ns < REDRAW_NS)
		return;
	line->drawn_ns = now;
	if (is_in_background()) {
		status_line_clear(line);
		return;
	}
	SCOPED_BUFFER struct buffer text = { 0 };
	if (profile->recording->is_live)
		describe_recording(line, profile, &text);
	else
		describe_conversion(profile, &text);
	if (text.size)
		draw(line, &text, profile->recording->is_live, tally_lost_samples(&profile->tally) > 0);
}

void status_line_clear(struct status_line *line)
{
	const char *erasure = line->own_row ? RELEASE_LAST_ROW : ERASE_LINE;
	if (line->is_shown)
		write_all(STDERR_FILENO, erasure, strlen(erasure));
	line->own_row = 0;
	line->is_shown = false;
}

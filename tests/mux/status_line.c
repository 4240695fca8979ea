#include "mux/status_line.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/ipc/run_stats.h"
#include "tests/mux/streams.h"
#include "tests/support/shell.h"

// Makes one overdue update and clears the line, with `fd` as standard error.
static void draw_on(int fd, bool is_live)
{
	save_small_stream();
	struct error err;
	SCOPED(profile_deinit) struct profile profile;
	cr_assert(profile_open(&profile, &(struct endpoint){ scratch_path("in"), -1 }, &err));
	profile.tally = (struct tally){ .samples = 4,
					.lost_ring = 2,
					.stack_ends = { [END_ROOT] = 3, [END_SHED] = 1 } };
	profile.first_time = NS_PER_SECOND;
	profile.last_time = 3 * NS_PER_SECOND;
	((struct recording *)profile.recording)->is_live = is_live;
	run_stats()->input_done = MIB;
	run_stats()->input_total = 2 * MIB;

	SCOPED_FD int saved = dup(STDERR_FILENO);
	dup2(fd, STDERR_FILENO);
	struct status_line line;
	status_line_init(&line);
	line.start_ns = line.drawn_ns -= NS_PER_SECOND;
	status_line_update(&line, &profile);
	status_line_clear(&line);
	dup2(saved, STDERR_FILENO);
}

static const char *drawn_on_a_terminal(bool is_live, unsigned short rows)
{
	SCOPED_FD int master = posix_openpt(O_RDWR | O_NOCTTY);
	if (master < 0 || unlockpt(master) < 0)
		skip_test("there are no pseudo-terminals");
	int terminal = open(ptsname(master), O_WRONLY | O_NOCTTY);
	cr_assert_geq(terminal, 0);
	ioctl(terminal, TIOCSWINSZ, &(struct winsize){ .ws_row = rows });
	setenv("TERM", "xterm", true);
	draw_on(terminal, is_live);
	close(terminal);
	char text[256] = "";
	for (ssize_t size = 0, got; (got = read(master, text + size, sizeof(text) - 1 - size)) > 0;)
		size += got;
	return text_of("%s", text);
}

Test(status_line, a_conversion_gets_a_bar_that_is_erased_and_honours_no_color)
{
	setenv("NO_COLOR", "1", true);
	cr_expect_str_eq(drawn_on_a_terminal(false, 24),
			 "\r\033[K[###############---------------]  50% of 2.0 MB  4 samples\r\r\033[K");
}

Test(status_line, a_recording_gets_its_figures_and_losses_stand_out)
{
	unsetenv("NO_COLOR");
	const char *drawn = drawn_on_a_terminal(true, 0);
	expect_contains(drawn, "\r\033[K\033[33m0:");
	expect_contains(drawn, "  2 samples/s  75.0% complete  2 lost  ");
}

Test(status_line, a_recording_draws_on_a_row_of_its_own_so_that_the_command_s_output_stays_whole)
{
	setenv("NO_COLOR", "1", true);
	const char *drawn = drawn_on_a_terminal(true, 24);
	expect_contains(drawn, "\033D\033M\0337\033[1;23r\033[24H\r\033[K0:");
	cr_expect(ends_with(drawn, "\r\0338\0337\033[r\0338\033[J"), "the row must be given back");
}

Test(status_line, nothing_is_drawn_in_a_file_or_with_q)
{
	SCOPED_FD int file = open(scratch_path("log"), O_WRONLY | O_CREAT, 0600);
	draw_on(file, true);
	cr_expect_str_eq(scratch_read("log", NULL), "");
	log_level = LOG_QUIET;
	cr_expect_str_eq(drawn_on_a_terminal(true, 0), "");
}

// Separate debug files are found wherever users keep them, and used only when they match.
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "tests/support/naming.h"
#include "tests/support/silent_server.h"

static uint64_t mark, outer;

static void build_split_chain(const char *compiler)
{
	setenv("HOME", scratch_path("home"), true);
	setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), true);
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("PERF_BUILDID_DIR");
	mark = build_chain(compiler);
	outer = address_of("chain", "outer");
	split_chain();
	run_ok("mv chain.debug right");
}

static const char *unnamed(const char *problem)
{
	return text_of("chain+0x%" PRIx64 " ! %s", outer, problem);
}

// Describes the mark while a copy of `file` is at `place`.
static const char *with_file_at(const char *file, const char *place, struct naming naming)
{
	run_ok("install -D %s %s", file, place);
	naming.file = "chain";
	const char *description = describe_address(naming, mark);
	run_ok("rm %s", place);
	return description;
}

static void expect_found_at(const char *place, struct naming naming)
{
	cr_expect_str_eq(with_file_at("right", place, naming), CHAIN, "not found at %s", place);
}

Test(debug_files, are_found_by_build_id)
{
	build_split_chain("cc -g");
	const char *id = build_id_path("chain");
	cr_expect_str_eq(
		describe_address((struct naming){ "chain" }, mark),
		unnamed(text_of(
			"no debug file /usr/lib/debug/.build-id/%s.debug: install it, or pass its folder with --debug-dir",
			id)));
	expect_found_at(text_of("dir/.build-id/%s.debug", id), (struct naming){ .debug_dir = "dir" });
	expect_found_at(text_of("root/usr/lib/debug/.build-id/%s.debug", id),
			(struct naming){ .symfs = "root" });
	expect_found_at(text_of("home/.debug/.build-id/%s/debug", id), (struct naming){ 0 });
	setenv("PERF_BUILDID_DIR", scratch_path("perf"), true);
	expect_found_at(text_of("perf/.build-id/%s/elf", id), (struct naming){ 0 });
	expect_found_at("dir/chain.debug", (struct naming){ .debug_dir = "dir" });
	expect_found_at("dir/chain", (struct naming){ .debug_dir = "dir" });
}

Test(debug_files, are_found_by_debuglink)
{
	build_split_chain("cc -g");
	run_ok("cp right linked && objcopy --add-gnu-debuglink=linked chain && rm linked");
	expect_found_at("linked", (struct naming){ 0 });
	expect_found_at(".debug/linked", (struct naming){ 0 });
	expect_found_at("dir/linked", (struct naming){ .debug_dir = "dir" });
	expect_found_at("dir/opt/linked",
			(struct naming){ .recorded_path = "/opt/chain", .debug_dir = "dir" });
	expect_found_at("root/opt/linked", (struct naming){ .recorded_path = "/opt/chain", .symfs = "root" });
	expect_found_at("root/usr/lib/debug/opt/linked",
			(struct naming){ .recorded_path = "/opt/chain", .symfs = "root" });
}

Test(debug_files, are_found_in_a_containers_own_file_system)
{
	if (run("unshare -rm mount -t tmpfs none /mnt").status != 0)
		skip_test("cannot make a mount namespace");
	build_split_chain("cc -g");
	pid_t pid = (pid_t)run_number(
		"mkfifo ready; unshare -rm sh -c 'mount -t tmpfs none /mnt && cp right /mnt/chain.debug; "
		"echo $$ > ready; exec sleep 60' > /dev/null 2>&1 & cat ready");
	struct naming naming = { "chain", .recorded_path = "/mnt/chain" };
	expect_contains(describe_address(naming, mark), "no debug file");
	naming.viewer_pid = (uint32_t)pid;
	cr_expect_str_eq(describe_address(naming, mark), CHAIN);
	run_ok("kill %d", pid);
}

Test(debug_files, a_stale_one_is_refused_by_build_id_or_checksum_and_hides_no_other)
{
	static const char *const ids[] = { "", "objcopy -R .note.gnu.build-id chain && " };
	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		build_split_chain("cc -g -DSALT=1");
		run_ok("mv right stale");
		build_split_chain("cc -g");
		run_ok("%s cp right linked && objcopy --add-gnu-debuglink=linked chain", ids[i]);
		cr_expect_str_eq(
			with_file_at("stale", "linked", (struct naming){ 0 }),
			unnamed(text_of(
				"debug file %s is from another build: pass the right one with --debug-dir",
				scratch_path("linked"))));
		run_ok("cp stale linked");
		expect_found_at(".debug/linked", (struct naming){ 0 });
	}
}

Test(debug_files, a_fifo_a_stripped_copy_or_a_cut_one_is_passed_over)
{
	build_split_chain("cc -g");
	run_ok("mkdir dir && mkfifo dir/chain.debug && cp chain dir/chain && head -c 3000 right > chain.debug");
	struct naming naming = { "chain", .debug_dir = "dir" };
	cr_expect_str_eq(
		describe_address(naming, mark),
		unnamed(text_of("debug file %s is damaged: install it again", scratch_path("chain.debug"))));
	expect_found_at(".debug/chain.debug", naming);
}

static int count_connections(int server)
{
	int count = 0;
	for (int fd; (fd = accept(server, NULL, NULL)) >= 0; count++)
		close(fd);
	return count;
}

Test(debug_files, debuginfods_cache_is_read_without_asking_a_server)
{
	build_split_chain("cc -g");
	SCOPED_FD int server = open_silent_server();
	const char *id = build_id_path("chain");
	expect_found_at(text_of("cache/%.2s%s/debuginfo", id, id + 3), (struct naming){ .is_live = true });
	cr_expect_eq(count_connections(server), 0);
}

Test(debug_files, a_silent_server_costs_one_deadline_in_all)
{
	build_split_chain("cc -g");
	SCOPED_FD int server = open_silent_server();
	setenv("DEBUGINFOD_TIMEOUT", "1", true);
	const char *timed_out = unnamed("debuginfod timed out (DEBUGINFOD_TIMEOUT allows more time)");
	cr_expect_str_eq(describe_address((struct naming){ "chain" }, mark), timed_out);
	cr_expect_str_empty(run_ok("find . -name debuginfo"), "a timeout must not be cached as a miss");
	count_connections(server);
	cr_expect_str_eq(describe_address((struct naming){ "chain" }, mark), timed_out);
	cr_expect_eq(count_connections(server), 0);
}

Test(debug_files, a_live_recording_does_not_wait_for_the_deadline)
{
	build_split_chain("cc -g");
	SCOPED_FD int server = open_silent_server();
	setenv("DEBUGINFOD_TIMEOUT", "100", true);
	const char *id = build_id_path("chain");
	cr_expect_str_eq(
		describe_address((struct naming){ "chain", .is_live = true }, mark),
		unnamed(text_of(
			"debuginfod timed out, as a live recording cannot wait: run 'debuginfod-find debuginfo %.2s%s' first",
			id, id + 3)));
	cr_expect_eq(poll(&(struct pollfd){ server, POLLIN }, 1, 60000), 1, "the download goes on");
}

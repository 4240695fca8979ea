// A head grants a worker only debug files, and only those that the module's owner has a right to.
#include <fcntl.h>
#include <stdio.h>

#include "common/process/debug_search.h"
#include "tests/support/shell.h"

enum { OWNER = 12345 };

static struct search_paths paths;
static uint32_t viewer_pid;

// Asks for a file as a module's split DWARF may, by any path. Returns "granted", "none" or the refusal.
static const char *ask(uid_t owner, const char *name)
{
	struct file_request request = { viewer_pid ? FILE_DWZ : FILE_DWO };
	snprintf(request.name, sizeof(request.name), "%s", scratch_path(name));
	const struct module module = {
		.path = "/bin/app", .owner_uid = owner, .owner_gid = owner, .viewer_pid = viewer_pid
	};
	struct file_reply reply = { FILE_NONE };
	SCOPED_FD int fd = debug_search_open(&module, &paths, false, &request, &reply);
	cr_assert_eq(fd >= 0, reply.outcome == FILE_OPENED);
	return fd >= 0 ? "granted" : reply.outcome == FILE_NONE ? "none" : text_of("%s", reply.text);
}

Test(files, only_regular_elf_files_that_are_no_core_dumps_are_granted)
{
	run_ok("cp /bin/true elf; cp elf core; printf '\\4' | dd of=core bs=1 seek=16 conv=notrunc; seq 99 >text; mkfifo fifo");
	cr_expect_str_eq(ask(0, "elf"), "granted");
	expect_contains(ask(0, "text"), "is damaged");
	expect_contains(ask(0, "core"), "is damaged");
	cr_expect_str_eq(ask(0, "fifo"), "none");
	cr_expect_str_eq(ask(0, "."), "none");
}

Test(files, root_grants_what_the_modules_owner_could_read_or_what_lies_in_a_debug_folder)
{
	if (geteuid() != 0)
		skip_test("only root can read more than a module's owner");
	run_ok("chmod 755 .; mkdir -m 700 closed debug; for name in public closed/file debug/file; do install -m 644 /bin/true $name; done;"
	       "install -m 640 /bin/true private; install -m 600 -o %d /bin/true own; ln -s private link",
	       OWNER);
	SCOPED_FD int held = open(scratch_path("closed/file"), O_RDONLY);
	run_ok("ln -s /proc/self/fd/%d by-descriptor", held);
	ARRAY_PUSH(&paths.debug_dirs, scratch_path("debug"));
	static const char *const granted[] = { "public", "own", "debug/file" };
	static const char *const refused[] = { "private", "link", "closed/file", "debug/../private",
					       "by-descriptor" };
	for (size_t i = 0; i < COUNT_OF(granted); i++)
		cr_expect_str_eq(ask(OWNER, granted[i]), "granted", "%s", granted[i]);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		expect_contains(ask(OWNER, refused[i]), "is not readable by the module's owner");
	cr_expect_str_eq(ask(0, "closed/file"), "granted", "the head must be itself again");
	viewer_pid =
		(uint32_t)getpid(); // Files are now looked for in /proc/PID/root first, as for a container.
	cr_expect_str_eq(ask(OWNER, "own"), "granted");
	expect_contains(ask(OWNER, "by-descriptor"), "is not readable by the module's owner");
}

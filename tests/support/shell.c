#include "tests/support/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/perf_event.h>
#include <regex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/files.h"

static ARRAY(char *) kept_texts;
static char scratch[64];
static pid_t scratch_owner;

static const char *keep(char *text)
{
	ARRAY_PUSH(&kept_texts, text);
	return text;
}

// Formats the calling function's variable arguments into kept text.
#define FORMAT_ARGUMENTS(format)                             \
	({                                                   \
		va_list args;                                \
		va_start(args, format);                      \
		char *formatted;                             \
		if (vasprintf(&formatted, format, args) < 0) \
			abort();                             \
		va_end(args);                                \
		keep(formatted);                             \
	})

const char *text_of(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}

// The test program is BUILD/tests/NAME.
static const char *build_path(const char *name)
{
	char *program = realpath("/proc/self/exe", NULL);
	cr_assert_not_null(program);
	*strrchr(program, '/') = '\0';
	*strrchr(program, '/') = '\0';
	return text_of("%s/%s", keep(program), name);
}

const char *source_path(const char *name)
{
	const char *root = build_path("..");
	if (access(text_of("%s/Makefile", root), F_OK) < 0)
		root = build_path("../..");
	return text_of("%s/%s", keep(realpath(root, NULL)), name);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

static void remove_scratch(void)
{
	if (getpid() == scratch_owner)
		nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *scratch_path(const char *name)
{
	if (!scratch_owner) {
		strcpy(scratch, "/tmp/unspool-test-XXXXXX");
		cr_assert_not_null(mkdtemp(scratch));
		scratch_owner = getpid();
		atexit(remove_scratch);
	}
	return text_of("%s/%s", scratch, name);
}

void scratch_write(const char *name, const void *bytes, size_t size)
{
	SCOPED_FD int fd = open(scratch_path(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	cr_assert(fd >= 0 && write_all(fd, bytes, size), "write %s: %s", name, strerror(errno));
}

const char *scratch_read(const char *name, size_t *size)
{
	struct buffer contents = { 0 };
	struct error err;
	cr_assert(read_file(scratch_path(name), SIZE_MAX - 1, &contents, &err), "%s", err.message);
	if (size)
		*size = contents.size;
	return keep(buffer_text(&contents));
}

static void exec_script(const char *script)
{
	setenv("PATH", text_of("%s:%s", build_path("bin"), getenv("PATH")), 1);
	setenv("SOURCE", source_path("."), 1);
	setenv("SHARED", source_path("../shared"), 1);
	// Keep the user's caches and servers out of the results, and Criterion's sandbox out of the commands.
	setenv("PERF_BUILDID_DIR", scratch_path(".debug"), 1);
	setenv("XDG_CACHE_HOME", scratch_path(".cache"), 1);
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("BXFI_MAP");
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	if (chdir(scratch) == 0 && freopen("/dev/null", "r", stdin) && freopen(".stdout", "w", stdout) &&
	    freopen(".stderr", "w", stderr))
		execlp("timeout", "timeout", "--signal=KILL", "300", "bash", "-o", "pipefail", "-c", script,
		       NULL);
	_exit(127);
}

static struct outcome run_script(const char *script)
{
	scratch_path("");
	fflush(NULL);
	pid_t child = fork();
	if (!child)
		exec_script(script);
	int status = 0;
	cr_assert(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
	return (struct outcome){ WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
				 scratch_read(".stdout", NULL), scratch_read(".stderr", NULL) };
}

static const char *run_script_ok(const char *script)
{
	struct outcome outcome = run_script(script);
	cr_assert_eq(outcome.status, 0, "status %d from: %s\n%.4000s", outcome.status, script, outcome.err);
	return outcome.out;
}

struct outcome run(const char *format, ...)
{
	return run_script(FORMAT_ARGUMENTS(format));
}

const char *run_ok(const char *format, ...)
{
	return run_script_ok(FORMAT_ARGUMENTS(format));
}

double run_number(const char *format, ...)
{
	const char *script = FORMAT_ARGUMENTS(format), *out = run_script_ok(script);
	char *end;
	double number = strtod(out, &end);
	cr_assert(end != out, "no number in '%.200s' from: %s", out, script);
	return number;
}

void build_truth(void)
{
	run_ok("gcc -O2 -g -fomit-frame-pointer -pthread $SOURCE/tests/fixtures/truth.c -o truth");
}

void skip_test(const char *format, ...)
{
	const char *reason = FORMAT_ARGUMENTS(format);
	fprintf(stderr, "skipped %s/%s: %s\n", criterion_current_suite->name, criterion_current_test->name,
		reason);
	cr_skip_test("%s", reason);
}

static void require_event(pid_t pid, int cpu, bool exclude_kernel)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.exclude_kernel = exclude_kernel };
	SCOPED_FD int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
	if (fd < 0)
		skip_test("perf_event_open is denied here: %s", strerror(errno));
}

void require_perf_events(void)
{
	require_event(0, -1, true);
}

void require_root_profiling(void)
{
	if (geteuid() != 0)
		skip_test("it needs root");
	require_event(-1, 0, false);
}

void require_probes(void)
{
	require_root_profiling();
	if (run("test -d /sys/bus/event_source/devices/uprobe").status)
		skip_test("this kernel has no uprobes");
}

void require_command(const char *name)
{
	if (run("command -v %s", name).status)
		skip_test("%s is not installed", name);
}

void require_shared(void)
{
	if (access(source_path("../shared/workloads"), F_OK) < 0)
		skip_test("there is no ../shared");
}

void require_own_allocator(void)
{
#ifdef __SANITIZE_ADDRESS__
	skip_test("the sanitizer's own memory counts against the cap");
#endif
}

size_t count_lines(const char *text)
{
	size_t count = 0;
	for (; *text; text++)
		count += *text == '\n';
	return count;
}

void expect_equal_text(const char *actual, const char *expected, const char *file, int line)
{
	cr_expect_str_eq(actual, expected, "%s:%d: got\n%.4000s\ninstead of\n%.4000s", file, line, actual,
			 expected);
}

void expect_containment(const char *text, const char *part, bool wanted, const char *file, int line)
{
	cr_expect((strstr(text, part) != NULL) == wanted, "%s:%d: '%s' should%s be in:\n%.4000s", file, line,
		  part, wanted ? "" : " not", text);
}

double folded_count(const char *folded, const char *pattern)
{
	regex_t regex;
	cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0, "bad pattern %s", pattern);
	double total = 0;
	SCOPED_FREE char *copy = xstrdup(folded);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *count = strrchr(line, ' ');
		if (!count)
			continue;
		*count++ = '\0';
		if (regexec(&regex, line, 0, NULL, 0) == 0)
			total += strtod(count, NULL);
	}
	regfree(&regex);
	return total;
}

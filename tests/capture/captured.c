#include "tests/capture/captured.h"

#include <sys/syscall.h>

#include "common/base/text.h"
#include "common/stream/reader.h"

static ARRAY(struct captured *) kept;

static void absorb(struct captured *captured, struct record record)
{
	record.bytes = xmemdup(record.bytes, record.size);
	ARRAY_PUSH(&captured->records, (void *)record.bytes);
	const struct item item = decoded(&captured->recording, record);
	tally_add(&captured->tally, &item);
	if (item.kind == ITEM_SAMPLE)
		ARRAY_PUSH(&captured->samples, item.sample);
	else if (item.kind == ITEM_SIDEBAND)
		ARRAY_PUSH(&captured->sidebands, item.sideband);
	else if (item.kind == ITEM_NOTE)
		ARRAY_PUSH(&captured->notes, item.note);
}

const struct captured *capture_by(const char *script)
{
	struct captured *captured = xcalloc(1, sizeof(*captured));
	ARRAY_PUSH(&kept, captured);
	run_ok("rm -f raw; test -x acts || gcc -pthread $SOURCE/tests/fixtures/capture/acts.c -o acts");
	captured->outcome = run("await() { until test -e $1; do sleep 0.01; done; }\n"
				"started() { until test -s raw.partial; do sleep 0.01; done; }\n%s",
				script);
	struct error err;
	struct stream_reader *reader =
		stream_reader_open(&(struct endpoint){ scratch_path("raw"), -1 }, &err);
	cr_assert_not_null(reader, "%s\n%s", err.message, captured->outcome.err);
	recording_copy(&captured->recording, stream_reader_recording(reader));
	for (struct record record; stream_reader_next(reader, &record) == READ_RECORD;)
		absorb(captured, record);
	const struct ending *ending = stream_reader_ending(reader);
	cr_assert_eq(ending->outcome, UNSPOOL__END__OUTCOME__COMPLETE, "%s", ending->reason);
	stream_reader_close(reader);
	return captured;
}

const struct captured *capture(const char *arguments)
{
	const struct captured *captured = capture_by(text_of("unspool-capture -o raw %s", arguments));
	cr_assert_eq(captured->outcome.status, 0, "%s", captured->outcome.err);
	return captured;
}

// The conditions for skipping are found out without the code under test, whose faults must not cause skips.
void require_tracepoints(void)
{
	require_root_profiling();
	if (run("cd /sys/kernel; e=tracing/events/syscalls/sys_enter_getppid; "
		"test -d $e || unshare -m sh -c \"mount -t tracefs nodev tracing && test -d $e\"")
		    .status)
		skip_test("there are no system call tracepoints here");
	if (run("test $(stat -Lc %%i /proc/self/ns/pid) = $((0xeffffffc))").status)
		skip_test("tracepoints do not show the ids of this pid namespace");
}

static bool kernel_accepts(struct perf_event_attr attr)
{
	attr.size = PERF_ATTR_SIZE_VER5;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.exclude_kernel = true;
	SCOPED_FD int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	return fd >= 0;
}

bool kernel_accepts_deferral(void)
{
	struct perf_event_attr attr = { 0 };
	attr_set_flag(&attr, ATTR_DEFER_CALLCHAIN, true);
	return kernel_accepts(attr);
}

bool kernel_reads_inherited_groups(void)
{
	return kernel_accepts((struct perf_event_attr){ .inherit = true,
							.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID });
}

const char *capture_as_nobody(void)
{
	if (run("grep -qx 2 /proc/sys/kernel/perf_event_paranoid").status)
		skip_test("kernel.perf_event_paranoid is not 2");
	if (geteuid())
		return "unspool-capture";
	require_command("setpriv");
	run_ok("chmod 777 . && cp $(command -v unspool-capture) .");
	return "setpriv --reuid 65534 --regid 65534 --clear-groups ./unspool-capture";
}

const char *capture_refused(const char *what)
{
	run_ok("test -f refuse.so || gcc -shared -fPIC $SOURCE/tests/fixtures/capture/refuse.c -o refuse.so -ldl");
	return text_of(
		"ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./refuse.so REFUSE=%s unspool-capture",
		what);
}

const struct event *event_named(const struct captured *captured, const char *name)
{
	ARRAY_EACH (event, &captured->recording.events)
		if (!strcmp(event->name, name))
			return event;
	cr_assert_fail("there is no event %s", name);
	abort();
}

size_t samples_of(const struct captured *captured, const char *event_name)
{
	const struct event *event = event_named(captured, event_name);
	size_t count = 0;
	ARRAY_EACH (sample, &captured->samples)
		count += sample->event == event;
	return count;
}

size_t records_of(const struct captured *captured, uint32_t type)
{
	size_t count = 0;
	ARRAY_EACH (sideband, &captured->sidebands)
		count += sideband->type == type;
	return count;
}

const struct sideband *mapping_of(const struct captured *captured, const char *path_end)
{
	const struct sideband *last = NULL;
	ARRAY_EACH (sideband, &captured->sidebands)
		if (sideband->type == PERF_RECORD_MMAP && sideband->mmap.is_executable &&
		    ends_with(sideband->mmap.path, path_end))
			last = sideband;
	return last;
}

uint32_t number_in(const char *file)
{
	return (uint32_t)strtoul(scratch_read(file, NULL), NULL, 10);
}

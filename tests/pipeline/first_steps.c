// What a newcomer meets first: the demo and the doctor, also where recording is denied.
#include "tests/pipeline/pipeline.h"

#define DEMO "ln -s $(dirname $(command -v unspool)) bin; %s $SOURCE/scripts/demo.sh ."

static void build_denier(void)
{
	run_ok("gcc $SOURCE/tests/fixtures/deny_perf_events.c -o denied");
	if (run("./denied true").status)
		skip_test("seccomp filters cannot be set here");
}

Test(first_steps, the_demo_finds_the_slow_line)
{
	require_perf_events();
	const char *out = run_ok(DEMO, "");
	expect_contains(out, "word_count.c:26 ");
	expect_lacks(out, "Falling back");
	run_ok("test -s demo/profile.html");
}

Test(first_steps, where_recording_is_denied_the_demo_says_so_and_still_shows_a_profile)
{
	build_denier();
	const char *out = run_ok(DEMO, "./denied");
	expect_contains(out, "Falling back");
	expect_contains(out, "self_sample.c:");
}

Test(first_steps, where_recording_is_denied_record_and_doctor_say_what_to_change)
{
	build_denier();
	struct outcome record = run("./denied unspool record -- touch ran"),
		       doctor = run("./denied unspool doctor");
	cr_expect(record.status == 1 && doctor.status == 1);
	cr_expect_eq(count_lines(record.err), 1);
	expect_contains(record.err, "--cap-add PERFMON");
	expect_contains(doctor.out, "--cap-add PERFMON");
	expect_contains(doctor.out, "This prevents all recording.\n");
	expect_contains(doctor.out, "  To change that, start the container with");
	cr_expect_str_eq(run_ok("ls"), "denied\n");
}

Test(first_steps, the_doctor_covers_every_subject)
{
	require_perf_events();
	const char *out = run_ok("unspool doctor");
	const char *const subjects[] = {
		"ok  own processes", "paranoid level", "capabilities", "locked memory",
		"tracefs",           "kallsyms",       "PMU",          "deferred call chains"
	};
	for (size_t i = 0; i < sizeof(subjects) / sizeof(*subjects); i++)
		expect_contains(out, subjects[i]);
}

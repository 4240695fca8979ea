// The text format: both dialects, what is skipped, and where errors point.
#include "tests/config/parsed.h"

static const char expected_plan[] =
	"{café 1/2 period=16} dwarf kernel cpu=0 cpu=1 not_pid=-1 program=a\"b\n duration_ns=5000000";

Test(syntax, every_spelling_gives_the_same_plan)
{
	static const char *const spellings[] = {
		// As protoc prints it.
		"data_sources {\n config {\n  name: \"linux.perf\"\n  perf_event_config {\n"
		"timebase { period: 16 counter: SW_PAGE_FAULTS name: \"caf\\303\\251\" }\n"
		"callstack_sampling { scope { target_cmdline: \"a\\\"b\" exclude_pid: -1 } kernel_frames: true }\n"
		"target_cpu: 0 target_cpu: 1 } } }\nduration_ms: 5\n",
		// What only protoc accepts.
		"data_sources: [<config<name:'linux.perf',perf_event_config{timebase{period:0x10,counter:2,"
		"name:'caf\\u00e9'},callstack_sampling{scope{target_cmdline:['a\\x22b'] exclude_pid:[-1]}"
		"kernel_frames:True} target_cpu:[0,1] cpuid:[]}>>],duration_ms:5#end",
		// What only Perfetto accepts.
		"duration_ms=5.0; data_sources: { config: { name \"linux\" # joined\n \".perf\"; perf_event_config {\n"
		"timebase { period 16; counter SW_PAGE_FAULTS name \"café\" }; target_cpu 00 target_cpu 01\n"
		"callstack_sampling { kernel_frames true scope { exclude_pid -1 target_cmdline \"a\\042b\" } } } } }",
		// As Windows saves it, and with a space from a web page.
		"\xef\xbb\xbf# é\r\ndata_sources {\r\n\tconfig {\r\n\t\tname:\xc2\xa0\"linux.perf\"\r\n"
		"perf_event_config { timebase { period: 16 counter: SW_PAGE_FAULTS name: \"café\" } # x\r"
		"callstack_sampling { scope { target_cmdline: 'a\"b' exclude_pid: -1 } kernel_frames: 1 }\r\n"
		"target_cpu: 0 target_cpu: 1 } } }\r\nduration_ms: 5\r\n",
	};
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		struct parsed_config parsed = parse(spellings[i]);
		expect_text(parsed.error, "");
		expect_text(parsed.plan, expected_plan);
		expect_text(parsed.warnings, "");
		expect_text(parsed.skipped, "");
	}
}

Test(syntax, escapes_and_line_ends_in_strings_are_resolved)
{
	expect_text(parse(PERF_SOURCE("timebase { name: \"\\t\\?\\\\\\7\\ud83d\\ude00\\U0001F600a\r\nb\" }"))
			    .plan,
		    "{\t?\\\a😀😀a\nb default}\n");
}

Test(syntax, numbers_on_which_the_dialects_differ_are_read_as_perfetto_does_with_a_warning)
{
	struct parsed_config parsed = parse(PERF_SOURCE("all_cpus: true target_cpu: 010\ntarget_cpu: 2.75"));
	expect_text(parsed.plan, "{unnamed default} dwarf cpu=10 cpu=2\n");
	expect_text(parsed.warnings, "c:2: target_cpu 010 is read as 10, as in Perfetto\n"
				     "c:3: target_cpu 2.75 is read as 2, as in Perfetto\n");
}

Test(syntax, what_is_unknown_outside_perf_event_config_is_skipped_and_named_once)
{
	struct parsed_config parsed = parse(
		"buffers { size_kb: 1 fill_policy: DISCARD } buffers { a: [{ b: -1.5e+3 }, <c: '}'>] }\n"
		"[some.extension] { x: 1 } [example.com/a.B] {} duration_m: 5\n"
		"data_sources { config { name: 'linux.sys_stats' target_buffer: 1 sys_stats_config { a: B } } }"
		"data_sources { config { name: 'linux.ftrace' perf_event_config {} ftrace_config {"
		" ftrace_events: 'power/cpu_idle' atrace_categories: 'gfx' compact_sched { enabled: true } } } }" //
		PERF_SOURCE("all_cpus: true target_installed_by: '@system' remote_descriptor_timeout_ms: 9"));
	expect_text(parsed.plan, "{unnamed default} dwarf\n");
	expect_text(
		parsed.skipped,
		"buffers, [some.extension], [example.com/a.B], duration_m (did you mean duration_ms?), "
		"target_buffer, sys_stats_config, compact_sched, source linux.sys_stats, "
		"perf_event_config outside linux.perf, ftrace event power/cpu_idle, atrace_categories gfx, "
		"remote_descriptor_timeout_ms, target_installed_by");
}

Test(syntax, errors_give_line_column_and_cause)
{
	static const char *const cases[][2] = {
		{ PERF_SOURCE("timebase { frequncy: 1 }"),
		  "c:2:12: unknown field 'frequncy' in timebase; did you mean 'frequency'?" },
		{ PERF_SOURCE("timebase { name: \"éé\" peroid: 1 }"),
		  "c:2:23: unknown field 'peroid' in timebase; did you mean 'period'?" },
		{ PERF_SOURCE("frequency: 1"),
		  "c:2:1: unknown field 'frequency' in perf_event_config; does it belong in 'timebase'?" },
		{ PERF_SOURCE("timebase { counter: SW_CPU_CLOK }"),
		  "c:2:21: unknown value 'SW_CPU_CLOK' for counter; did you mean 'SW_CPU_CLOCK'?" },
		{ PERF_SOURCE("timebase { counter: 'SW_DUMMY' }"),
		  "c:2:21: expected a name without quotes for counter, found the string 'SW_DUMMY'" },
		{ PERF_SOURCE("timebase {} timebase {}"),
		  "c:2:13: timebase is given twice in perf_event_config" },
		{ PERF_SOURCE("timebase: 5"), "c:2:11: expected '{' after timebase, found '5'" },
		{ PERF_SOURCE("all_cpus: yes"), "c:2:11: expected true or false for all_cpus, found 'yes'" },
		{ PERF_SOURCE("cpuid: x"), "c:2:8: expected a quoted string for cpuid, found 'x'" },
		{ PERF_SOURCE("cpuid: '\\0'"), "c:2:8: cpuid cannot hold a zero byte" },
		{ PERF_SOURCE("cpuid: 'a\\q'"), "c:2:10: invalid escape; a backslash is written \\\\" },
		{ PERF_SOURCE("cpuid: “a”"),
		  "c:2:8: unexpected character '“'; text belongs in straight quotes" },
		{ PERF_SOURCE("cpuid: 'a\ncpuid: 'b'"),
		  "c:3:9: unknown field 'b' in perf_event_config; did you mean 'cpuid'? (is a quote missing on line 2?)" },
		{ PERF_SOURCE("target_cpu: [1 2]"), "c:2:16: expected ',' or ']', found '2'" },
		{ PERF_SOURCE("target_pid: 2147483648"),
		  "c:2:13: 2147483648 is out of range for target_pid" },
		{ PERF_SOURCE("timebase { period: 18446744073709551616 }"),
		  "c:2:20: 18446744073709551616 is out of range for period" },
		{ "duration_ms: 4294967296", "c:1:14: 4294967296 is out of range for duration_ms" },
		{ "duration_ms: -1", "c:1:14: -1 is out of range for duration_ms" },
		{ "duration_ms: 10s", "c:1:14: expected a whole number for duration_ms, found '10s'" },
		{ "duration_ms: 1.5e3", "c:1:14: expected a whole number for duration_ms, found '1.5e3'" },
		{ "duration_ms: [1]", "c:1:14: duration_ms takes one value, not a list" },
		{ "duration_ms:",
		  "c:1:13: expected a whole number for duration_ms, found the end of the file" },
		{ "\xef\xbb\xbf}", "c:1:1: expected a field name, found '}'" },
		{ "a: 1\r\n\r\n\tb { c {}\r\n", "c:3:4: the file ends before the '}' that closes b" },
		{ "a { b: }", "c:1:8: expected a value for b, found '}'" },
		{ "a: \"b", "c:1:4: this string has no closing quote" },
		{ "// hello", "c:1:1: comments start with #" },
		{ "\xff\xfe#", "c:1:1: this looks like UTF-16; save the config as UTF-8" },
		{ "\n\x06\x08", "c:2:1: unexpected byte 0x06; a config must be text, in UTF-8" },
		{ "", "c: nothing to record; add a data source named \"linux.perf\"" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct parsed_config parsed = parse(cases[i][0]);
		expect_text(parsed.error, cases[i][1]);
		cr_expect_eq(parsed.status, EXIT_MISUSE);
	}
}

Test(syntax, every_proper_prefix_of_a_source_is_refused)
{
	static const char text[] = "data_sources{config{name:'linux.perf' [a.b]:[1,<>] x:'\\u00e9\\x41'}}";
	for (size_t size = 0; size < strlen(text); size++)
		cr_expect_eq(parse_bytes(text, size).status, EXIT_MISUSE, "at %zu bytes", size);
	cr_expect_eq(parse(text).status, EXIT_OK);
}

static const char *repeat(const char *text, size_t times)
{
	SCOPED_BUFFER struct buffer out = { 0 };
	while (times--)
		buffer_append_text(&out, text);
	return text_of("%s", buffer_text(&out));
}

Test(syntax, nesting_sources_followers_and_size_are_limited)
{
	expect_text(parse(text_of("%s%s" PERF_SOURCE(""), repeat("a{", 64), repeat("}", 64))).error, "");
	expect_text(parse(repeat("a{", 100000)).error, "c:1:130: nested more than 64 deep");
	expect_text(parse(repeat(PERF_SOURCE(""), 257)).error, "c: more than 256 data sources");
	expect_text(parse(text_of(PERF_SOURCE("%s"), repeat("followers{}", 64))).error,
		    "c:1: this source cannot start: it has more than 63 followers");

	struct plan plan = { 0 };
	struct error err;
	cr_assert_not(config_load("/dev/zero", &plan, &err));
	expect_text(err.message, "/dev/zero: too large for a config, which may have up to 1.0 MB");
}

#include "common/perf/tracepoints.h"

#include "tests/stream/drained.h"

static const char fields[] = "\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
			     "\tfield:int delta;\toffset:16;\tsize:4;\tsigned:1;\n"
			     "\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n"
			     "\tfield:unsigned int zero;\toffset:24;\tsize:4;\tsigned:0;\n";

struct payload {
	uint32_t type, pid;
	char comm[8];
	int32_t delta;
	uint16_t path_offset, path_size;
	uint32_t zero;
	char path[8];
};

static const struct payload usual = { 7, 10, "12345678", -3, offsetof(struct payload, path), 5, 0, "/tmp" };

struct traced {
	struct synth synth;
	struct tracepoints *tracepoints;
	struct sample sample;
};

static void traced_deinit(struct traced *traced)
{
	tracepoints_destroy(traced->tracepoints);
	synth_deinit(&traced->synth);
}

#define SCOPED_TRACED SCOPED(traced_deinit)

static struct traced trace(const char *print_format, const struct payload *payload)
{
	struct traced traced = { synth_start(STREAM_FOREIGN) };
	traced.sample = (struct sample){ .event = synth_tracepoint(&traced.synth, "demo:hit", 7, fields,
								   print_format),
					 .payload = { (const uint8_t *)payload, sizeof(*payload) } };
	traced.tracepoints = tracepoints_create(&traced.synth.recording);
	return traced;
}

static const char *printed(const char *print_format, struct payload payload)
{
	SCOPED_TRACED struct traced traced = trace(print_format, &payload);
	SCOPED_BUFFER struct buffer out = { 0 };
	tracepoints_print(traced.tracepoints, &traced.sample, &out);
	return text_of("%s", buffer_text(&out));
}

Test(tracepoints, fields_are_read_by_name_and_only_inside_the_payload)
{
	SCOPED_TRACED struct traced traced = trace("\"\"", &usual);
	struct sample *sample = &traced.sample;
	struct tracepoint_field delta = tracepoints_field(traced.tracepoints, sample->event, "delta");
	struct tracepoint_field path = tracepoints_field(traced.tracepoints, sample->event, "path");
	cr_expect_eq(tracepoint_number(sample, delta), -3);
	cr_expect_eq(tracepoints_field(traced.tracepoints, sample->event, "absent").size, 0);
	char text[16];
	tracepoint_text(sample, tracepoints_field(traced.tracepoints, sample->event, "comm"), text,
			sizeof(text));
	cr_expect_str_eq(text, "12345678");
	tracepoint_text(sample, path, text, sizeof(text));
	cr_expect_str_eq(text, "/tmp");

	sample->payload.size = offsetof(struct payload, path) + 4;
	tracepoint_text(sample, path, text, sizeof(text));
	cr_expect_str_eq(text, "");
	sample->payload.size = offsetof(struct payload, delta) + 3;
	cr_expect_eq(tracepoint_number(sample, delta), 0);
}

Test(tracepoints, a_payload_is_printed_by_its_format)
{
	cr_expect_str_eq(
		printed("\"%s 100%% / %d %u\", __get_str(path), REC->delta, (REC->zero + 9) / (4UL)", usual),
		"/tmp 100% / -3 2");
}

Test(tracepoints, a_hostile_format_is_not_evaluated_but_its_fields_are_shown)
{
	const char *const hostile[] = {
		"\"%d\", REC->delta / REC->zero",
		"\"%d\", REC->delta % (1 - 1)",
		"\"%d\", REC->comm[REC->delta]",
		text_of("\"%%d\", %s", run_ok("printf '(%%.0s' {1..30000}")),
		"\"unterminated",
		"\"%s\", __print_flags(REC->absent & 3, \"|\", { 1, \"S\" })", // Crashes the library's
									       // parser.
	};
	for (size_t i = 0; i < COUNT_OF(hostile); i++)
		cr_expect_str_eq(printed(hostile[i], usual), "comm=12345678 delta=-3 path=/tmp zero=0");
}

Test(tracepoints, a_string_that_points_outside_its_payload_is_empty)
{
	struct payload payload = usual;
	payload.path_offset = payload.path_size = UINT16_MAX;
	cr_expect_str_eq(printed("\"[%s]\", __get_str(path)", payload), "[]");
}

Test(tracepoints, formats_survive_beside_a_tracepoint_that_has_none)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
	synth_tracepoint(&synth, "demo:hit", 7, fields, "\"\"");
	synth_event(&synth, "demo:bare", 0)->attr.type = PERF_TYPE_TRACEPOINT;
	synth_save_pipe(&synth, "in");
	SCOPED_DRAINED struct drained got = drain("in");
	cr_assert(got.is_open, "%s", got.message);
	struct tracepoints *tracepoints = tracepoints_create(&got.recording);
	cr_expect_eq(tracepoints_field(tracepoints, &got.recording.events.items[0], "delta").offset, 16);
	cr_expect_eq(tracepoints_field(tracepoints, &got.recording.events.items[1], "common_pid").offset, 4);
	tracepoints_destroy(tracepoints);
}

Test(tracepoints, an_array_is_printed_unless_its_count_reaches_far_beyond_the_payload)
{
	// A format, then what older and newer versions of libtraceevent make of it.
	const char *const formats[][3] = {
		{ "\"%s\", __print_hex(REC->comm, REC->delta)", "31 32", "31 32" },
		{ "\"%s\", REC->zero ? \"\" : __print_hex_str(REC->comm, REC->delta)", "3132", "3132" },
		{ "\"%s\", __print_array(REC->comm, REC->delta, 1)", "49 50", "{0x31,0x32}" },
	};
	struct payload payload = usual;
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		payload.delta = 2;
		const char *text = printed(formats[i][0], payload);
		cr_expect(!strcmp(text, formats[i][1]) || !strcmp(text, formats[i][2]), "%s", text);
		payload.delta = INT32_MAX;
		expect_text(printed(formats[i][0], payload),
			    "comm=12345678 delta=2147483647 path=/tmp zero=0");
	}
}

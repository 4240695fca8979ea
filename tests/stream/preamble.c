// What a recording says about itself, on its way through pipes and files.
#include <linux/hw_breakpoint.h>

#include "common/perf/limits.h"
#include "tests/stream/drained.h"

// It has more ids, and a longer command line, than a record holds.
static struct synth elaborate_recording(void)
{
	struct synth synth = synth_start(STREAM_RAW);
	struct recording *recording = &synth.recording;
	synth_event(&synth, "leader", PERF_SAMPLE_READ);
	struct event *follower = synth_event(&synth, "follower é", 0);
	follower->leader = follower->source = 0;
	follower->role = ROLE_COUNTED;
	attr_set_flag(&follower->attr, ATTR_DEFER_CALLCHAIN, true);
	for (uint64_t i = 0; i < 20000; i++)
		recording_add_id(recording, 1, UINT64_MAX - i);
	recording_describe_this_machine(recording);
	recording_set_command_line(recording,
				   (char *const[]){ "app", (char *)text_of("%100000s", "x"), NULL });
	struct build_id id = build_id_from("12345678", 8);
	recording_add_build_id(recording, "/bin/app", &id, false);
	recording->limits = (struct limits){ 1, 2, 3 };
	recording->chain_style = CHAINS_USER_REDUCED;
	return synth;
}

// perf 7.3 takes 32, with which perf 6.1 ends its features, for one that describes scheduling domains.
Test(preamble, a_pipe_has_no_feature_that_perfs_versions_read_differently)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
	synth_event(&synth, "e", 0);
	SCOPED_BUFFER struct buffer pipe = { 0 };
	synth_encode(&synth, &pipe);
	size_t features = 0;
	for (size_t at = PIPE_HEADER_BYTES; at < pipe.size; at += load_u16(pipe.bytes + at + 6)) {
		if (load_u32(pipe.bytes + at) != RECORD_FEATURE)
			continue;
		features++;
		cr_expect_lt(load_u64(pipe.bytes + at + RECORD_HEADER_BYTES), 32);
	}
	cr_expect_gt(features, 0);
}

Test(preamble, a_recording_reads_back_as_written_from_pipe_and_file)
{
	SCOPED_SYNTH struct synth synth = elaborate_recording();
	SCOPED_BUFFER struct buffer original = { 0 };
	recording_encode(&synth.recording, &original);
	cr_expect_eq(original.size % 8, 0);
	synth_save_pipe(&synth, "pipe");
	synth_save_file(&synth, "file");
	for (int is_file = 0; is_file < 2; is_file++) {
		SCOPED_DRAINED struct drained got = drain(is_file ? "file" : "pipe");
		expect_whole(&got, &synth);
		SCOPED_BUFFER struct buffer again = { 0 }, command = { 0 };
		recording_encode(&got.recording, &again);
		cr_expect(buffers_equal(&again, &original));

		const struct event *follower = recording_event_by_id(&got.recording, UINT64_MAX - 19999);
		cr_assert_not_null(follower);
		cr_expect_str_eq(follower->name, "follower é");
		cr_expect(follower->role == ROLE_COUNTED && follower->leader == 0);
		cr_expect(attr_flag(&follower->attr, ATTR_DEFER_CALLCHAIN));
		cr_expect_eq(recording_build_id(&got.recording, "/bin/app")->size, 8);
		cr_expect(got.recording.limits.clear_state_ns == 3 &&
			  recording_is_from_this_kernel(&got.recording));
		recording_command_line(&got.recording, &command);
		cr_expect_eq(command.size, 100004);
	}
}

Test(preamble, another_boot_is_another_kernel)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_RAW);
	cr_expect_not(recording_is_from_this_kernel(&synth.recording));
	recording_describe_this_machine(&synth.recording);
	if (access("/proc/sys/kernel/random/boot_id", R_OK) < 0)
		skip_test("this kernel tells no boot id");
	cr_expect(synth.recording.boot_id[0] && recording_is_from_this_kernel(&synth.recording));
	synth.recording.boot_id[0] = 'x';
	cr_expect_not(recording_is_from_this_kernel(&synth.recording));
}

static struct drained drain_synth(const struct synth *synth)
{
	synth_save_pipe(synth, "in");
	return drain("in");
}

Test(preamble, a_foreign_recording_gets_its_groups_and_its_dummy)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	synth_event(&synth, "alone", 0);
	synth_event(&synth, "leader", 0);
	synth_event(&synth, "member", 0)->leader = 1;
	synth_event(&synth, "dummy:u", 0)->attr.config = PERF_COUNT_SW_DUMMY;
	SCOPED_DRAINED struct drained got = drain_synth(&synth);
	cr_assert_eq(got.recording.events.count, 4);
	const struct event *events = got.recording.events.items;
	cr_expect(events[0].leader == 0 && events[2].leader == 1 && events[2].source == 1 &&
		  events[3].leader == 3);
	cr_expect(events[2].role == ROLE_SAMPLED && events[3].role == ROLE_SIDEBAND && events[3].shares_ring);
}

Test(preamble, the_style_of_foreign_chains_follows_the_evidence)
{
	const struct {
		char *const *argv;
		uint64_t fields;
		enum chain_style style;
	} cases[] = {
		{ (char *[]){ "perf", "record", "--call-graph", "dwarf,8192", NULL }, 0,
		  CHAINS_USER_REDUCED },
		{ (char *[]){ "perf", "record", "--call-graph=dwarf", NULL }, 0, CHAINS_USER_REDUCED },
		{ (char *[]){ "perf", "record", "--call-graph=dwarf", NULL }, PERF_SAMPLE_STACK_USER,
		  CHAINS_RETURN_ADDRESSES },
		{ (char *[]){ "perf", "record", "-g", "dwarfdump", NULL }, 0, CHAINS_RETURN_ADDRESSES },
		{ (char *[]){ "perf", "record", "-g", "--", "x", "--call-graph=dwarf", NULL }, 0,
		  CHAINS_RETURN_ADDRESSES },
		{ (char *[]){ "/system/bin/simpleperf", "record", NULL }, 0, CHAINS_ALL_REDUCED },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
		synth_event(&synth, "e", PERF_SAMPLE_CALLCHAIN | cases[i].fields);
		recording_set_command_line(&synth.recording, cases[i].argv);
		SCOPED_DRAINED struct drained got = drain_synth(&synth);
		cr_expect_eq(got.recording.chain_style, cases[i].style, "case %zu", i);
	}
}

// A pipe that holds nothing but this attr, at this size, `count` times.
static struct drained drain_attrs(struct perf_event_attr attr, uint32_t size, size_t count)
{
	static uint8_t bytes[2 * MAX_ATTR_BYTES];
	attr.size = size;
	memcpy(bytes, &attr, sizeof(attr));
	SCOPED_BUFFER struct buffer stream = { 0 };
	buffer_append_text(&stream, STREAM_MAGIC);
	buffer_append_u64(&stream, PIPE_HEADER_BYTES);
	for (size_t i = 0; i < count; i++)
		append_record(&stream, RECORD_ATTR, bytes, size);
	marker_encode(RECORD_FINISHED_ROUND, &stream);
	return drain_bytes(stream.bytes, stream.size);
}

Test(preamble, attrs_of_every_size_are_cut_or_extended_with_zeros)
{
	for (uint32_t size = 64; size <= 256; size += 8) {
		SCOPED_DRAINED struct drained got =
			drain_attrs((struct perf_event_attr){ .config = 1, .sample_regs_user = 7 }, size, 1);
		cr_assert(got.is_open, "%s", got.message);
		cr_expect_eq(got.recording.events.items[0].attr.sample_regs_user, size > 80 ? 7 : 0);
		cr_expect_eq(got.recording.events.items[0].ids.count, 0);
	}
}

Test(preamble, events_without_names_get_those_of_perf)
{
	const struct {
		struct perf_event_attr attr;
		const char *name;
	} cases[] = {
		{ { PERF_TYPE_HARDWARE, .precise_ip = 2 }, "cycles:pp" },
		{ { PERF_TYPE_SOFTWARE, .config = 2, .exclude_kernel = 1, .exclude_hv = 1 },
		  "page-faults:u" },
		{ { PERF_TYPE_HW_CACHE, .config = 0x10002 }, "LLC-load-misses" },
		{ { PERF_TYPE_RAW, .config = 0xc4 }, "raw 0xc4" },
		{ { PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_RW, .bp_addr = 0x10 }, "mem:0x10:rw" },
		{ { PERF_TYPE_TRACEPOINT, .config = 301 }, "tracepoint:301" },
		{ { 9, .config = 1 }, "type9/config=0x1/" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_DRAINED struct drained got = drain_attrs(cases[i].attr, WRITTEN_ATTR_BYTES, 1);
		cr_assert(got.is_open, "%s", got.message);
		cr_expect_str_eq(got.recording.events.items[0].name, cases[i].name);
	}
}

Test(preamble, events_and_attrs_are_accepted_up_to_their_limits)
{
	SCOPED_DRAINED struct drained most = drain_attrs((struct perf_event_attr){ 0 }, 64, MAX_EVENTS);
	cr_assert(most.is_open, "%s", most.message);
	most.recording.kind = STREAM_UNWOUND;
	SCOPED_DRAINED struct drained again = drain_synth(&(struct synth){ most.recording });
	cr_expect(again.recording.kind == STREAM_UNWOUND && again.recording.events.count == MAX_EVENTS);

	SCOPED_DRAINED struct drained too_many =
		drain_attrs((struct perf_event_attr){ 0 }, 64, MAX_EVENTS + 1);
	expect_contains(too_many.message, "more events than the limit of 4096");
	SCOPED_DRAINED struct drained too_long =
		drain_attrs((struct perf_event_attr){ 0 }, MAX_ATTR_BYTES + 8, 1);
	expect_contains(too_long.message, "an attr of 4104 bytes is outside the limits of 64 to 4096");
	cr_expect(too_many.status == EXIT_DAMAGED && too_long.status == EXIT_DAMAGED);
}

Test(preamble, a_later_version_is_refused_by_name)
{
	SCOPED_SYNTH struct synth synth = some_samples(STREAM_FOREIGN, 0);
	SCOPED_BUFFER struct buffer stream = { 0 };
	recording_encode(&synth.recording, &stream);
	Unspool__Announcement announcement = UNSPOOL__ANNOUNCEMENT__INIT;
	announcement.has_version = true;
	announcement.version = 2;
	Note note = UNSPOOL__NOTE__INIT;
	note.body_case = UNSPOOL__NOTE__BODY_ANNOUNCEMENT;
	note.announcement = &announcement;
	note_encode(&synth.recording, &note, &stream);
	SCOPED_DRAINED struct drained got = drain_bytes(stream.bytes, stream.size);
	cr_expect_eq(got.status, EXIT_FAILED);
	expect_contains(got.message, "version 2 of unspool's format");
}

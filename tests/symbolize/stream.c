// What unspool-symbolize makes of records, chains and the ways in which a stream can end.
#include <inttypes.h>

#include "common/base/error.h"
#include "tests/symbolize/rig.h"

#define BASE UINT64_C(0x7f0000000000)

Test(stream, a_return_address_is_named_for_its_call_and_can_be_recovered)
{
	uint64_t second = BASE + build_library("a") + 16;
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, second, second));
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, second, second),
		     .tail = &(struct sample_tail){ .flags = TAIL_UNWOUND });
	struct symbolized out = symbolize(&s, "");
	expect_text(out.stacks, "a_first;a_second\na_second;a_second\n");
	const char *chain = text_of("%" PRIx64 " %" PRIx64 "\n", second, second);
	expect_text(out.addresses, text_of("%s%s", chain, chain));

	s.recording.chain_style = CHAINS_USER_REDUCED;
	expect_text(symbolize(&s, "").stacks, "a_second;a_second\na_second;a_second\n");
}

Test(stream, a_leaf_is_not_taken_for_the_same_address_as_a_caller)
{
	uint64_t second = BASE + build_library("a") + 16;
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, second + 1, second));
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, second));
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, second + 1, second));
	expect_text(symbolize(&s, "").stacks, "a_first;a_second\na_second\na_first;a_second\n");
}

Test(stream, an_address_means_what_was_mapped_there_at_the_time)
{
	uint64_t first = BASE + build_library("a");
	build_library("b");
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_fork(&s, 10, 11, 11);
	synth_sample(&s, .pid = 10, .ip = first);
	synth_mmap(&s, 10, scratch_path("b.so"), BASE);
	synth_sample(&s, .pid = 10, .ip = first);
	synth_sample(&s, .pid = 11, .ip = first);
	synth_exec(&s, 11, "other");
	synth_sample(&s, .pid = 11, .ip = first);
	expect_text(symbolize(&s, "").stacks, "a_first\nb_first\na_first\n[unknown]\n");
}

Test(stream, a_polled_sample_has_no_frame)
{
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_event(&s, "polled", 0)->role = ROLE_POLLED;
	synth_sample(&s, .event = 1, .pid = 10, .ip = BASE);
	expect_text(symbolize(&s, "").stacks, "\n");
}

Test(stream, a_waker_is_named_in_its_own_process)
{
	uint64_t first = BASE + build_library("a");
	build_library("b");
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_mmap(&s, 20, scratch_path("b.so"), BASE);
	struct wait wait = { .waker_pid = 20,
			     .waker_tid = 20,
			     .waker_stack = { &(struct frame){ first + 16 }, 1 } };
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, first), .wait = &wait);
	expect_text(symbolize(&s, "").stacks, "a_first <- b_second\n");
}

Test(stream, a_missing_or_replaced_module_gets_offsets_for_names)
{
	uint64_t offset = build_library("a");
	build_library("b");
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, "/nowhere/gone.so", BASE);
	synth_sample(&s, .pid = 10, .ip = BASE + 0x123);
	synth_mmap_by_build_id(&s, 10, scratch_path("a.so"), BASE);
	synth_sample(&s, .pid = 10, .ip = BASE + offset);
	run_ok("mv b.so a.so");
	expect_text(symbolize(&s, "").stacks, text_of("gone.so+0x123\na.so+0x%" PRIx64 "\n", offset));
}

// Appends samples with stacks that are all different, and what their names should be.
static void add_varied_samples(struct synth *s, uint64_t first, int count, struct buffer *expected)
{
	enum { DEPTH = 40 };
	unsigned seed = 1;
	for (int i = 0; i < count; i++) {
		uint64_t chain[1 + DEPTH] = { USER };
		for (int level = DEPTH; level > 0; level--) {
			int step = 1 + rand_r(&seed) % 30, library = rand_r(&seed) % 2;
			chain[level] = first + ((uint64_t)library << 32) + step + (level > 1);
			buffer_printf(expected, "%c_%s%c", "ab"[library], step < 16 ? "first" : "second",
				      level > 1 ? ';' : '\n');
		}
		synth_sample(s, .pid = 10, .chain = { (const uint8_t *)chain, COUNT_OF(chain) });
	}
}

Test(stream, full_tables_restart_and_the_bytes_do_not_depend_on_the_workers)
{
	uint64_t first = BASE + build_library("a");
	build_library("b");
	SCOPED_SYNTH struct synth s = unwound_stream();
	SCOPED_BUFFER struct buffer expected = { 0 };
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_mmap(&s, 10, scratch_path("b.so"), BASE + (UINT64_C(1) << 32));
	add_varied_samples(&s, first, 60000, &expected);
	struct symbolized out = symbolize(&s, "--symbolizers 1");
	cr_expect_geq(out.restarts, 1);
	cr_expect(!strcmp(out.stacks, buffer_text(&expected)));
	run_ok("cat in | unspool-symbolize --symbolizers 3 --clear-state-every 10ms | cmp - out");
}

Test(stream, the_tables_restart_after_a_boundary)
{
	uint64_t first = BASE + build_library("a");
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_sample(&s, .pid = 10, .ip = first + 16);
	synth_sample(&s, .pid = 10, .ip = first);
	Unspool__Boundary boundary = UNSPOOL__BOUNDARY__INIT;
	Note note = UNSPOOL__NOTE__INIT;
	note.body_case = UNSPOOL__NOTE__BODY_BOUNDARY;
	note.boundary = &boundary;
	synth_note(&s, &note);
	synth_sample(&s, .pid = 10, .ip = first);
	struct symbolized out = symbolize(&s, "");
	expect_text(out.stacks, "a_second\na_first\na_first\n");
	cr_expect_eq(out.restarts, 1);
}

static void save_one_round(bool is_unended)
{
	uint64_t first = BASE + build_library("a");
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("a.so"), BASE);
	synth_sample(&s, .pid = 10, .ip = first);
	synth_round(&s);
	s.is_unended = is_unended;
	synth_save_pipe(&s, "in");
}

Test(stream, a_symbolized_stream_passes_through_unchanged)
{
	save_one_round(false);
	run_ok("unspool-symbolize -i in -o out && rm a.so && unspool-symbolize <out | cmp - out");
}

Test(stream, a_stream_without_an_end_is_written_as_far_as_it_goes)
{
	save_one_round(true);
	struct outcome outcome = run("unspool-symbolize -i in -o out");
	cr_expect_eq(outcome.status, 3);
	cr_expect_eq(count_lines(outcome.err), 1);
	expect_text(read_symbolized("out").stacks, "a_first\n");
}

Test(stream, a_round_flows_while_the_producer_runs_and_the_stage_ends_with_its_reader)
{
	save_one_round(true);
	struct outcome outcome = run("mkfifo feed; exec 3<>feed; cat in >&3;"
				     "unspool-symbolize -i feed 3>&- | { while read -rd '' text; do"
				     "  [[ $text == *a_first ]] && echo seen && break; done; }");
	cr_expect_eq(outcome.status, 0);
	expect_text(outcome.out, "seen\n");
	expect_text(outcome.err, "");
}

Test(stream, a_stream_that_is_not_unwound_is_refused_and_costs_no_file)
{
	SCOPED_SYNTH struct synth s = unwound_stream();
	s.recording.kind = STREAM_RAW;
	synth_save_pipe(&s, "in");
	struct outcome outcome = run("echo older >out; unspool-symbolize -i in -o out");
	cr_expect_eq(outcome.status, 2);
	expect_contains(outcome.err, "in has not been unwound; pass it through unspool-unwind first\n");
	expect_text(run_ok("cat out*"), "older\n");
}

Test(stream, an_older_file_survives_the_failure_of_an_earlier_stage)
{
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_sample(&s, .pid = 10, .ip = BASE);
	s.is_unended = true;
	note_encode_end(&s.recording, UNSPOOL__END__OUTCOME__STAGE_FAILED, "capture died", &s.records);
	synth_save_pipe(&s, "in");
	struct outcome outcome = run("echo older >out; unspool-symbolize -i in -o out");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "capture died");
	expect_text(scratch_read("out", NULL), "older\n");
	expect_text(read_symbolized("out.partial").stacks, "[unknown]\n");
}

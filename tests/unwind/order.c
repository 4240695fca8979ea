#include "unwind/head/order.h"

#include "tests/unwind/unwound.h"

struct check {
	struct pending previous;
	size_t released;
};

static void take_all_due(struct order *order, struct check *check)
{
	for (struct pending next; order_take(order, &next); check->previous = next, check->released++)
		if (next.time < check->previous.time ||
		    (next.time == check->previous.time && next.module < check->previous.module))
			cr_assert_fail("record %u came after record %u", next.module, check->previous.module);
}

// Each round drains the rings one after another while all go on filling, as capture does.
Test(order, rounds_of_many_rings_come_out_by_time_and_ties_by_arrival)
{
	for (unsigned first_seed = 1; first_seed <= 100; first_seed++) {
		unsigned seed = first_seed;
		struct order order = { 0 };
		struct check check = { 0 };
		uint64_t now = 1, drained_until[16] = { 0 };
		size_t rings = 1 + (size_t)rand_r(&seed) % COUNT_OF(drained_until), most_waiting = 0;
		uint32_t count = 0;
		for (int round = 0; round < 100; round++) {
			for (size_t ring = 0; ring < rings; ring++) {
				now += (uint64_t)rand_r(&seed) % 4;
				for (uint64_t time = drained_until[ring] + 1; time <= now;
				     time += (uint64_t)rand_r(&seed) % 3) {
					order_add(&order, (struct pending){ .time = time,
									    .module = count++,
									    .is_timed = true });
					take_all_due(&order, &check);
				}
				drained_until[ring] = now;
			}
			order_end_round(&order);
			take_all_due(&order, &check);
			most_waiting = MAX(most_waiting, order.heap.count);
		}
		order_finish(&order);
		take_all_due(&order, &check);
		cr_assert(check.released == count && !order.late && most_waiting < count / 10, "seed %u",
			  first_seed);
		order_deinit(&order);
	}
}

Test(order, a_record_that_comes_too_late_is_written_at_once_and_counted)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", 0);
	synth_sample(&s, .pid = 1, .time = AT(20));
	synth_round(&s);
	synth_sample(&s, .pid = 2, .time = AT(10));
	synth_sample(&s, .pid = 3, .time = AT(30));
	synth_round(&s);
	synth_sample(&s, .pid = 4, .time = AT(15));
	struct unwound out = unwind_synth(&s, "");
	cr_expect_str_eq(out.samples, "10 tid 2 no_user_stack\n20 tid 1 no_user_stack\n"
				      "15 tid 4 no_user_stack\n30 tid 3 no_user_stack\n");
	cr_expect_eq(out.tally.late, 1);
}

Test(order, the_mappings_that_end_a_snapshot_of_overwritten_rings_hold_for_all_its_samples)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", 0)->attr.write_backward = true;
	const uint64_t times[] = { 30, 10, 40, 20 }; // Two rings, each with its newest record first.
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		synth_sample(&s, .pid = 1, .time = AT(times[i]), .ip = 0x400010);
		synth_round(&s);
	}
	s.time = s.step_ns = 0;
	synth_comm(&s, 1, 1, "app");
	synth_mmap(&s, 1, "/missing/app", 0x400000);
	synth_save_file(&s, "in");
	expect_text(run_ok("unspool convert -i in -o - --stats stats; jq .late stats"),
		    "app;app+0x10 4\n0\n");
}

Test(order, a_full_window_releases_early_and_alike_at_any_worker_count_but_a_file_is_sorted_whole)
{
	static const uint8_t dump[8192];
	static const uint64_t registers[20];
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	for (uint64_t i = 0; i < 2000; i++) // Two CPUs, one after the other, with no round marker.
		synth_sample(&s, .pid = 1, .time = AT(i % 1000 * 2 + i / 1000), .registers = registers,
			     .dump = dump, .dump_size = sizeof(dump));
	struct unwound one = unwind_synth(&s, "--max-queued 2M -j 1"),
		       four = unwind_synth(&s, "--max-queued 2M -j 4");
	cr_expect_eq(one.tally.samples, 2000);
	cr_expect_gt(one.tally.late, 0);
	cr_expect_str_eq(one.samples, four.samples);
	struct unwound whole = unwind_synth(&s, "--max-queued 2M -i in");
	cr_expect(whole.tally.samples == 2000 && whole.tally.late == 0);
}

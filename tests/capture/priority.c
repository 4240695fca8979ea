// When capture steps down from real time.
#include "capture/priority.h"

#include <criterion/criterion.h>

#include "common/base/units.h"

static struct priority priority;
static uint64_t now = NS_PER_SECOND;

static bool makes_way_after(uint64_t pause_ms, uint64_t pass_ms, size_t queue_megabytes)
{
	uint64_t start = now + pause_ms * NS_PER_MS;
	now = start + pass_ms * NS_PER_MS;
	return priority_note_pass(&priority, (struct pass_figures){ start, now, queue_megabytes * MIB });
}

Test(priority, the_first_growth_of_the_queue_is_no_reason_to_make_way)
{
	for (size_t megabytes = 1; megabytes <= 8; megabytes++)
		cr_assert_not(makes_way_after(0, 5, megabytes));
}

Test(priority, nor_is_a_queue_that_grows_while_capture_mostly_sleeps)
{
	for (size_t megabytes = 1; megabytes <= 100; megabytes++)
		cr_assert_not(makes_way_after(50, 5, megabytes));
}

Test(priority, nor_is_being_busy_while_the_unwinders_keep_up)
{
	makes_way_after(50, 5, 20);
	cr_expect_not(makes_way_after(0, 5, 20));
}

Test(priority, a_busy_capture_makes_way_until_its_queue_has_not_grown_for_a_while)
{
	makes_way_after(50, 5, 8);
	cr_expect(makes_way_after(1, 5, 10));
	cr_expect(makes_way_after(200, 5, 10));
	cr_expect(makes_way_after(1, 5, 12));
	cr_expect(makes_way_after(200, 5, 12));
	cr_expect_not(makes_way_after(50, 5, 12));
}

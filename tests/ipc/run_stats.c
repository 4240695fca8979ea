#include "common/ipc/run_stats.h"

#include <criterion/criterion.h>
#include <unistd.h>

Test(run_stats, a_stage_is_orphaned_only_if_its_parent_is_neither_the_driver_nor_the_merge_stage)
{
	struct stage_figures *stages = run_stats()->stages;
	stages[STAGE_DRIVER].head.pid = getppid();
	cr_expect_not(run_stats_run_is_broken());
	stages[STAGE_DRIVER].head.pid = getppid() + 1;
	cr_expect(run_stats_run_is_broken());
	stages[STAGE_MERGE].head.pid = getppid();
	cr_expect_not(run_stats_run_is_broken());
}

// What perf's users type.
#include "common/base/memory.h"
#include "tests/support/shop.h"
#include "tests/views/squeezed.h"

Test(habits, are_accepted_where_the_meaning_is_plain)
{
	static const char *const cases[][2] = {
		{ "report --stdio --no-children", "report" },
		{ "report -n --stdio -n", "report" },
		{ "report --children -g none", "report --sort total" },
		{ "report -g perf.data", "report --tree" },
		{ "report -g graph,0.5,caller --stdio", "report --tree" },
		{ "report --call-graph=folded", "report --stacks" },
		{ "report --sort comm,dso,sym", "report" },
		{ "report -s dso --comms=packer", "report --by module --comm packer" },
		{ "script", "convert perf.data -f script" },
		{ "script -i perf.data -c node", "convert perf.data -f script --comm node" },
		{ "annotate -s serve", "report --source serve" },
	};
	save_shop_profile("perf.data");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_text(run_ok("unspool %s </dev/null", cases[i][0]), run_ok("unspool %s", cases[i][1]));
}

Test(habits, a_value_that_looks_like_an_option_of_perf_stays_a_value)
{
	save_shop_profile("-s");
	expect_text(run_ok("unspool report -i -s --ignore -fast"),
		    run_ok("unspool report ./-s --ignore=-fast"));
	expect_text(run_ok("unspool script -i -s -c -csh"), "");
}

Test(habits, others_are_answered_with_our_equivalent)
{
	expect_failure("unspool report --dsos libc.so.6", 2, "--dsos is perf's; use --focus");
	expect_failure("unspool report --percent-limit=1", 2, "--percent-limit is perf's; use --top");
	expect_failure("unspool report --sort cpu", 2, "--by says what the rows stand for");
	expect_failure("unspool script -F comm,ip", 2, "unspool convert -o FILE.data");
	expect_failure("unspool stat ls", 2, "'stat' is perf's; record a group");
	expect_failure("unspool diff one", 2, "unspool diff OLD NEW");
	expect_failure("unspool annotate", 2, "unspool annotate FUNCTION");
}

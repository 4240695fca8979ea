// What can be checked of the page without a browser; tests/peers/flame_graph.c does the rest.
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

static const char *query_page(const char *filter)
{
	return run_ok(
		"sed -n '/^<script id=\"profile\"/,/<\\/script>/p' out.html | sed 's/^<script[^>]*>//; s/<\\/script>$//' |"
		"jq -c '%s'",
		filter);
}

Test(html, the_page_refers_to_no_other_file)
{
	save_shop_profile("in");
	const char *page = run_ok("unspool-mux -i in -f html");
	expect_contains(page, "class FlameGraph");
	expect_contains(page, "#tooltip {");
	static const char *const references[] = { " src=", " href=", "url(", "@import", "http:", "https:" };
	for (size_t i = 0; i < COUNT_OF(references); i++)
		expect_lacks(page, references[i]);
}

Test(html, events_are_weighted_by_period_only_where_it_varies)
{
	save_shop_profile("in");
	run_ok("unspool-mux -i in -o out.html");
	expect_text(query_page("[.series[].unit]"), "[\"samples\",\"events\",\"ns\",\"ns\"]\n");
	run_ok("unspool-mux -i in -o out.html --weight period");
	expect_text(query_page("[.series[].unit]"), "[\"ns\",\"events\",\"ns\",\"ns\"]\n");
}

Test(html, a_name_cannot_end_the_data)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "<!--<script>");
	stacks_add(stacks, (struct stack_sample){ FRAMES("</script><b>\"\\\n@PROFILE@"), .tid = 1 });
	stacks_save(stacks, "in");
	run_ok("unspool-mux -i in -o out.html");
	expect_text(query_page(".strings[1:3]"), "[\"<!--<script>\",\"</script><b>\\\"\\\\_@PROFILE@\"]\n");
	expect_lacks(scratch_read("out.html", NULL), "<b>");
	expect_lacks(scratch_read("out.html", NULL), "<!--");
}

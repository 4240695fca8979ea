// The flame graph page in headless Chromium. tests/fixtures/page/user.js makes the visits.
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

// Returns what was seen on the page of the stream "in".
static const char *visit(const char *name)
{
	require_command("chromium");
	run("unspool-mux -i in -o page.html");
	return run_ok(
		"{ cat page.html; echo '<script>'; cat \"$SOURCE/tests/fixtures/page/user.js\"; echo '</script>'; } >copy.html\n"
		"seen=$(chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
		"--disable-component-update --disable-sync --user-data-dir=\"$PWD/browser\" --window-size=1200,900 %s "
		"--dump-dom \"file://$PWD/copy.html#%s\" | sed -n 's/.*<pre id=\"seen\">\\([^<]*\\).*/\\1/p')\n"
		"printf '%%b' \"${seen//%%/\\\\x}\"",
		geteuid() ? "" : "--no-sandbox", name);
}

static void expect_in_shop(const char *name, const char *expected)
{
	save_shop_profile("in");
	expect_text(visit(name), expected);
}

Test(flame_graph, opens_on_the_losses_and_the_hottest_functions_and_lines)
{
	expect_in_shop(
		"open",
		"105 samples, none lost, 95.2% of stacks complete\n"
		"40.0% | 40 | 40.0% | parse | app\n"
		"30.0% | 30 | 30.0% | copy | libdemo.so\n"
		"40.0% | 40.0% | app.h:20 | parse\n"
		"20.0% (20 samples), self 20.0% · sys_read · app.c:10 · [kernel.kallsyms] · kernel\n"
		"sys_read | 20.0% (20 samples), self 20.0% | [kernel.kallsyms] · kernel | app.c:10 — 20.0%\n");
}

Test(flame_graph, each_kind_of_frame_has_its_own_colour_in_both_themes)
{
	expect_in_shop("colours", "10 colours, dark\n");
}

Test(flame_graph, a_click_zooms_and_lists_the_lines_of_that_function)
{
	expect_in_shop("zoom",
		       "20.0% (20 samples), self 20.0% · sys_read · app.c:10 · [kernel.kallsyms] · kernel\n"
		       "0.0% | 20.0% | app.c:10 | read\n"
		       "40.0% (40 samples), self 40.0% · parse · app.h:20 · /bin/app · inlined\n");
}

Test(flame_graph, search_counts_each_matching_stack_once)
{
	expect_in_shop("search", "65.0% matched (65 samples)\n"
				 "40.0% | 40 | 40.0% | parse | app\n"
				 "0.0% | 0 | 25.0% | pack | app\n"
				 "marked\n"
				 "30.0% matched (30 samples)\n"
				 "0.0% matched (0 samples)\n"
				 "25.0% matched (25 samples)\n"
				 "Not a regular expression\n");
}

Test(flame_graph, the_inverted_view_starts_from_the_leaves)
{
	expect_in_shop(
		"invert",
		"40.0% (40 samples), self 40.0% · parse · app.h:20 · /bin/app · inlined\n"
		"30.0% (30 samples), self 30.0% · copy · app.c:10 · /lib/libdemo.so\n"
		"25.0% (25 samples) · pack · app.c:10 · /bin/app\n"
		"5.0% (5 samples) · [incomplete:dump_exhausted] · the outer frames of these stacks are missing\n");
}

Test(flame_graph, an_event_and_a_thread_can_be_chosen)
{
	expect_in_shop("choose", "All, shop 10 (90.0%), shop 10 (60.0%), packer 11 (30.0%), node 20 (10.0%)\n"
				 "100.0% (30 samples) · all\n"
				 "100.0% (200 events) · all\n"
				 "75.0% | 600 | 75.0% | parse | app\n"
				 "75.0% | 30.00 ms | 75.0% | read | libdemo.so\n");
}

Test(flame_graph, dragging_on_the_strip_selects_a_range_of_time)
{
	expect_in_shop("time", "30.00 ms to 50.00 ms\n"
			       "50.0% | 10 | 50.0% | parse | app\n"
			       "50.0% | 10 | 50.0% | sys_read | [kernel.kallsyms]\n"
			       "0.0% | 0 | 100.0% | main | app\n"
			       "100.0% (100 samples) · all\n");
}

Test(flame_graph, the_table_sorts_by_any_column_and_leads_to_lines)
{
	expect_in_shop("sort", "0.0% | 0 | 60.0% | main | app\n"
			       "30.0% | 30 | 30.0% | copy | libdemo.so\n"
			       "0.0% | 0 | 25.0% | work | app\n"
			       "0.0% | 25.0% | app.c:10 | pack\n");
}

Test(flame_graph, the_keyboard_moves_zooms_inverts_and_selects_time)
{
	expect_in_shop("keyboard", "25.0% (25 samples) · work · app.c:10 · /bin/app\n"
				   "25.0% (25 samples) · pack · app.c:10 · /bin/app\n"
				   "40.0% (40 samples), self 40.0% · parse · app.h:20 · /bin/app · inlined\n"
				   "search\n"
				   "6.00 ms to 18.00 ms\n");
}

Test(flame_graph, names_and_reasons_stay_text)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "<b>&amp;");
	stacks_add(stacks, (struct stack_sample){
				   FRAMES("</script><img src=x onerror=alert(1)>", "__proto__"), .tid = 1 });
	stacks_save_ending(stacks, "in", UNSPOOL__END__OUTCOME__DAMAGED_INPUT, "<b>cut short");
	expect_text(visit("names"), "The recording ended early: <b>cut short.\n"
				    "<b>&amp; 1 (100.0%)\n"
				    "100.0% | 1 | 100.0% | __proto__ | app\n"
				    "0.0% | 0 | 100.0% | </script><img src=x onerror=alert(1)> | app\n"
				    "</script><img src=x onerror=alert(1)>\n"
				    "0 elements made\n");
}

Test(flame_graph, opens_where_deep_stacks_first_part)
{
	enum { SHARED = 60, DEPTH = 2 * SHARED };
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "app");
	const char *frames[DEPTH + 1] = { 0 };
	for (int i = 0; i < DEPTH; i++)
		frames[i] = i < SHARED ? "shared" : "left";
	stacks_add(stacks, (struct stack_sample){ frames, .tid = 1, .repeat = 3 });
	frames[SHARED] = "right";
	stacks_add(stacks, (struct stack_sample){ frames, .tid = 1 });
	stacks_save(stacks, "in");
	expect_text(visit("deep"),
		    "75.0% (3 samples) · left · app.c:10 · /bin/app\n100.0% (4 samples) · app\n");
}

Test(flame_graph, a_profile_without_samples_says_so)
{
	stacks_save(stacks_create(), "in");
	expect_text(visit("empty"), "No samples here.\n0.0% matched (0 samples)\n");
}

// The flame graph page in real browsers. This makes the profiles, and tests/peers/page/visits.js has the
// tests.
#include "common/base/units.h"
#include "common/perf/features.h"
#include "common/stream/warnings.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

// Starts a profile whose samples come from thread 1 of the named program.
static struct stacks *stacks_of(const char *program)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, program);
	return stacks;
}

static void add(struct stacks *stacks, unsigned repeat, const char *const *frames)
{
	stacks_add(stacks, (struct stack_sample){ frames, .tid = 1, .repeat = repeat });
}

static void save_code(void)
{
	struct stacks *stacks = stacks_of("app");
	add(stacks, 15, FRAMES("main", "a", "inline:step"));
	add(stacks, 10, FRAMES("main", "b", "step"));
	add(stacks, 20, FRAMES("main", "b", "step", "step", "leaf"));
	add(stacks, 12,
	    FRAMES("main",
		   "std::_Hashtable<int, std::pair<int const, long>, std::allocator<std::pair<int const, "
		   "long> > >::find(int const&) const"));
	add(stacks, 9, FRAMES("main", "cc1plus+0x1234"));
	add(stacks, 8, FRAMES("main", "py::Parser.parse"));
	add(stacks, 8, FRAMES("main", "std::vector<int>::operator[](unsigned long)"));
	add(stacks, 7, FRAMES("main", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"));
	add(stacks, 6,
	    FRAMES("main", "(anonymous namespace)::Log& operator<< <char const*>(Log&, void (*)(int))"));
	add(stacks, 5, FRAMES("main", "<alloc::vec::Vec<fn(u8) -> u8> as core::ops::drop::Drop>::drop"));
	stacks_save(stacks, "code.in");
}

// Three quarters of the graph are boxes narrower than a pixel, and every other one calls "hot".
static void save_spread(void)
{
	struct stacks *stacks = stacks_of("app");
	add(stacks, 1000, FRAMES("main", "wide"));
	for (int i = 0; i < 3000; i++)
		add(stacks, 1, FRAMES("main", text_of("f%d", i), i % 2 ? "hot" : NULL));
	stacks_save(stacks, "spread.in");
}

static void save_deep(void)
{
	enum { SHARED = 60, DEPTH = 2 * SHARED };
	struct stacks *stacks = stacks_of("app");
	const char *frames[DEPTH + 1] = { 0 };
	for (int i = 0; i < DEPTH; i++)
		frames[i] = i < SHARED ? "shared" : "left";
	add(stacks, 3, frames);
	frames[SHARED] = "right";
	add(stacks, 1, frames);
	stacks_save(stacks, "deep.in");
}

static void save_waits(void)
{
	const struct wait_tail woken = { 20 * NS_PER_MS, 10 * NS_PER_MS, 1, 2, "packer" };
	const struct wait_tail timed_out = { 4 * NS_PER_MS, 6 * NS_PER_MS, 0, 0, "swapper" };
	struct stacks *stacks = stacks_of("app");
	stacks_add_event(stacks, "off-cpu", PERF_COUNT_SW_CONTEXT_SWITCHES)->role = ROLE_OFF_CPU;
	stacks->time += 100 * NS_PER_MS;
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "lib:read", "kernel:schedule"), 1, 1,
						  .period = 30 * NS_PER_MS, .off_cpu = &woken,
						  .waker_frames = FRAMES("pack", "kernel:try_to_wake_up") });
	stacks_add(stacks, (struct stack_sample){
				   FRAMES("main", "nap", "kernel:schedule"), 1, 1, .period = 10 * NS_PER_MS,
				   .off_cpu = &timed_out,
				   .waker_frames = FRAMES("kernel:asm_common_interrupt", "kernel:tick") });
	stacks_save(stacks, "waits.in");
}

static void save_group(void)
{
	struct stacks *stacks = stacks_of("app");
	stacks_add_event(stacks, "instructions", PERF_COUNT_HW_INSTRUCTIONS)->role = ROLE_COUNTED;
	stacks_add_event(stacks, "instructions", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	struct event *events = stacks->recording.events.items;
	free(events[0].name);
	events[0].name = xstrdup("cycles");
	events[0].attr.config = PERF_COUNT_HW_CPU_CYCLES;
	events[0].attr.type = events[1].attr.type = PERF_TYPE_HARDWARE;
	stacks_group_events(stacks);
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "fast"), .tid = 1,
						  .counters = (uint64_t[]){ 1000, 3000, 1 } });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "slow"), .tid = 1,
						  .counters = (uint64_t[]){ 4000, 4500, 2 } });
	stacks_save(stacks, "group.in");
}

static void save_markup(void)
{
	struct stacks *stacks = stacks_of("<b>&amp;");
	add(stacks, 1, FRAMES("</script><img src=x onerror=alert(1)>", "__proto__"));
	warning_encode(&stacks->recording, (struct warning){ "config", "<b>beware" }, &stacks->records);
	stacks_save_ending(stacks, "markup.in", UNSPOOL__END__OUTCOME__DAMAGED_INPUT, "<b>cut short");
}

// The older profile has a sample every 2 ms, and the newer one every 1 ms.
static void save_two_versions(void)
{
	struct stacks *stacks = stacks_of("app-1");
	struct event *clock = &stacks->recording.events.items[0];
	clock->attr.sample_period = 2 * NS_PER_MS;
	event_rename(clock, "cpu-clock:u");
	add(stacks, 200, FRAMES("main", "same"));
	add(stacks, 100, FRAMES("main", "gone"));
	add(stacks, 50, FRAMES("main", "grew"));
	stacks_save(stacks, "old");
	stacks = stacks_of("app-2");
	add(stacks, 410, FRAMES("main", "same"));
	add(stacks, 500, FRAMES("main", "grew"));
	stacks_save(stacks, "new");
}

static void save_namesakes(void)
{
	struct stacks *stacks = stacks_of("app");
	stacks->recording.events.items[0].attr.sample_period = 20 * NS_PER_MS;
	add(stacks, 100, FRAMES("work"));
	add(stacks, 20, FRAMES("lib:work"));
	stacks_save(stacks, "coarse");
	stacks = stacks_of("app");
	add(stacks, 500, FRAMES("work"));
	add(stacks, 2000, FRAMES("lib:work"));
	add(stacks, 30, FRAMES("rare"));
	stacks_save(stacks, "fine");
}

static void visit_pages(const char *browser)
{
	require_command("node");
	save_shop_profile("shop.in");
	save_code();
	save_spread();
	save_deep();
	save_waits();
	save_group();
	save_markup();
	save_two_versions();
	save_namesakes();
	stacks_save(stacks_create(), "empty.in");
	run("for in in *.in; do unspool-mux -q -i $in -o ${in%%.in}.html; done");
	run_ok("unspool convert -q -i new --diff old -o diff.html && unspool convert -q fine --diff coarse -o namesakes.html");
	// Debian's modules are found only through NODE_PATH when node itself comes from elsewhere.
	struct outcome visits =
		run("NODE_PATH=/usr/share/nodejs node \"$SOURCE/tests/peers/page/visits.js\" %s", browser);
	cr_expect_eq(visits.status, 0, "status %d after:\n%s%s", visits.status, visits.out, visits.err);
	cr_expect_gt(count_lines(visits.out), 0);
}

Test(flame_graph, works_in_chromium)
{
	require_command("chromedriver");
	visit_pages("chromium");
}

Test(flame_graph, works_in_firefox)
{
	require_command("firefox-esr");
	visit_pages("firefox");
}

// The event syntax, against a made-up machine.
#include <fcntl.h>

#include "capture/events/syntax.h"
#include "tests/support/shell.h"

static struct event_catalog catalog;
static struct plan plan;

static void make_machine(void)
{
	run_ok("mkdir -p pmus/cpu/{format,events} pmus/uncore/{format,events} && cd pmus\n"
	       "echo 4 >cpu/type; echo 17 >uncore/type; echo 0,4 >uncore/cpumask\n"
	       "echo config:0-7,32-35 >cpu/format/event; echo config:8-15 >cpu/format/umask\n"
	       "echo config:23 >cpu/format/inv; echo config1:0-15 >cpu/format/ldlat\n"
	       "echo event=0xcd,umask=0x1,ldlat=3 >cpu/events/mem-loads\n"
	       "echo config:0-7 >uncore/format/event; echo event=0xff >uncore/events/clockticks\n"
	       "mkdir -p ../events/{sched/sched_{switch,waking,wakeup},irq/entry} && cd ../events\n"
	       "touch sched/enable; for event in */*/; do echo 7 >$event/id; done");
	catalog = (struct event_catalog){ scratch_path("pmus"),
					  open(scratch_path("events"), O_RDONLY | O_CLOEXEC) };
}

TestSuite(syntax, .init = make_machine);

static const struct member *member_at(size_t source, size_t member)
{
	cr_assert(source < plan.sources.count && member < plan.sources.items[source].members.count);
	return &plan.sources.items[source].members.items[member];
}

// Returns the first member.
static const struct member *parse(const char *text)
{
	plan_deinit(&plan);
	struct error err;
	cr_assert(events_parse(&catalog, text, &plan, &err), "%s: %s", text, err.message);
	return member_at(0, 0);
}

// The members' names, with each source in brackets.
static const char *shape_of(const char *text)
{
	parse(text);
	const char *shape = "";
	ARRAY_EACH (source, &plan.sources) {
		ARRAY_EACH (member, &source->members)
			shape = text_of("%s%c%s", shape, member == source->members.items ? '[' : ' ',
					member->name);
		shape = text_of("%s]", shape);
	}
	return shape;
}

Test(syntax, names_select_the_kernels_numbers)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config, config1;
	} cases[] = {
		{ "instructions", PERF_TYPE_HARDWARE, 1 },
		{ "cs", PERF_TYPE_SOFTWARE, 3 },
		{ "LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102 },
		{ "r1a8", PERF_TYPE_RAW, 0x1a8 },
		{ "cpu/r1a8/", 4, 0x1a8 },
		{ "cpu/event=0x3c,umask=2,inv/", 4, 0x80023c },
		{ "cpu/event=0xabc/", 4, 0xa000000bc },
		{ "cpu/config=5,config1=0x10/", 4, 5, 16 },
		{ "cpu/mem-loads,ldlat=30/", 4, 0x1cd, 30 },
		{ "clockticks", 17, 0xff },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct perf_event_attr *attr = &parse(cases[i].text)->attr;
		cr_expect(attr->type == cases[i].type && attr->config == cases[i].config &&
				  attr->config1 == cases[i].config1,
			  "%s gave %u, %#llx, %#llx", cases[i].text, attr->type, attr->config, attr->config1);
	}
}

Test(syntax, lists_groups_and_wildcards_become_sources)
{
	cr_expect_str_eq(shape_of("cycles,cpu/event=1,umask=2/u,{cs, faults}"),
			 "[cycles][cpu/event=1,umask=2/u][cs faults]");
	cr_expect_str_eq(shape_of("ipc{cycles,instructions:k}:u"), "[cycles instructions:k]");
	cr_expect(member_at(0, 0)->attr.exclude_kernel && !member_at(0, 1)->attr.exclude_kernel &&
		  !member_at(0, 1)->attr.exclude_user);
	cr_expect_str_eq(shape_of("{cs,*:e?try}"), "[cs irq:entry]");
	cr_expect_str_eq(shape_of("cs/name='a,b/c'/,sched:sched_switch:k"), "[a,b/c][sched:sched_switch:k]");
	cr_expect_str_eq(shape_of("cs,sched:*wak*"), "[cs][sched:sched_wakeup][sched:sched_waking]");
	cr_expect(!plan.sources.items[1].shares_rings && plan.sources.items[2].shares_rings);
}

Test(syntax, each_member_keeps_its_own_terms)
{
	parse("{sched:sched_switch/period=1/,cpu-clock/freq=99,call-graph=dwarf,stack-size=4096/,faults}");
	cr_expect_str_eq(member_at(0, 0)->tracepoint, "sched:sched_switch");
	cr_expect_eq(member_at(0, 0)->period, 1);
	cr_expect_eq(member_at(0, 1)->frequency, 99);
	cr_expect_eq(member_at(0, 1)->call_graph.mode, CALL_GRAPH_DWARF);
	cr_expect_eq(member_at(0, 1)->call_graph.dump_bytes, 4096);
	cr_expect_not(member_triggers(member_at(0, 2)));
}

Test(syntax, modifiers_exclude_the_modes_that_they_do_not_name)
{
	const struct perf_event_attr *attr = &parse("cycles:upp")->attr;
	cr_expect(!attr->exclude_user && attr->exclude_kernel && attr->exclude_hv && attr->precise_ip == 2);
	attr = &parse("cycles/period=5/k")->attr;
	cr_expect(attr->exclude_user && !attr->exclude_kernel);
	attr = &parse("cycles:p")->attr;
	cr_expect(!attr->exclude_user && !attr->exclude_kernel && attr->precise_ip == 1);
}

Test(syntax, a_pmu_tells_its_cpus)
{
	SCOPED_NUMBERS number_list cpus = { 0 };
	pmu_cpus(&catalog, parse("uncore/clockticks/")->pmu, &cpus);
	cr_expect(cpus.count == 2 && cpus.items[0] == 0 && cpus.items[1] == 4);
}

Test(syntax, a_mistake_is_misuse_and_is_named)
{
	static const char *const cases[][2] = {
		{ "cylces", "unknown event 'cylces'; did you mean 'cycles'?" },
		{ "cpu-clok/period=1/", "unknown event 'cpu-clok'; did you mean 'cpu-clock'?" },
		{ "sched:sched_swich",
		  "unknown tracepoint 'sched:sched_swich'; did you mean 'sched:sched_switch'?" },
		{ "nothing:*", "unknown tracepoint 'nothing:*'" },
		{ "uncor/event=1/", "unknown PMU 'uncor'; did you mean 'uncore'?" },
		{ "cpu/umsk=1/", "unknown term 'umsk'; did you mean 'umask'?" },
		{ "cs/perod=1/", "unknown term 'perod'; did you mean 'period'?" },
		{ "cpu/umask=256/", "the value of the term 'umask' does not fit its 8 bits" },
		{ "cpu/umask=-1/", "the term 'umask' needs a number, not '-1'" },
		{ "cs/freq=0/", "the term 'freq' needs a number from 1 to 2,147,483,647, not '0'" },
		{ "cs/call-graph=lbr/", "'lbr' is none of dwarf, dwarf,SIZE, fp and none" },
		{ "cycles:x", "unknown modifier in ':x'; the modifiers are ukhIGHpPSD" },
		{ "cycles:pppp", "':pppp' asks for more precision than :ppp" },
		{ "sched/sched_switch",
		  "'sched/sched_switch' lacks its closing slash; a tracepoint is written group:event" },
		{ "{cs,faults", "'{cs,faults' lacks its closing brace" },
		{ "{cs}x", "'{cs}x' is not a group such as {cycles,instructions}:u" },
		{ "cs,", "an event's name is missing" },
		{ "{}", "an event's name is missing" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct error err;
		cr_assert_not(events_parse(&catalog, cases[i][0], &plan, &err), "%s", cases[i][0]);
		cr_expect_str_eq(err.message, cases[i][1], "%s: %s", cases[i][0], err.message);
		cr_expect_eq(err.kind, ERROR_MISUSE);
	}
}

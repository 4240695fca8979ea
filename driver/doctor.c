// unspool doctor: what this machine allows. It finds out by trying, and changes nothing.
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>

#include "common/base/units.h"
#include "common/cli/options.h"
#include "common/system/perf_access.h"
#include "common/system/privileges.h"
#include "common/system/tracefs.h"
#include "driver/subcommands.h"

// Holds 50 ms of full-sized stack dumps at the default rate.
#define AMPLE_RING_BYTES (4 * MIB)

// Each fills *finding, which for a pass is a plain description and otherwise reads "cause; remedy".
typedef bool check_function(struct error *finding);

#define pass(finding, ...) (error_set(finding, ERROR_NONE, __VA_ARGS__) != NULL)

static bool check_access(enum perf_access access, struct error *finding)
{
	return perf_access_check(access, finding) && pass(finding, "allowed");
}

static bool check_own_processes(struct error *finding)
{
	return check_access(ACCESS_OWN_PROCESSES, finding);
}

static bool check_kernel(struct error *finding)
{
	return check_access(ACCESS_KERNEL, finding);
}

static bool check_whole_system(struct error *finding)
{
	return check_access(ACCESS_WHOLE_SYSTEM, finding);
}

static bool check_paranoid_level(struct error *finding)
{
	int level;
	if (!paranoid_level(&level))
		return fail(finding,
			    "this kernel has no perf events; boot one built with CONFIG_PERF_EVENTS");
	if (level <= 0)
		return pass(finding, "kernel.perf_event_paranoid is %d", level);
	if (has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN))
		return pass(finding, "kernel.perf_event_paranoid is %d, which your capabilities override",
			    level);
	return fail(finding,
		    "kernel.perf_event_paranoid is %d; run: sudo sysctl kernel.perf_event_paranoid=0", level);
}

static bool check_capabilities(struct error *finding)
{
	static const struct {
		int number;
		const char *name;
	} useful[] = { { CAP_PERFMON, " CAP_PERFMON" },
		       { CAP_SYS_PTRACE, " CAP_SYS_PTRACE" },
		       { CAP_SYS_NICE, " CAP_SYS_NICE" } };
	char lacking[64] = "";
	for (size_t i = 0; i < COUNT_OF(useful); i++)
		if (!has_capability(useful[i].number))
			strcat(lacking, useful[i].name);
	return *lacking ? fail(finding, "you lack%s; run: sudo unspool record ...", lacking)
			: pass(finding, "CAP_PERFMON, CAP_SYS_PTRACE and CAP_SYS_NICE");
}

static bool check_locked_memory(struct error *finding)
{
	uint64_t budget = lock_budget_bytes(), cpus = (uint64_t)MAX(1, sysconf(_SC_NPROCESSORS_ONLN));
	if (budget == UINT64_MAX)
		return pass(finding, "unlimited");
	if (budget / cpus > AMPLE_RING_BYTES)
		return pass(finding, "%s of rings for each CPU", format_size(budget / cpus).text);
	return fail(finding,
		    "only %s of rings for each CPU; run: sudo sysctl kernel.perf_event_mlock_kb=16384",
		    format_size(budget / cpus).text);
}

static bool check_tracefs(struct error *finding)
{
	SCOPED_FD int events = tracefs_open_events(finding);
	return events >= 0 && pass(finding, "readable");
}

static bool check_kallsyms(struct error *finding)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return fail(finding, "there is no /proc/kallsyms; pass a copy with --kallsyms FILE");
	// Per-CPU symbols, which come first on some kernels, have address 0 for everyone.
	bool has_addresses = false;
	char line[512];
	for (int i = 0; i < 2000 && !has_addresses && fgets(line, sizeof(line), symbols); i++)
		has_addresses = strtoull(line, NULL, 16) != 0;
	fclose(symbols);
	if (has_addresses)
		return pass(finding, "readable");
	return fail(finding,
		    "its addresses are hidden from you; use sudo, or run: sudo sysctl kernel.kptr_restrict=0 "
		    "kernel.perf_event_paranoid=1");
}

static bool check_pmu(struct error *finding)
{
	if (perf_can_sample_cycles(-1))
		return pass(finding, "cycles can be sampled");
	return fail(finding,
		    "cycles cannot be sampled, so cpu-clock is the default; in a virtual machine, have the "
		    "host pass its PMU through, as with: qemu-system-x86_64 -cpu host,pmu=on");
}

static bool check_deferral(struct error *finding)
{
	if (perf_can_defer_call_chains())
		return pass(finding, "supported");
	return fail(finding, "not available, so each sample walks its own; boot Linux 6.19 or later");
}

static const struct doctor_check {
	const char *subject;
	check_function *run;
	const char *prevents;
} checks[] = {
	{ "own processes", check_own_processes, "all recording" },
	{ "kernel mode", check_kernel, "kernel frames, events that fire in the kernel, and --off-cpu" },
	{ "whole system", check_whole_system, "-a, -C, -G, and wakers in --off-cpu" },
	{ "paranoid level", check_paranoid_level, "whatever is denied above" },
	{ "capabilities", check_capabilities,
	  "profiling other users' processes, and a raised priority for capture" },
	{ "locked memory", check_locked_memory, "64 KB stack dumps and high rates without losses" },
	{ "tracefs", check_tracefs, "tracepoints, and wakers in --off-cpu" },
	{ "kallsyms", check_kallsyms, "names for kernel frames" },
	{ "PMU", check_pmu, "hardware events such as cycles and instructions, and so IPC" },
	{ "deferred call chains", check_deferral, "cheaper samples with --call-graph fp" },
};

static void print_restriction(const struct doctor_check *check, const char *finding)
{
	const char *remedy = strstr(finding, "; ");
	printf("NO  %-20s  %.*s\n", check->subject, (int)(remedy ? remedy - finding : INT_MAX), finding);
	printf("%26sThis prevents %s.\n", "", check->prevents);
	if (remedy)
		printf("%26sTo change that, %s\n", "", remedy + strlen("; "));
}

int doctor_main(char **argv)
{
	const struct command_spec command = {
		.name = "unspool doctor",
		.synopsis = "",
		.summary =
			"Lists what this machine allows you to record, what each restriction prevents, and the command "
			"that would lift it. It changes nothing itself. The exit status is 1 if nothing can be recorded.",
		.examples = "unspool doctor\nsudo unspool doctor",
	};
	struct error finding;
	if (!options_parse(&command, argv, NULL, &finding))
		return error_report(&finding);
	for (const struct doctor_check *check = checks; check < checks + COUNT_OF(checks); check++) {
		if (check->run(&finding))
			printf("ok  %-20s  %s\n", check->subject, finding.message);
		else
			print_restriction(check, finding.message);
	}
	return check_own_processes(&finding) && fflush(stdout) == 0 ? EXIT_OK : EXIT_FAILED;
}

// unspool doctor: what this machine allows. It finds out by trying, and changes nothing.
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/base/units.h"
#include "common/cli/options.h"
#include "common/system/bpf_access.h"
#include "common/system/confinement.h"
#include "common/system/perf_access.h"
#include "common/system/privileges.h"
#include "common/system/tracefs.h"
#include "driver/subcommands.h"

// Holds 50 ms of full-sized stack dumps at the default rate.
#define AMPLE_RING_BYTES (4 * MIB)

// Each returns whether all is well, and describes in the finding what it saw.
typedef bool check_function(struct system_finding *finding);

#define pass(finding, ...) (found(finding, NULL, __VA_ARGS__), true)
#define restricted(finding, remedy, ...) (found(finding, remedy, __VA_ARGS__), false)

static bool check_paranoid_level(struct system_finding *finding)
{
	int level;
	if (!paranoid_level(&level))
		return restricted(finding, "boot one built with CONFIG_PERF_EVENTS",
				  "this kernel has no perf events");
	if (level <= 0)
		return pass(finding, "kernel.perf_event_paranoid is %d", level);
	// Above 2, which capability is enough depends on the distribution's patch.
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_PERFMON) && (level <= 2 || perf_access_probe(ACCESS_OWN_PROCESSES, finding))))
		return pass(finding, "kernel.perf_event_paranoid is %d, which your capabilities override",
			    level);
	return restricted(finding, "run: sudo sysctl kernel.perf_event_paranoid=0",
			  "kernel.perf_event_paranoid is %d", level);
}

static bool check_capabilities(struct system_finding *finding)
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
	return *lacking ? restricted(finding, "run: sudo unspool record ...", "you lack%s", lacking)
			: pass(finding, "CAP_PERFMON, CAP_SYS_PTRACE and CAP_SYS_NICE");
}

static bool check_locked_memory(struct system_finding *finding)
{
	uint64_t budget = lock_budget_bytes(), cpus = (uint64_t)MAX(1, sysconf(_SC_NPROCESSORS_ONLN));
	if (budget == UINT64_MAX)
		return pass(finding, "unlimited");
	if (budget / cpus > AMPLE_RING_BYTES)
		return pass(finding, "%s of rings for each CPU", format_size(budget / cpus).text);
	return restricted(finding, "run: sudo sysctl kernel.perf_event_mlock_kb=16384",
			  "only %s of rings for each CPU", format_size(budget / cpus).text);
}

static bool check_tracefs(struct system_finding *finding)
{
	SCOPED_FD int events = tracefs_open_events(finding);
	return events >= 0 && pass(finding, "readable");
}

static bool check_kallsyms(struct system_finding *finding)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return restricted(finding, "pass a copy with --kallsyms FILE", "there is no /proc/kallsyms");
	// Per-CPU symbols, which come first on some kernels, have address 0 for everyone.
	bool has_addresses = false;
	char line[512];
	for (int i = 0; i < 2000 && !has_addresses && fgets(line, sizeof(line), symbols); i++)
		has_addresses = strtoull(line, NULL, 16) != 0;
	fclose(symbols);
	if (has_addresses)
		return pass(finding, "readable");
	return restricted(finding,
			  "use sudo, or run: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1",
			  "its addresses are hidden from you");
}

static bool check_pmu(struct system_finding *finding)
{
	if (perf_can_sample_cycles(-1))
		return pass(finding, "cycles can be sampled");
	if (!perf_access_probe(ACCESS_OWN_PROCESSES, finding))
		return restricted(finding, NULL, "unknown, since all profiling is denied; see above");
	return restricted(
		finding,
		"in a virtual machine, have the host pass its PMU through, as with: qemu-system-x86_64 -cpu host,pmu=on",
		"cycles cannot be sampled, so cpu-clock is the default");
}

static bool check_bpf(struct system_finding *finding)
{
	return bpf_access_probe(finding) && pass(finding, "allowed");
}

static bool check_deferral(struct system_finding *finding)
{
	if (perf_can_defer_call_chains())
		return pass(finding, "supported");
	return restricted(finding, "boot Linux 6.19 or later", "not available, so each sample walks its own");
}

// Confinement cannot be undone, so a child tries it.
static bool check_confinement(struct system_finding *finding)
{
	struct error *err =
		mmap(NULL, sizeof(*err), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (err == MAP_FAILED)
		return restricted(finding, NULL, "there is no memory to try it");
	fail(err, "a process that tries it does not survive");
	pid_t child = fork();
	if (!child)
		_exit(confine_worker(err) ? EXIT_OK : EXIT_FAILED);
	int status = -1;
	if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
		return pass(finding, "workers run as %s, under a seccomp filter",
			    geteuid() ? "you" : "nobody");
	return restricted(finding, NULL, "%s", err->message);
}

static const struct doctor_check {
	const char *subject;
	check_function *run; // NULL to try `access`.
	const char *prevents;
	enum perf_access access;
} checks[] = {
	{ "own processes", NULL, "all recording", ACCESS_OWN_PROCESSES },
	{ "kernel mode", NULL, "kernel frames, events that fire in the kernel, and --off-cpu",
	  ACCESS_KERNEL },
	{ "whole system", NULL, "-a, -C, -G, and wakers in --off-cpu", ACCESS_WHOLE_SYSTEM },
	{ "paranoid level", check_paranoid_level, "whatever is denied above" },
	{ "capabilities", check_capabilities,
	  "profiling other users' processes, and a raised priority for capture" },
	{ "locked memory", check_locked_memory, "64 KB stack dumps and high rates without losses" },
	{ "tracefs", check_tracefs, "tracepoints, and wakers in --off-cpu" },
	{ "kallsyms", check_kallsyms, "names for kernel frames" },
	{ "PMU", check_pmu, "hardware events such as cycles and instructions, and so IPC" },
	{ "stack copy by BPF", check_bpf, "stacks of more than 64 KB, and Python frames" },
	{ "deferred call chains", check_deferral, "cheaper samples with --call-graph fp" },
	{ "confinement", check_confinement,
	  "containing the harm if a hostile program exploits a bug in a parser" },
};

static void run_check(const struct doctor_check *check)
{
	struct system_finding finding = { .cause = "allowed" };
	bool is_ok = check->run ? check->run(&finding) : perf_access_probe(check->access, &finding);
	printf("%s  %-20s  %s\n", is_ok ? "ok" : "NO", check->subject, finding.cause);
	if (!is_ok)
		printf("%26sThis prevents %s.\n", "", check->prevents);
	if (finding.remedy)
		printf("%26sTo change that, %s\n", "", finding.remedy);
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
	struct error err;
	if (!options_parse(&command, argv, NULL, &err))
		return error_report(&err);
	for (size_t i = 0; i < COUNT_OF(checks); i++)
		run_check(&checks[i]);
	return perf_access_check(ACCESS_OWN_PROCESSES, &err) && fflush(stdout) == 0 ? EXIT_OK : EXIT_FAILED;
}

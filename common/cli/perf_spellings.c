#include "common/cli/perf_spellings.h"

#include <string.h>

#define IGNORED(letter, name)                        \
	{                                            \
		letter, name, .type = OPTION_IGNORED \
	}

static const struct option_spec specs[] = {
	IGNORED('g', NULL),          IGNORED('s', "stat"),
	IGNORED('T', "timestamp"),   IGNORED('P', "period"),
	IGNORED('R', "raw-samples"), IGNORED('N', "no-buildid-cache"),
	IGNORED('B', "no-buildid"),  IGNORED('z', "compression-level"),
	IGNORED(0, "sample-cpu"),    IGNORED(0, "sample-identifier"),
	IGNORED(0, "running-time"),  IGNORED(0, "buildid-all"),
	IGNORED(0, "buildid-mmap"),  IGNORED(0, "no-bpf-event"),
	IGNORED(0, "exclude-perf"),  IGNORED(0, "timestamp-boundary"),
};

// Each list of spellings has a space at both ends.
static const struct {
	const char *spellings, *advice;
} equivalents[] = {
	{ " --switch-output --switch-output-event --timestamp-filename --max-size ", "use --rotate TIME" },
	{ " --switch-max-files ", "use --rotate TIME with --keep N" },
	{ " --overwrite --tail-synthesize -S --snapshot ", "to keep only the recent past, use --last TIME" },
	{ " --per-thread ", "use --no-inherit, or -t for running threads" },
	{ " --group ", "write the group in braces, as in -e '{cycles,instructions}'" },
	{ " --user-callchains ", "use --all-user" },
	{ " --kernel-callchains ", "use --all-kernel" },
	{ " --all-cgroups ", "use -G CGROUP to record one" },
	{ " --vmlinux --kcore ", "use --kallsyms FILE or --symfs FOLDER" },
	{ " --debuginfod ", "set DEBUGINFOD_URLS" },
	{ " --threads --aio --affinity --num-thread-synthesize ", "use -j N for more unwinding workers" },
	{ " -r --realtime ",
	  "capture raises its own priority where it may, and keeps one that chrt has set" },
	{ " --no-buffering --mmap-flush ", "the rings are read at least ten times a second" },
	{ " --strict-freq ", "a rate that had to be lowered is a warning, and is in --stats" },
	{ " --synth --proc-map-timeout ", "running processes are always described in full" },
	{ " -n --no-samples --dry-run ",
	  "use --call-graph none for the smallest samples, and perf stat to only count" },
	{ " -b --branch-any --branch-filter -d --data -W -I --intr-regs --user-regs --phys-data --data-page-size "
	  "--code-page-size --transaction --aux-sample --namespaces ",
	  "unspool does not record that; record with perf, and give its file to unspool convert" },
};

static const char *advise(const char *spelling)
{
	SCOPED_FREE char *word = xasprintf(" %s ", spelling);
	for (size_t i = 0; i < COUNT_OF(equivalents); i++)
		if (strstr(equivalents[i].spellings, word))
			return equivalents[i].advice;
	return NULL;
}

const struct option_group perf_spellings = { NULL, specs, COUNT_OF(specs), advise };

#include <stdio.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/stream/rotation.h"
#include "driver/perf_habits.h"
#include "driver/subcommands.h"

static const struct subcommand {
	const char *name;
	int (*run)(char **argv);
	const char *purpose;
} subcommands[] = {
	{ "record", record_main, "profile a command, running processes or the whole system" },
	{ "convert", convert_main, "turn a perf.data or .unspool file into other formats" },
	{ "report", report_main, "list the hottest functions of a profile, their callers, and losses" },
	{ "top", top_main, "watch the hottest functions of a command, processes or the system" },
	{ "diff", diff_main, "OLD NEW: the same as report NEW --diff OLD" },
	{ "annotate", annotate_main, "FUNCTION: the same as report --source FUNCTION" },
	{ "script", script_main, "the same as convert -f script" },
	{ "list", list_main, "list the events of this machine, or the functions and markers of a file" },
	{ "doctor", doctor_main, "show what this machine allows, and how to allow more" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: unspool COMMAND [OPTIONS]\n\n"
	      "A Linux profiler for programs that have no frame pointers.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		fprintf(out, "  %-9s %s\n", subcommands[i].name, subcommands[i].purpose);
	fputs("\nExamples:\n"
	      "  unspool record -- ./app     writes profile.unspool and the flame graph profile.html\n"
	      "  unspool report              lists the hottest functions of profile.unspool\n"
	      "  unspool record --help       lists a command's options\n",
	      out);
}

static int run_subcommand(char **argv)
{
	struct suggestion suggestion = { .typed = argv[0] };
	for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
		if (!strcmp(argv[0], subcommands[i].name))
			return subcommands[i].run(argv);
		suggestion_offer(&suggestion, subcommands[i].name);
	}
	struct error err;
	if (perf_command_advice(argv[0]))
		fail_misuse(&err, "'%s' is perf's; %s", argv[0], perf_command_advice(argv[0]));
	else if (suggestion_is_close(&suggestion))
		fail_misuse(&err, "unknown command '%s'; did you mean '%s'?", argv[0], suggestion.best);
	else
		fail_misuse(&err, "unknown command '%s'; see 'unspool --help'", argv[0]);
	return error_report(&err);
}

int main(int argc, char **argv)
{
	rotation_block_signal();
	if (argc && !strcmp(argv[0], MERGE_STAGE))
		return merge_main(argv);
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_MISUSE;
	}
	bool wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (wants_help && argc > 2)
		return run_subcommand((char *[]){ argv[2], "--help", NULL });
	if (wants_help)
		print_usage(stdout);
	else if (!strcmp(argv[1], "--version"))
		puts("unspool " UNSPOOL_VERSION);
	else
		return run_subcommand(argv + 1);
	return fflush(stdout) ? EXIT_FAILED : EXIT_OK;
}

// unspool list: capture knows the events, so this only hands it the pattern.
#include <errno.h>
#include <string.h>

#include "common/base/files.h"
#include "common/cli/options.h"
#include "driver/subcommands.h"

int list_main(char **argv)
{
	const struct command_spec command = {
		.name = "unspool list",
		.synopsis = "[PATTERN]",
		.summary =
			"Lists the events that this machine has, as -e takes them. PATTERN is a part of a name, or has "
			"wildcards. Given a program or library, it lists the functions and USDT markers that can be probed.",
		.examples = "unspool list\n"
			    "unspool list sched\n"
			    "unspool list ./app\n"
			    "unspool list 'uprobe:libc:*alloc'\n"
			    "unspool list kprobe:vfs_",
		.most_operands = 1,
	};
	static text_list operands;
	struct error err;
	if (!options_parse(&command, argv, &operands, &err))
		return error_report(&err);
	SCOPED_FREE char *capture = locate_program("unspool-capture");
	execlp(capture, "unspool-capture", "--list", operands.count ? operands.items[0] : "*", NULL);
	fail(&err, "cannot start %s: %s", capture, strerror(errno));
	return error_report(&err);
}

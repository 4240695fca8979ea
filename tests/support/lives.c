#include "tests/support/lives.h"

void build_lives(const char *name, const char *flags)
{
	run_ok("gcc -O2 -fomit-frame-pointer -pthread -DNAME=%s %s $SOURCE/tests/fixtures/processes/{lives,work}.c -ldl -o %s",
	       name, flags, name);
}

void record_attached(const char *start, const char *meanwhile, const char *recorder)
{
	run_ok("set -e; rm -f to from; mkfifo to from; GATED=1 %s <to >from & pid=$!\n"
	       "exec 3>to 4<from; read -r <&4; pid=$(pgrep -P $pid || echo $pid)\n"
	       "%s\n"
	       "%s -- sh -c 'echo >to; read -r line <from'\n"
	       "exec 3>&-; wait",
	       start, meanwhile, recorder);
}

const char *work_stacks(void)
{
	return run_ok(
		"sed -En '/_touch [0-9]+$/ { s/^[^;]*;//; s/^[^[]*;(main|survivor);/...;\\1;/; p }' out.folded | sort");
}

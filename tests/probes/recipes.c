// The manual's recipes for a running service, on programs whose behaviour is known.
#include <string.h>

#include "tests/probes/shop.h"
#include "tests/support/recipe.h"

#define SQUEEZE "sed -E 's/^ +//; s/ +/ /g'"

Test(recipes, who_allocates)
{
	build_shop();
	const char *text = run_ok("set -e; mv shop app; {\n%s} | " SQUEEZE, recipe("Who allocates?", 0));
	expect_contains(text, "35 samples, in which arg0 adds up to 380,000\n");
	expect_contains(
		text,
		"\n92.1% 350,000 92.1% 350,000 app order_large\n7.9% 30,000 7.9% 30,000 app order_small\n");
	expect_contains(text, "\nTotal% Total arg0\n92.1% 350,000 70000\n7.9% 30,000 1000\n");
}

// The service works in `calm`, rests for longer than is kept, and works in `storm` until the file is there.
Test(recipes, what_happened_just_before_the_alert)
{
	require_perf_events();
	static const char service[] =
		"#include <fcntl.h>\n#include <time.h>\n#include <unistd.h>\n"
		"#define WORK(done) for (clock_t end = clock() + 30000; clock() < end;); creat(done, 0600)\n"
		"#define AWAIT(name) while (access(name, F_OK)) usleep(2000)\n"
		"void calm(void) { WORK(\"calm\"); }\n"
		"void storm(void) { WORK(\"storm\"); }\n"
		"int main(void) { AWAIT(\"go\"); calm(); sleep(3); storm(); AWAIT(\"end\"); }\n";
	scratch_write("service.c", service, sizeof(service) - 1);
	const char *heading = "What happened just before the alert?", *start = recipe(heading, 0);
	scratch_write("start", start, strlen(start));
	const char *text =
		run_ok(SCRIPT "cc -g service.c -o app; ./app & pid=$!; source <(sed s/60s/2.5s/ start)\n"
			      "await stage $! mux; await_passes $!; touch go; await test -e storm\n"
			      "%s await compgen -G 'alert-*.unspool'; %s touch end; wait $!",
		       recipe(heading, 1), recipe(heading, 2));
	expect_contains(text, "  storm\n");
	expect_lacks(text, "calm");
	cr_expect_eq(run_number("ls alert-*.unspool | wc -l"), 2,
		     "the recording goes on, and ends with a file");
}

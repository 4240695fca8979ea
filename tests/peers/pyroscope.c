// contrib/push-to-pyroscope.sh against a stand-in for the server.
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

// Runs the command while the stand-in gives these answers. The requests are left in requests.json.
static struct outcome run_with_server(const char *statuses, const char *command)
{
	require_command("curl");
	require_command("python3");
	return run(
		"exec 3< <(python3 \"$SOURCE/tests/fixtures/pyroscope.py\" %s); read -r port <&3\n"
		"export PYROSCOPE_URL=http://127.0.0.1:$port/ no_proxy=127.0.0.1 PATH=$SOURCE/contrib:$PATH\n"
		"%s; status=$?; cat <&3 > requests.json; exit $status",
		statuses, command);
}

Test(pyroscope, a_push_is_repeated_until_the_server_takes_it)
{
	run_ok("printf 'pro\\0file\\n' > 'a b.pb.gz'; touch -d @1700000000 'a b.pb.gz'");
	struct outcome push = run_with_server(
		"429 200",
		"PYROSCOPE_APP='shop{env=a&b}' PYROSCOPE_TENANT=team push-to-pyroscope.sh 'a b.pb.gz'");
	cr_expect_eq(push.status, 0, "%s", push.err);
	cr_expect_str_eq(
		run_ok("uniq -c requests.json; cmp body.2 'a b.pb.gz'"),
		"      2 {\"format\": \"pprof\", \"from\": \"1699999940\", \"name\": \"shop{env=a&b}\", "
		"\"path\": \"/ingest\", \"spyName\": \"unspool\", \"tenant\": \"team\", "
		"\"until\": \"1700000000\"}\n");
}

Test(pyroscope, a_refusal_is_final_and_gives_the_servers_reason)
{
	struct outcome push = run_with_server("422", "touch a.pb.gz; push-to-pyroscope.sh a.pb.gz");
	cr_expect_eq(push.status, 1);
	cr_expect_str_eq(push.err, "push-to-pyroscope: cannot push a.pb.gz: the server's reason 422\n");
}

Test(pyroscope, rotation_pushes_each_pprof_file_and_no_other)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1, .repeat = 2000 });
	stacks_save(stacks, "in");
	struct outcome mux = run_with_server(
		"200 200",
		"unspool-mux -q -i in --rotate 1s -o p.pb.gz -o p.folded --on-rotate push-to-pyroscope.sh");
	cr_expect_str_eq(mux.err, "");
	cr_expect_str_eq(run_ok("cksum body.* | cut -d' ' -f1,2 | sort"),
			 run_ok("cksum *.pb.gz | cut -d' ' -f1,2 | sort"));
}

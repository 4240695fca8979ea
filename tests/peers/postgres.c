// A real server: Debian's PostgreSQL under pgbench, attached by name.
#include <unistd.h>

#include "tests/probes/shop.h"

enum { CLIENTS = 4, TRANSACTIONS = 5, STATEMENTS = 4 };

// The clients take turns at one lock, and each holds it for 20 ms.
static const char transaction[] = "BEGIN;\nLOCK TABLE ledger;\nSELECT pg_sleep(0.02);\nCOMMIT;\n";

// The server runs from a copy and under a name of its own, so that no other is probed or recorded. It
// refuses to run as root, and listens only on a socket in the scratch folder.
#define START_SERVER                                                                         \
	"set -e; PATH=$(ls -dv /usr/lib/postgresql/*/bin | tail -n 1):$PATH; name=pg$$\n"    \
	"cp $(command -v postgres) .; ln -s postgres $name; chown 65534 .\n"                 \
	"as_nobody='setpriv --reuid 65534 --regid 65534 --clear-groups'\n"                   \
	"export PGHOST=$PWD PGPORT=5432 PGUSER=owner PGDATABASE=postgres\n"                  \
	"$as_nobody initdb --no-sync --no-locale -A trust -U owner data >log\n"              \
	"$as_nobody ./$name -D data -h '' -k $PWD -F -c autovacuum=off 2>>log & server=$!\n" \
	"trap 'kill -QUIT $server; wait $server' EXIT\n"                                     \
	"until psql -Xqc 'CREATE TABLE ledger ()' 2>>log; do kill -0 $server; sleep 0.05; done\n"

static void require_postgres(void)
{
	require_probes();
	if (run("compgen -G '/usr/lib/postgresql/*/bin/pgbench'").status)
		skip_test("Debian's package postgresql is not installed");
	if (run("test $(readlink /proc/self/ns/pid) = 'pid:[4026531836]'").status)
		skip_test("wakers are not named inside a pid namespace");
}

static const char *folded_of(const char *event)
{
	return run_ok("unspool convert -q p.unspool --event %s --weight samples", event);
}

Test(postgres, is_attached_by_name_and_shows_its_lock_waits_and_markers, .init = require_postgres)
{
	scratch_write("transaction", transaction, sizeof(transaction) - 1);
	run_ok(START_SERVER "unspool record -q --name $name --off-cpu -o p.unspool "
			    "-e usdt:./postgres:postgresql:query__start/name=query/ "
			    "-e usdt:./postgres:postgresql:lock__wait__start/name=lock/ -- "
			    "pgbench -n -c %d -t %d -f transaction",
	       CLIENTS, TRANSACTIONS);

	const char *queries = folded_of("query");
	cr_expect_eq(folded_count(queries, "^pg[0-9]+;_start;.*;PostmasterMain;.*;PostgresMain(;|$)"),
		     CLIENTS * TRANSACTIONS * STATEMENTS, "%s", queries);

	// The server's own marker says how often a client had to wait for the lock.
	double contended = folded_count(folded_of("lock"), ";LockTableCommand;");
	cr_expect_gt(contended, 0);
	const char *waits = run_ok("unspool report p.unspool --waits -n 10000 | tee waits");
	double handed_over =
		run_number("grep -cE ' in ProcLockWakeup .* < WaitLatch < ProcSleep' waits || true");
	cr_expect(handed_over > 0 && handed_over <= contended, "%g of %g in:\n%s", handed_over, contended,
		  waits);

	// This process has slept since before the recording began.
	expect_contains(waits, " < CheckpointerMain");
}

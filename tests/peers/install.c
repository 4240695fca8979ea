#include "tests/support/shell.h"

#define MAKE "env -u MAKEFLAGS -u MAKELEVEL make "

static void expect_recording_works(const char *prefix)
{
	const char *folded =
		run_ok("PATH=/usr/bin:/bin %s/bin/unspool record -q -o - -- ./truth chain 0.3", prefix);
	cr_expect_gt(folded_count(folded, ";main;outer;middle;inner;spin"), 0);
	run_ok("PATH=/usr/bin:/bin %s/bin/unspool record -q -- true && grep -q '<canvas' profile.html",
	       prefix);
}

static void expect_manual_and_completion(void)
{
	struct outcome pages = run(
		"for page in 'my prefix'/share/man/man1/*; do groff -man -ww -Tascii -P-cbou \"$page\"; done");
	cr_expect_str_eq(pages.err, "");
	expect_contains(pages.out, "unspool-record - profile a command");
	expect_contains(pages.out, "unspool-top - watch");
	expect_contains(pages.out, "--clear-state-every TIME");

	const char *complete =
		". 'my prefix'/share/bash-completion/completions/unspool; try() { COMP_WORDS=(\"$@\"); "
		"COMP_CWORD=$(($# - 1)); _unspool; echo ${COMPREPLY[*]}; }; ";
	cr_expect_str_eq(
		run_ok("%s try unspool re; try unspool t; try unspool record --max-; try unspool-unwind --unwinder ''; "
		       "try unspool report --by = l",
		       complete),
		"record report\ntop\n--max-stack --max-memory --max-queued\nfast libunwind\nline\n");
	const char *specs = run_ok(
		"zsh -fc '_arguments() { print -rl -- $@ }; service=unspool; words=(unspool record -); "
		"CURRENT=3; f() { . \"my prefix/share/zsh/site-functions/_unspool\" }; f'");
	expect_contains(specs, "\n*-F[samples per second");
	expect_contains(
		specs,
		"\n*--unwinder[which unwinder to use (default fast)]:fast|libunwind:(fast libunwind)\n");
	expect_contains(specs, "\n*-e[what to sample");
}

// One test, because it builds the whole project; without optimization, to be quick.
Test(install, a_fresh_clone_installs_and_packages_programs_that_record_with_the_checkout_gone)
{
	require_perf_events();
	if (run("git -C $SOURCE rev-parse HEAD").status)
		skip_test("the source is not a git checkout");
	build_truth();
	run_ok("git clone -q $SOURCE clone && cd clone && " MAKE
	       "CFLAGS=-O0 install PREFIX=\"$PWD/../my prefix\" && " MAKE
	       "deb dist && cp build/*.deb build/*.tar.gz ..");
	cr_expect_str_eq(
		run_ok("cd clone && " MAKE
		       "install DESTDIR=../staged > /dev/null && test -x ../staged/usr/local/bin/unspool && " MAKE
		       "uninstall DESTDIR=../staged && find ../staged -type f && git status --short"),
		"");
	run_ok("rm -rf clone && dpkg-deb --extract unspool_*.deb from-deb");

	expect_recording_works("'my prefix'");
	expect_recording_works("from-deb/usr");
	expect_manual_and_completion();
	expect_contains(run_ok("dpkg-deb --field unspool_*.deb Depends"), "libdw1");
	expect_contains(run_ok("tar -tzf unspool-*.tar.gz"), "unspool-" UNSPOOL_VERSION "/Makefile\n");
}

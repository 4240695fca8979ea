// scripts/setup.sh, with lists of our own, and with the real apt on a made-up machine.
#include <unistd.h>

#include "tests/support/shell.h"

#define COPY_SCRIPT "mkdir packages; cp $SOURCE/scripts/setup.sh .; "

Test(setup, a_header_is_found_through_cppflags_under_any_of_its_names)
{
	run_ok(COPY_SCRIPT
	       "echo 'libmade-dev made/up.h made_up.h' >packages/group.txt; mkdir 'a b'; touch 'a b/made_up.h'");
	struct outcome outcome = run("./setup.sh --check group");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "libmade-dev");
	run_ok("CPPFLAGS=\"-I'a b'\" ./setup.sh --check group");
}

Test(setup, nothing_is_installed_if_a_package_would_be_removed)
{
	require_command("apt-get");
	if (geteuid())
		skip_test("the script would ask for sudo");
	run_ok(COPY_SCRIPT
	       "echo 'made-up-new /absent' >packages/group.txt; mkdir -p empty lists/partial archives/partial; "
	       "printf '%%s\\n' 'Package: made-up-old' 'Status: install ok installed' 'Version: 1' 'Architecture: all' >status; "
	       "printf '%%s\\n' 'Package: made-up-new' 'Conflicts: made-up-old' 'Version: 1' 'Architecture: all' "
	       "'Filename: new.deb' 'Size: 1' >Packages; "
	       "echo \"deb [trusted=yes] file:$PWD ./\" >sources.list; "
	       "echo \"Dir { State \\\"$PWD\\\"; State::status \\\"$PWD/status\\\"; Cache \\\"$PWD\\\"; Etc \\\"$PWD\\\"; };\" >apt.config");
	struct outcome outcome = run("APT_CONFIG=$PWD/apt.config ./setup.sh group");
	cr_expect_eq(outcome.status, 1, "%s", outcome.err);
	expect_contains(outcome.err, "apt would remove these packages to make room: made-up-old\n");
}

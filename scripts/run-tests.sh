#!/usr/bin/env bash
# usage: run-tests.sh BUILD FOLDER...
# Runs the Criterion programs of those test folders and totals the results. FILTER='suite/name*' picks tests.
set -uo pipefail

build=$(realpath "$1")
shift
results=$(mktemp -d)
reports=$(mktemp -d)
trap 'rm -rf "$results" "$reports"' EXIT

# A worker that a sanitizer stops is replaced, so its test may well pass. Some tests run as another user.
# Beside ASan, GCC's UBSan writes only to standard error, so it aborts and ASan reports that.
chmod 1777 "$reports"
export ASAN_OPTIONS=log_path=$reports/report:handle_abort=1 UBSAN_OPTIONS=log_path=$reports/report:abort_on_error=1

status=0
for folder; do
	echo "== $folder"
	"$build/tests/$folder" --tap="$results/$folder" ${FILTER:+--filter "$FILTER"} </dev/null || status=1
done

# Tests kill processes, and the leak checker leaves this line if one is killed while it is being checked.
if grep -rhvE '^==[0-9]+==Unable to get registers from thread [0-9]+\.$' "$reports"; then
	echo 'A sanitizer reported the faults above.'
	status=1
fi

# Criterion gives its own reason to the tests that the filter leaves out.
count() { grep -hv '# SKIP test was skipped$' "$results"/* | grep -cE "$1"; }
skipped=$(count '^ok .*# SKIP')
passed=$(($(count '^ok ') - skipped))
echo "$passed passed, $(count '^not ok ') failed, $skipped skipped"
if ((!passed)); then
	echo 'No test passed, so nothing has been checked.'
	status=1
fi
exit $status

#!/usr/bin/env bash
# usage: run-tests.sh BUILD FOLDER...
# Runs the Criterion programs of those test folders and totals the results. FILTER='suite/name*' picks tests.
set -uo pipefail

build=$(realpath "$1")
shift
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

status=0
for folder; do
	echo "== $folder"
	"$build/tests/$folder" --tap="$results/$folder" ${FILTER:+--filter "$FILTER"} </dev/null || status=1
done

count() { cat "$results"/* | grep -cE "$1"; }
skipped=$(count '^ok .*# SKIP')
passed=$(($(count '^ok ') - skipped))
echo "$passed passed, $(count '^not ok ') failed, $skipped skipped"
((passed + skipped)) || status=1
exit $status

#!/usr/bin/env bash
# usage: fuzz.sh FOLDER SECONDS TARGET...
# Runs each fuzzer of FOLDER/targets from its seeds and its corpus so far, FUZZ_JOBS at a time. To replay a
# failing input, run targets/TARGET findings/FILE in FOLDER.
set -uo pipefail

cd "$1" || exit 1
seconds=$2
shift 2

fuzz() {
	local target=$1
	mkdir -p "corpus/$target" findings
	if "targets/$target" -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024 -malloc_limit_mb=512 \
		-artifact_prefix="findings/$target-" "corpus/$target" "seeds/$target" >"$target.log" 2>&1; then
		echo "$target: $(grep -a DONE "$target.log" | tr -s '\t ' ' ')"
	else
		echo "$target: failed; from $PWD/$target.log:"
		grep -av '^#[0-9]' "$target.log" | tail -n 60
		return 1
	fi
}

export seconds
export -f fuzz
# shellcheck disable=SC2016
printf '%s\n' "$@" | xargs -P "${FUZZ_JOBS:-$(nproc)}" -n 1 bash -c 'fuzz "$1"' -

# shellcheck shell=bash
# Shared by the benchmarks: a scratch folder to work in, and named series of figures.
set -euo pipefail
export LC_ALL=C

source_dir=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir figures
export PERF_BUILDID_DIR=$scratch/perf-cache
export XDG_CACHE_HOME=/dev/null # No cache can be made there, so every run is cold.
unset DEBUGINFOD_URLS

build_truth() {
	gcc -O2 -g -fomit-frame-pointer -pthread "$source_dir/tests/fixtures/truth.c" -o truth
}

# calculate FORMAT EXPRESSION
calculate() {
	awk "BEGIN { printf \"$1\", ($2) }"
}

# note SERIES VALUE
note() {
	echo "$2" >>"figures/$1"
}

# median SERIES
median() {
	sort -g "figures/$1" | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# figure SERIES FORMAT: the median, then the least and the most without the format's unit.
figure() {
	local bare=${2%%f*}f
	echo "$(calculate "$2" "$(median "$1")")" \
		"($(calculate "$bare" "$(sort -g "figures/$1" | head -1)") to $(calculate "$bare" "$(sort -g "figures/$1" | tail -1)"))"
}

# timed SERIES COMMAND...: notes its wall time in seconds.
timed() {
	local series=$1 start=$EPOCHREALTIME
	shift
	"$@" >/dev/null 2>log || { cat log >&2 && exit 1; }
	note "$series" "$(calculate %.4f "$EPOCHREALTIME - $start")"
}

# note_stat SERIES JQ_EXPRESSION: notes a figure of the file "stats".
note_stat() {
	note "$1" "$(jq "$2" stats)"
}

note_peak_mb() {
	note_stat "$1" '[.processes[].peak_private_kb] | add / 1024'
}

# processes_of PID: lists it and its descendants.
processes_of() {
	local child
	echo "$1"
	for child in $(pgrep -P "$1"); do processes_of "$child"; done
}

# cpu_seconds_of PID...: of all their threads together. It starts one process only, since a system-wide recording
# has to follow each.
cpu_seconds_of() {
	local pid files=()
	for pid; do files+=("/proc/$pid"/task/*/schedstat); done
	awk '{ ns += $1 } END { printf "%f", ns / 1e9 }' "${files[@]}"
}

# row MEASURE RESULT TARGET CONDITION: prints a line of the table; the condition is an awk expression.
row() {
	local met
	met=$(calculate %s "($4) ? \"yes\" : \"**no**\"")
	echo "| $1 | $2 | $3 | $met |"
}

table_head() {
	printf '| Measure | Result | Target | Met |\n|---|---|---|---|\n'
}

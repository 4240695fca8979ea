#!/usr/bin/env bash
# usage: baseline.sh FOLDER
# Sets unspool (from PATH) beside another build of it, whose programs are in that folder. They take turns on
# the same work, and neither has a cache.
baseline=$(realpath "$1")/unspool
# shellcheck source=scripts/bench/workloads.sh
. "$(dirname "$0")/workloads.sh"

declare -A programs=([now]=unspool [baseline]=$baseline)
declare -A cold=([now]=--no-cache [baseline]=-q) # An older build may have no cache to turn off.
! "$baseline" convert --help | grep -qe --no-cache || cold[baseline]=--no-cache

# compare MEASURE SERIES FORMAT
compare() {
	local ratio
	ratio=$(calculate %.2f "$(median "now-$2") / $(median "baseline-$2")")
	row "$1" "$(figure "now-$2" "$3"); baseline $(figure "baseline-$2" "$3"): ${ratio}x" 1x "$ratio <= 1"
}

# convert RECORDING EXTENSION
convert() {
	local build series=$1-$2
	for _ in $(seq "${RUNS:-11}"); do
		for build in now baseline; do
			rm -f "$build.$2"
			timed "$build-$series" "${programs[$build]}" convert -q "${cold[$build]}" -i "$1.data" -o "$build.$2" --stats stats
			note_stat "$build-$series-cpu" '([.processes[].cpu_seconds] | add) * 1e6 / .samples'
			note_peak_mb "$build-$series-memory"
			note "$build-$series-size" "$(calculate %f "$(stat -c %s "$build.$2") / $(jq .samples stats)")"
		done
	done
	compare "The $1 recording to .$2" "$series" '%.3f s'
	compare 'Its CPU time per sample' "$series-cpu" '%.1f µs'
	compare 'Its peak memory' "$series-memory" '%.0f MB'
}

compare_texts() {
	local format build differing
	for format in folded script; do
		for build in now baseline; do "${programs[$build]}" convert -q -i "$1.data" -f "$format" -o "$build.text"; done
		differing=$(diff now.text baseline.text | grep -c '^<' || true)
		row "Lines of its $format output that differ" "$differing of $(wc -l <now.text)" none "$differing == 0"
	done
}

table_head
for recording in compiler interpreter; do
	"record_$recording"
	convert "$recording" folded
	compare_texts "$recording"
	convert "$recording" unspool
	compare 'Its bytes per sample' "$recording-unspool-size" %.1f
done
for _ in $(seq "${RUNS:-5}"); do
	record_live now-live unspool record --no-cache --stack-copy dump
	record_live baseline-live "$baseline" record "${cold[baseline]}"
done
compare "Live CPU of all processes, compiler at 999 Hz with perf's dumps" live %.1f%%
echo

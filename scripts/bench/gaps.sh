# shellcheck shell=bash
# Measures the time that a profiler takes from the thread that it samples, as the gaps that a loop reading the
# clock sees. The loop has the last CPU to itself, so the profiler's own processes are not in this figure.
# shellcheck source=scripts/bench/workloads.sh
. "$(dirname "${BASH_SOURCE[0]}")/workloads.sh"

gcc -O2 "$source_dir/scripts/bench/gaps.c" -o gaps
last_cpu=$(($(nproc) - 1))

# note_gaps SERIES RATE PROFILER... -- LOOP...: notes the microseconds for each sample, beyond those that the
# loop loses alone, and in SERIES-cpu the CPU seconds of the profiler's processes, start-up included.
note_gaps() {
	local series=$1 rate=$2 profiler=() alone
	shift 2
	while [[ $1 != -- ]]; do
		profiler+=("$1")
		shift
	done
	local loop=(taskset -c "$last_cpu" chrt --fifo 1 "${@:2}")
	alone=$("${loop[@]}")
	# shellcheck disable=SC2016
	(TIMEFORMAT='%3U + %3S' && time taskset -c "0-$((last_cpu - 1))" "${profiler[@]}" -- \
		bash -c 'TIMEFORMAT="%3U + %3S"; { time "$@" >lost; } 2>loop-cpu' - "${loop[@]}" >log 2>&1) 2>all-cpu ||
		{ cat log >&2 && exit 1; }
	note "$series" "$(calculate %f "($(<lost) - $alone) / $rate")"
	note "$series-cpu" "$(calculate %f "$(<all-cpu) - ($(<loop-cpu))")"
}

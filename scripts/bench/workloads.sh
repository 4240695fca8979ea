# shellcheck shell=bash
# Shared by the benchmarks that profile real programs. WORKLOADS is the folder of compile.cpp and interpret.py.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "${BASH_SOURCE[0]}")/measure.sh"

workloads=${WORKLOADS:-$source_dir/../shared/workloads}
compile=(g++ -std=c++17 -O2 -c "$workloads/compile.cpp" -o /dev/null)
if [[ ! -f $workloads/compile.cpp ]]; then
	echo "${0##*/}: set WORKLOADS to the folder of compile.cpp and interpret.py" >&2
	exit 1
fi

# record_with_perf FILE COMMAND...: once, leaving the file in the page cache and nothing to write back.
record_with_perf() {
	[[ -f $1 ]] && return
	perf record -q -e cpu-clock -F 4000 --call-graph dwarf,16384 -m 64M -o "$1" -- "${@:2}" >/dev/null
	sync "$1"
	cat "$1" >/dev/null
}

record_compiler() {
	record_with_perf compiler.data "${compile[@]}"
}

record_interpreter() {
	record_with_perf interpreter.data "$(python3 -c 'import sys; print(sys.executable)')" "$workloads/interpret.py"
}

# record_live SERIES RECORDER...: records the compiler into x.unspool. Notes the CPU time of all the recorder's
# processes as a percentage of the compiler's, and under SERIES-finishing the seconds from its exit to theirs.
record_live() {
	# shellcheck disable=SC2016
	/usr/bin/time -o all -f '%U + %S' "${@:2}" -q -o x.unspool -- \
		bash -c '/usr/bin/time -o workload -f "%U + %S" "$@"; echo "$EPOCHREALTIME" > exited' - "${compile[@]}"
	note "$1-finishing" "$(calculate %.4f "$EPOCHREALTIME - $(<exited)")"
	note "$1" "$(calculate %.2f "100 * (($(<all)) / ($(<workload)) - 1)")"
}

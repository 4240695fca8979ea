#!/usr/bin/env bash
# usage: report.sh
# Measures whether unspool report (from PATH) keeps to a memory cap, and what merging costs at ten times the number of
# files.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

cap_mb=64

# measure SERIES ARGUMENT...: notes the CPU time of all processes, and the memory of the largest.
measure() {
	/usr/bin/time -q -o usage -f '%U %S %M' unspool report -q "${@:2}" >/dev/null 2>log ||
		grep -q 'memory cap' log || { cat log >&2 && exit 1; }
	read -r user system kb <usage
	note "cpu-$1" "$(calculate %f "$user + $system")"
	note "mb-$1" "$(calculate %f "$kb / 1024")"
}

gcc -O2 -g "$source_dir/scripts/bench/tree.c" -o tree
unspool record -q -e cpu-clock -F 40000 --call-graph dwarf,2048 -o large.unspool -- ./tree "${TREE_SECONDS:-10}"
unspool convert -q large.unspool --time ,250ms -o small.unspool

table_head
for view in --sort=self --tree --stacks --function=step_1; do
	measure "capped$view" large.unspool --max-memory ${cap_mb}M "$view"
	mb=$(median "mb-capped$view")
	row "Largest process of \`report $view\` under a cap of $cap_mb MB" "$(calculate '%.0f MB' "$mb")" \
		'1.25x the cap, with code' "$mb <= 1.25 * $cap_mb"
done
for count in 10 100; do
	mapfile -t files < <(for _ in $(seq $count); do echo small.unspool; done)
	for _ in $(seq "${RUNS:-3}"); do measure "merge-$count" "${files[@]}"; done
done
memory="$(median mb-merge-100) / $(median mb-merge-10)" cpu="$(median cpu-merge-100) / $(median cpu-merge-10)"
row 'Memory of merging 100 files of the same stacks, over that for 10' "$(calculate %.2fx "$memory")" 1.2x "$memory <= 1.2"
row 'CPU time of the same' "$(calculate %.1fx "$cpu")" 12x "$cpu <= 12"
echo

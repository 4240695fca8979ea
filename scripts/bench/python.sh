#!/usr/bin/env bash
# usage: python.sh [PART...]
# Sets unspool's Python frames beside py-spy, and measures what they cost other programs. The parts are shares,
# taken and others. PYTHON is the interpreter, and BASELINE the folder of another build's programs.
baseline=${BASELINE:+$(realpath "$BASELINE")/unspool}
# shellcheck source=scripts/bench/gaps.sh
. "$(dirname "$0")/gaps.sh"

runs=$(seq "${RUNS:-5}")
python=${PYTHON:-/usr/bin/python3}
rate=200 # py-spy --native falls behind at much more.

has_py_spy() {
	command -v py-spy >/dev/null || { echo "python.sh: py-spy is not on PATH, so '$1' is left out" >&2 && false; }
}

# py-spy can fail to reap its child after it has written the profile.
cat >py-spy-native <<END
#!/bin/sh
rm -f theirs.folded
py-spy record --native --subprocesses -r $rate -f raw -o theirs.folded "\$@" || test -s theirs.folded
END
chmod +x py-spy-native

# shares_in FOLDED: prints each function's share of the stacks under main, and how many those are.
shares_in() {
	sed -E 's/py:://g; s/ \([^)]*\)//g' "$1" | awk '/<module>;(.*;)?main[; ]/ {
		all += $NF
		if (/;sort_words[; ]/) sorting += $NF; else if (/;join_words[; ]/) joining += $NF; else counting += $NF
	} END { print 100 * counting / all, 100 * sorting / all, 100 * joining / all, all }'
}

part_shares() {
	has_py_spy shares || return 0
	local busy=("$python" "$source_dir/tests/fixtures/python/busy.py" 600) names=(count sort_words join_words) ours theirs i
	for _ in $runs; do
		unspool record -q -e cpu-clock -F "$rate" -o ours.folded -- "${busy[@]}" >/dev/null
		./py-spy-native -- "${busy[@]}" >/dev/null 2>&1
		cat ours.folded >>all-ours.folded
		cat theirs.folded >>all-theirs.folded
	done
	read -ra ours < <(shares_in all-ours.folded)
	read -ra theirs < <(shares_in all-theirs.folded)
	for i in 0 1 2; do
		row "Share of ${names[i]} in a Python workload" \
			"$(calculate %.1f "${ours[i]}")% of ${ours[3]} samples; py-spy $(calculate %.1f "${theirs[i]}")% of ${theirs[3]}" \
			'within 3 standard errors' \
			"(${ours[i]} - ${theirs[i]}) ^ 2 <= 9 * ${ours[i]} * (100 - ${ours[i]}) * (1 / ${ours[3]} + 1 / ${theirs[3]})"
	done
}

part_taken() {
	has_py_spy taken || return 0
	local loop=("$python" "$source_dir/scripts/bench/gaps.py" 20 2)
	for _ in $runs; do
		note_gaps ours "$rate" unspool record -q -e cpu-clock -F "$rate" -o ours.folded -- "${loop[@]}"
		note_gaps theirs "$rate" ./py-spy-native -- "${loop[@]}"
		if ! grep -q watch_the_clock ours.folded || ! grep -q watch_the_clock theirs.folded; then
			echo 'python.sh: a profile has no Python frames' >&2
			exit 1
		fi
	done
	row "Time that a sample takes from a thread with 20 Python frames, at $rate Hz" \
		"$(figure ours '%.1f µs'); py-spy --native $(figure theirs '%.1f µs')" "under py-spy's" "$(median ours) < $(median theirs)"
}

# compare_with SERIES NAME: a difference counts if our median lies beyond the range of the other's runs.
compare_with() {
	row 'Time that a sample takes from a thread that is not Python, 16 KB of frames' \
		"$(figure default '%.1f µs'); $2 $(figure "$1" '%.1f µs')" 'no more' "$(median default) <= $(sort -g "figures/$1" | tail -1)"
	row 'CPU time of our processes in those 2 s, start-up included' \
		"$(figure default-cpu '%.3f s'); $2 $(figure "$1-cpu" '%.3f s')" 'no more' \
		"$(median default-cpu) <= $(sort -g "figures/$1-cpu" | tail -1)"
}

part_others() {
	local options=(-q -e cpu-clock -F 1000 -o p.unspool -- ./gaps 16 2)
	for _ in $runs; do
		note_gaps default 1000 unspool record "${options[@]}"
		note_gaps no-python 1000 unspool record --no-python "${options[@]}"
		[[ -z $baseline ]] || note_gaps baseline 1000 "$baseline" record "${options[@]}"
	done
	compare_with no-python --no-python
	[[ -z $baseline ]] || compare_with baseline baseline
}

table_head
(($#)) || set -- shares taken others
for part; do
	"part_$part"
done
echo

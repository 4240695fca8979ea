#!/usr/bin/env bash
# usage: stack_copy.sh [PART...]
# Sets the two ways of copying stacks side by side, as rows of docs/performance.md. The parts are cost, rate,
# switches, depth and python. WORKLOADS is the folder of compile.cpp.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

runs=$(seq "${RUNS:-3}")
workloads=${WORKLOADS:-$source_dir/../shared/workloads}
ways=(bpf dump)
missed='([.lost[]] | add) + .stack_ends.shed'

# The thread's CPU time for each sample, beyond that of the same calls with nothing recording. Nothing reads
# the stream, so only capture's own queue can run full.
cost() {
	gcc -O2 -pthread "$source_dir/tests/fixtures/bpf/twins.c" -o twins
	local kilobytes turns way result
	local -A call_graph=([bpf]=dwarf [dump]='dwarf,65528')
	for kilobytes in 2 16 64 512; do
		turns=$((kilobytes < 64 ? 20000 : 640000 / kilobytes))
		for _ in $runs; do
			note "alone-$kilobytes" "$(./twins "$kilobytes" "$turns" timed 2>&1)"
			for way in "${ways[@]}"; do
				note "$way-$kilobytes" "$(unspool-capture -q --stack-copy "$way" -m 32M -o /dev/null \
					--call-graph "${call_graph[$way]}" -e syscalls:sys_enter_getpgid -- ./twins "$kilobytes" "$turns" timed 2>&1)"
			done
		done
		result=
		for way in "${ways[@]}"; do
			result+="${result:+; }$way $(calculate '%.1f µs' "$(median "$way-$kilobytes") - $(median "alone-$kilobytes")")"
		done
		((kilobytes < 64)) || result+=' (cut short)'
		echo "| Time that a sample takes from its thread, $kilobytes KB of frames | $result | | |"
	done
}

rate() {
	build_truth
	local way
	for _ in $runs; do
		for way in "${ways[@]}"; do
			unspool record -q --stack-copy "$way" -e cpu-clock -F 25000 --stats stats -o p.unspool -- ./truth chain 3 1
			note_stat "$way-samples" .samples
			note_stat "$way-missed" "$missed - .lost.kernel"
		done
	done
	row 'Both cores busy for 3 s, 25 kHz' \
		"bpf $(median bpf-samples) samples, $(median bpf-missed) lost or shed; dump $(median dump-samples), $(median dump-missed)" \
		'none' "$(median bpf-missed) == 0"
}

# Raises the rate of context switches by half at a time, until a way misses some or the workload can go no faster.
fastest_without_loss() {
	local way=$1 wanted best=0 reached
	for ((wanted = 10000; wanted < 2000000; wanted += wanted / 2)); do
		reached=$(unspool record -q --stack-copy "$way" --off-cpu --stats stats -o p.unspool -- ./switches "$wanted")
		(($(jq "$missed" stats) == 0)) || break
		best=$((reached > best ? reached : best))
		((reached > wanted * 3 / 4)) || { best+=' (the workload went no faster)' && break; }
	done
	echo "$best"
}

switches() {
	gcc -O2 -pthread "$source_dir/tests/fixtures/bpf/switches.c" -o switches
	local with_bpf with_dump
	with_bpf=$(fastest_without_loss bpf) with_dump=$(fastest_without_loss dump)
	row 'Most context switches a second that --off-cpu follows without loss' "bpf $with_bpf; dump $with_dump" 2x \
		"${with_bpf%% *} >= 2 * ${with_dump%% *}"
}

depth() {
	local compiler way
	for compiler in g++ clang++; do
		for way in "${ways[@]}"; do
			unspool record -q --stack-copy "$way" --stats stats -o p.unspool -- \
				"$compiler" -std=c++17 -O2 -c "$workloads/compile.cpp" -o /dev/null
			note_stat "$compiler-$way" '100 * .stack_ends.root / (.samples - (.stack_ends.no_user_stack // 0))'
		done
		row "User stacks of $compiler that reach the root" \
			"bpf $(calculate %.2f "$(median "$compiler-bpf")")%; dump $(calculate %.2f "$(median "$compiler-dump")")%" \
			99.9% "$(median "$compiler-bpf") >= 99.9"
	done
}

# shares FOLDED: prints each function's share of the stacks under main, and how many those are.
shares() {
	sed -E 's/py:://g; s/ \([^)]*\)//g' "$1" | awk '/;main[; ]/ {
		all += $NF
		if (/;sort_words[; ]/) sorting += $NF; else if (/;join_words[; ]/) joining += $NF; else counting += $NF
	} END { print 100 * counting / all, 100 * sorting / all, 100 * joining / all, all }'
}

python() {
	if ! command -v py-spy >/dev/null; then
		echo 'stack_copy.sh: the python part needs py-spy on PATH' >&2
		return
	fi
	local busy=("${PYTHON:-/usr/bin/python3}" "$source_dir/tests/fixtures/python/busy.py" 600) ours theirs i
	for _ in $runs; do
		note alone "$("${busy[@]}")"
		note unspool "$(unspool record -q -e cpu-clock -F 200 -o ours.folded -- "${busy[@]}")"
		# py-spy can fail to reap its child after it has written the profile.
		py-spy record --native -r 200 -f raw -o theirs.folded -- "${busy[@]}" >out 2>&1 || test -s theirs.folded
		note py-spy "$(grep -m1 -E '^[0-9.]+$' out)"
	done
	read -ra ours < <(shares ours.folded)
	read -ra theirs < <(shares theirs.folded)
	local names=(count sort_words join_words)
	for i in 0 1 2; do
		row "Share of ${names[i]} in a Python workload" \
			"$(calculate %.1f "${ours[i]}")%; py-spy $(calculate %.1f "${theirs[i]}")%" 'within 3 standard errors' \
			"(${ours[i]} - ${theirs[i]}) ^ 2 <= 9 * ${ours[i]} * (100 - ${ours[i]}) * (1 / ${ours[3]} + 1 / ${theirs[3]})"
	done
	row 'Its slowdown at 200 Hz' \
		"$(calculate %.1f "100 * ($(median unspool) / $(median alone) - 1)")%; py-spy --native $(calculate %.1f "100 * ($(median py-spy) / $(median alone) - 1)")%" \
		"under py-spy's" "$(median unspool) < $(median py-spy)"
}

table_head
(($#)) || set -- cost rate switches depth python
for part; do
	"$part"
done

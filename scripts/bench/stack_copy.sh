#!/usr/bin/env bash
# usage: stack_copy.sh [PART...]
# Sets the two ways of copying stacks side by side. The parts are cost, rate, switches, depth and truth.
# shellcheck source=scripts/bench/gaps.sh
. "$(dirname "$0")/gaps.sh"

runs=$(seq "${RUNS:-5}")
ways=(bpf dump)
missed='.lost.ring + .lost.queue + .lost.sideband + .stack_ends.shed'

# both SERIES FORMAT
both() {
	echo "bpf $(figure "bpf-$1" "$2"); dump $(figure "dump-$1" "$2")"
}

# The whole cost of recording is the sum of each pair of rows. perf only writes its dumps, and unwinds none.
part_cost() {
	local kilobytes way cut
	local -A call_graph=([bpf]=dwarf [dump]='dwarf,65528')
	for kilobytes in 2 16 64 512; do
		local rest=(-q -e cpu-clock -F 1000 -- ./gaps "$kilobytes" 2)
		for _ in $runs; do
			for way in "${ways[@]}"; do
				note_gaps "$way-$kilobytes" 1000 unspool record --stack-copy "$way" --call-graph "${call_graph[$way]}" \
					--stats stats -o p.unspool "${rest[@]}"
				note_stat "$way-$kilobytes-missed" "100 * ($missed) / .samples"
			done
			note_gaps "perf-$kilobytes" 1000 perf record -N --call-graph "${call_graph[dump]}" -m 32M -o p.data "${rest[@]}"
			rm p.data
		done
		cut=
		((kilobytes < 64)) || cut=', both cut short'
		# A copy that was shed costs less, so the figure stands only if next to none was.
		row "Time that a sample takes from its thread, $kilobytes KB of frames" \
			"$(both "$kilobytes" '%.1f µs'); perf $(figure "perf-$kilobytes" '%.1f µs')$cut" 'under 1% shed' \
			"$(median "bpf-$kilobytes-missed") < 1 && $(median "dump-$kilobytes-missed") < 1"
		echo "| CPU time of the profiler in those 2 s at 1 kHz, start-up included | $(both "$kilobytes-cpu" '%.2f s');" \
			"perf, without unwinding, $(figure "perf-$kilobytes-cpu" '%.2f s') | | |"
	done
}

part_rate() {
	local way
	for _ in $runs; do
		for way in "${ways[@]}"; do
			unspool record -q --stack-copy "$way" -e cpu-clock -F 25000 --stats stats -o p.unspool -- ./truth chain 3 1
			note_stat "$way-samples" .samples
			note_stat "$way-missed" "$missed"
			note_stat "$way-kernel" .lost.kernel
		done
	done
	row 'Samples of two busy threads in 3 s at 25 kHz' "$(both samples %.0f)" 120000 "$(median bpf-samples) >= 120000"
	row 'Beside those, lost in a ring or queue, or shed' "$(both missed %.0f)" none "$(median bpf-missed) == 0"
	echo "| Dropped by the kernel with no ring full | $(both kernel %.0f) | | |"
}

# Raises the rate of context switches by a quarter at a time, until a way misses some or the workload can go no
# faster. Tracing holds one pair of threads to about 50,000 a second, so there is a pair on each CPU.
note_fastest_without_loss() {
	local way=$1 wanted best=0 reached
	for ((wanted = 20000; wanted < 20000000; wanted += wanted / 4)); do
		# shellcheck disable=SC2016
		reached=$(unspool record -q --stack-copy "$way" --off-cpu --stats stats -o p.unspool -- \
			bash -c 'for cpu in $(seq 0 "$1"); do taskset -c "$cpu" ./switches "$2" & done; wait' - \
			"$last_cpu" $((wanted / (last_cpu + 1))) | awk '{ sum += $1 } END { print sum }')
		(($(jq "$missed" stats) == 0)) || break
		best=$((reached > best ? reached : best))
		((reached > wanted * 3 / 4)) || { echo "; with $way, the workload could go no faster" >>limited && break; }
	done
	note "$way-switches" "$best"
}

part_switches() {
	gcc -O2 -pthread "$source_dir/tests/fixtures/bpf/switches.c" -o switches
	local way
	touch limited
	for _ in $runs; do
		for way in "${ways[@]}"; do note_fastest_without_loss "$way"; done
	done
	row 'Most context switches a second that --off-cpu follows without loss' \
		"$(both switches %.0f)$(sort -u limited | tr -d '\n')" 2x "$(median bpf-switches) >= 2 * $(median dump-switches)"
}

part_depth() {
	local compiler way
	for compiler in g++ clang++; do
		for _ in $runs; do
			for way in "${ways[@]}"; do
				unspool record -q --stack-copy "$way" --stats stats -o p.unspool -- "$compiler" "${compile[@]:1}"
				note_stat "$way-$compiler" '100 * .stack_ends.root / (.samples - (.stack_ends.no_user_stack // 0))'
			done
		done
		row "User stacks of $compiler that reach the root" "$(both "$compiler" %.2f%%)" 99.9% "$(median "bpf-$compiler") >= 99.9"
	done
}

# Folded lines this long are beyond awk's regular expressions, so each run of descend becomes its length.
shorten() {
	awk '{ count = gsub(/;descend/, ""); print count ":" $0 }' p.folded
}

part_truth() {
	for _ in $runs; do
		unspool record -q -o p.folded -- ./truth deep 1 3000
		note exact "$(shorten | awk '/;spin[; ]/ { all += $NF } /^3000:truth;_start;[^;]+;[^;]+;main;spin[; ]/ { exact += $NF }
			END { print 100 * exact / all }')"
		unspool record -q -o p.folded -- ./truth fork 1
		note wrong "$(shorten | awk '/;left;spin_right|;right;spin_left/ { wrong += $NF } END { print wrong + 0 }')"
		note named "$(shorten | awk '/;left;spin_left|;right;spin_right/ { named += $NF } END { print named + 0 }')"
	done
	row 'Exact chains of 3,000 frames (900 KB)' "$(figure exact %.2f%%)" 99.9% "$(median exact) >= 99.9"
	row 'Wrong callers above 128 KB of the same frames' "$(figure wrong %.0f), against $(figure named %.0f) right" never \
		"$(sort -g figures/wrong | tail -1) == 0 && $(median named) > 0"
}

build_truth
table_head
(($#)) || set -- cost rate switches depth truth
for part; do
	"part_$part"
done
echo

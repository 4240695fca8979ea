#!/usr/bin/env bash
# usage: speed.sh [PART...]
# Measures unspool (from PATH) beside perf and samply, alternating, and prints medians of RUNS runs as the
# tables of docs/performance.md. WORKLOADS is the folder of compile.cpp and interpret.py.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

runs=$(seq "${RUNS:-5}")
workloads=${WORKLOADS:-$source_dir/../shared/workloads}
compile=(g++ -std=c++17 -O2 -c "$workloads/compile.cpp" -o /dev/null)
heads=(unwind-head symbolize-head mux)

if [[ ! -f $workloads/compile.cpp ]]; then
	echo "speed.sh: set WORKLOADS to the folder of compile.cpp and interpret.py" >&2
	exit 1
fi

# record_with_perf FILE COMMAND...: once, leaving the file in the page cache and nothing to write back.
record_with_perf() {
	[[ -f $1 ]] && return
	perf record -q -e cpu-clock -F 4000 --call-graph dwarf,16384 -m 64M -o "$1" -- "${@:2}" >/dev/null
	sync "$1"
	cat "$1" >/dev/null
}

# compare_times MEASURE OURS PEER PEER_NAME TARGET
compare_times() {
	local ours peer
	ours=$(median "$2") peer=$(median "$3")
	row "$1" "$(calculate '%.2f s' "$ours"); $4 $(calculate '%.2f s' "$peer"): $(calculate %.2fx "$peer / $ours")" \
		"$5x" "$peer / $ours >= $5"
}

# note_cost ROLE: microseconds of its CPU time for each sample in "stats".
note_cost() {
	note_stat "cost-$1" "([.processes[] | select(.role == \"$1\").cpu_seconds] | add) * 1e6 / .samples"
}

part_convert() {
	record_with_perf compiler.data "${compile[@]}"
	local role samply_memory='' busiest=0
	command -v samply >/dev/null || echo "speed.sh: samply is not on PATH, so it is left out" >&2
	for _ in $runs; do
		rm -f x.folded
		timed ours unspool convert -i compiler.data -o x.folded --stats stats
		note_peak_mb memory
		for role in "${heads[@]}" unwind-worker symbolize-worker; do note_cost "$role"; done
		timed perf perf script --no-inline -i compiler.data
		command -v samply >/dev/null || continue
		timed samply /usr/bin/time -o rss -f %M samply import --save-only -o samply.json compiler.data
		note samply-memory "$(<rss)"
	done
	compare_times "Compiler recording ($(jq .samples stats) samples) to folded" ours perf 'perf script --no-inline' 30
	if command -v samply >/dev/null; then
		compare_times 'The same' ours samply 'samply import' 4
		samply_memory=$(calculate '; samply %.0f MB' "$(median samply-memory) / 1024")
	fi
	row 'Peak memory of all processes in that' "$(calculate '%.0f MB' "$(median memory)")$samply_memory" \
		'under 100 MB' "$(median memory) < 100"
	for role in "${heads[@]}"; do
		busiest=$(calculate %.2f "$(median "cost-$role") > $busiest ? $(median "cost-$role") : $busiest")
	done
	row 'CPU per sample of its busiest head' "$busiest µs" '3 µs' "$busiest <= 3"

	unspool convert -q -i compiler.data -o x.unspool
	local size samples
	size=$(stat -c %s x.unspool) samples=$(jq .samples stats)
	row 'Bytes per sample of it as .unspool' \
		"$(calculate %.1f "$size / $samples"); perf $(($(stat -c %s compiler.data) / samples))" 40 "$size / $samples <= 40"
}

part_interpreter() {
	record_with_perf interpreter.data "$(python3 -c 'import sys; print(sys.executable)')" "$workloads/interpret.py"
	for _ in $runs; do
		timed ours-inlines unspool convert -i interpreter.data -o x.folded --stats stats
		timed perf-inlines perf script -i interpreter.data
	done
	compare_times "Interpreter recording ($(jq .samples stats) samples) to folded, with inlines" \
		ours-inlines perf-inlines 'perf script' 15
}

part_workers() {
	record_with_perf compiler.data "${compile[@]}"
	for _ in $runs; do
		timed one unspool convert -i compiler.data --unwinder libunwind -j 1 -o x.folded
		timed two unspool convert -i compiler.data --unwinder libunwind -j 2 -o x.folded
	done
	compare_times 'Compiler recording (one hot thread) with libunwind, -j 2' two one '-j 1' 1.7
}

part_flood() {
	local options=(-e cpu-clock -F 25000 --call-graph 'dwarf,65528') written
	for _ in $runs; do
		unspool record -q --stack-copy dump "${options[@]}" -o x.unspool --stats stats -- ./truth chain 3 1
		note_stat written .samples
		note_stat overflow '.lost.ring + .lost.queue + (.stack_ends.shed // 0)'
		note_cost capture
		perf record -q "${options[@]}" -m 128M -z -o flood.data -- ./truth chain 3 1 2>/dev/null
		note perf-written "$(perf script -G -F tid -i flood.data 2>/dev/null | wc -l)"
		rm flood.data
	done
	written=$(median written)
	row 'Live, both cores busy for 3 s, 25 kHz, 64 KB dumps' \
		"$written samples, $(median overflow) lost or shed; perf -z $(median perf-written)" \
		'120000, none' "$written >= 120000 && $(median overflow) == 0"
	row "Capture's CPU per sample in that" "$(calculate '%.2f µs' "$(median cost-capture)")" '5 µs' "$(median cost-capture) <= 5"
}

part_live() {
	local all workload
	for _ in $runs; do
		# shellcheck disable=SC2016
		/usr/bin/time -o all -f '%U + %S' unspool record -q -o x.unspool -- \
			bash -c '/usr/bin/time -o workload -f "%U + %S" "$@"; echo "$EPOCHREALTIME" > exited' - "${compile[@]}"
		note finishing "$(calculate %.4f "$EPOCHREALTIME - $(<exited)")"
		all=$(<all) workload=$(<workload)
		note share "$(calculate %.2f "100 * (($all) / ($workload) - 1)")"
		timed true unspool record -- true
	done
	row "Live CPU of all processes, compiler at 999 Hz" "$(median share)% of the workload's" 'under 2.5%' "$(median share) < 2.5"
	row "From its exit to the finished .unspool" "$(calculate '%.2f s' "$(median finishing)")" 'under 0.3 s' "$(median finishing) < 0.3"
	row 'unspool record -- true' "$(calculate '%.3f s' "$(median true)")" 'under 0.15 s' "$(median true) < 0.15"
}

# work_under SERIES PROFILER...: notes the wall time of a fixed amount of work, without the profiler's own.
work_under() {
	"${@:2}" bash -c 'TIMEFORMAT=%3R; { time ./truth work 10; } 2> elapsed' 2>/dev/null
	note "$1" "$(<elapsed)"
}

part_slowdown() {
	local rate alone ours perf
	for rate in 999 10000; do
		local options=(-q -e cpu-clock -F "$rate" --call-graph 'dwarf,16384')
		for _ in $runs; do
			work_under "alone-$rate" env
			work_under "ours-$rate" unspool record "${options[@]}" -o x.unspool --
			work_under "perf-$rate" perf record "${options[@]}" -m 8M -o work.data --
			rm work.data
		done
		alone=$(median "alone-$rate") ours=$(median "ours-$rate") perf=$(median "perf-$rate")
		row "Slowdown of truth work at $rate Hz, 16 KB dumps" \
			"$(calculate %.1f%% "100 * ($ours / $alone - 1)"); perf $(calculate %.1f%% "100 * ($perf / $alone - 1)")" \
			"perf's" "$ours <= $perf"
	done
}

part_pipe() {
	perf record -q -e cpu-clock -F 10000 -m 64M --call-graph dwarf -o - -- "${compile[@]}" |
		tee raw.stream | unspool-unwind -q -o x.data
	local went_in bytes_in ratio
	went_in=$(perf script -G -F tid -i raw.stream | wc -l) bytes_in=$(stat -c %s raw.stream)
	rm raw.stream
	unspool convert -q -i x.data -o /dev/null --stats stats
	ratio=$(calculate %.1f "$bytes_in / $(stat -c %s x.data)")
	row 'perf record at 10 kHz piped into unspool-unwind, one run' \
		"$(jq -r '"\(.samples) of '"$went_in"' samples, \(.lost.ring) overflowed"' stats), ${ratio}x smaller" \
		'all, none, 20x' "$(jq ".samples - $went_in" stats) == 0 && $(jq .lost.ring stats) == 0 && $ratio > 20"
}

# folded_sum PATTERN: adds up the counts of the matching lines of x.folded.
folded_sum() {
	awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' x.folded
}

part_off_cpu() {
	local seconds=2 total
	for _ in $runs; do
		# Off-CPU counts are microseconds, and at this period a sample on the CPU stands for 1000 of them.
		unspool record -q -e cpu-clock -c 1000000 --off-cpu -o x.folded -- ./truth sleep "$seconds"
		total=$((1000 * $(folded_sum '^cpu-clock;') + $(folded_sum '^off-cpu;')))
		note accounted "$(calculate %.1f "$total / ($seconds * 1e4)")"
		note napping "$(calculate %.1f "100 * (1000 * $(folded_sum '^cpu-clock;.*;nap;') + $(folded_sum '^off-cpu;.*;nap;')) / $total")"
	done
	row 'On-CPU plus off-CPU time of truth sleep' "$(median accounted)% of its wall time" '95 to 105%' \
		"$(median accounted) >= 95 && $(median accounted) <= 105"
	row 'Share of nap in that' "$(median napping)%" '65 to 80%' "$(median napping) >= 65 && $(median napping) <= 80"
}

part_page() {
	command -v chromium >/dev/null || { echo 'speed.sh: chromium is missing, so the page is left out' >&2 && return; }
	local browser=(chromium --headless --disable-gpu --disable-background-networking --disable-component-update
		--no-first-run --user-data-dir="$PWD/browser" '--window-size=1400,900')
	((EUID)) || browser+=(--no-sandbox)
	/usr/bin/time -o alone -f %U "${compile[@]}"
	unspool record -q -F "$(calculate %d "60000 / $(<alone)")" -o x.html --stats stats -- "${compile[@]}"
	for _ in $runs; do timed page "${browser[@]}" --screenshot="$PWD/x.png" "file://$PWD/x.html"; done
	row "Starting Chromium and drawing the compiler's page ($(jq .samples stats) samples)" \
		"$(calculate '%.2f s' "$(median page)")" 'under 2 s' "$(median page) < 2"
}

print_costs() {
	local role
	printf '\n| Process | CPU per sample | Would saturate a core at (projection) |\n|---|--:|--:|\n'
	for role in capture unwind-head unwind-worker symbolize-head symbolize-worker mux; do
		[[ -f figures/cost-$role ]] || continue
		echo "| $role | $(calculate '%.2f µs' "$(median "cost-$role")") |" \
			"$(calculate '%.2f million samples/s' "1 / $(median "cost-$role")") |"
	done
}

print_scaling() {
	local shape
	unspool-capture -q -e cpu-clock:u -o seed.stream -- ./truth deep 0.2 10
	printf '\n| CPUs | Processes | CPU per sample, all stages | Peak memory |\n|--:|--:|--:|--:|\n'
	for shape in '2 10' '128 10' '2 10000' '128 10000'; do
		for _ in $runs; do
			# shellcheck disable=SC2086
			replay seed.stream $shape 400000 | unspool convert -q -i - -o x.unspool --stats stats
			note_stat "cost $shape" '([.processes[].cpu_seconds] | add) * 1e6 / .samples'
			note_peak_mb "memory $shape"
		done
		echo "| ${shape/ / | } | $(calculate '%.2f µs' "$(median "cost $shape")") | $(calculate '%.0f MB' "$(median "memory $shape")") |"
	done
}

build_truth
(($#)) || set -- convert interpreter workers flood live slowdown pipe off_cpu page scaling
table_head
for part; do
	[[ $part == scaling ]] || "part_$part"
done
print_costs
[[ " $* " != *' scaling '* ]] || print_scaling
echo

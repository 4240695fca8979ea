#!/usr/bin/env bash
# usage: speed.sh [PART...]
# Measures unspool (from PATH) beside perf and samply, taking turns, and prints the median and the range of RUNS runs.
# shellcheck source=scripts/bench/workloads.sh
. "$(dirname "$0")/workloads.sh"

runs=$(seq "${RUNS:-5}")
heads=(unwind-head symbolize-head mux)
with_cache=(env "XDG_CACHE_HOME=$scratch/cache")

# compare_times MEASURE OURS PEER PEER_NAME TARGET
compare_times() {
	local ratio
	ratio=$(calculate %.1f "$(median "$3") / $(median "$2")")
	row "$1" "$(figure "$2" '%.3f s'); $4 $(figure "$3" '%.3f s'): ${ratio}x" "$5x" "$ratio >= $5"
}

# note_cost ROLE: microseconds of its CPU time for each sample in "stats".
note_cost() {
	note_stat "cost-$1" "([.processes[] | select(.role == \"$1\").cpu_seconds] | add) * 1e6 / .samples"
}

part_convert() {
	record_compiler
	local samply_memory='' samples
	command -v samply >/dev/null || echo "speed.sh: samply is not on PATH, so it is left out" >&2
	"${with_cache[@]}" unspool convert -q -i compiler.data -o x.unspool
	for _ in $runs; do
		rm -f ./*.folded
		timed cold unspool convert --no-cache -i compiler.data -o cold.folded --stats stats
		note_peak_mb memory
		timed warm "${with_cache[@]}" unspool convert -i compiler.data -o warm.folded
		cmp cold.folded warm.folded
		timed reading cat compiler.data
		timed perf perf script --no-inline -i compiler.data
		command -v samply >/dev/null || continue
		timed samply /usr/bin/time -o rss -f %M samply import --save-only -o samply.json compiler.data
		note samply-memory "$(calculate %f "$(<rss) / 1024")"
	done
	samples=$(jq .samples stats)
	compare_times "Compiler recording ($samples samples) to folded, cold" cold perf 'perf script --no-inline' 30
	if command -v samply >/dev/null; then
		compare_times 'The same' cold samply 'samply import' 6
		samply_memory="; samply $(figure samply-memory '%.0f MB')"
	fi
	compare_times 'The same, warm' warm perf 'perf script --no-inline' 40
	echo "| The limit: reading its $(($(stat -c %s compiler.data) >> 20)) MB with cat | $(figure reading '%.3f s') | | |"
	row 'Peak memory of all processes, cold' "$(figure memory '%.0f MB')$samply_memory" '70 MB' "$(median memory) <= 70"
	local size
	size=$(calculate %.1f "$(stat -c %s x.unspool) / $samples")
	row 'Bytes per sample of it as .unspool' "$size; perf $(($(stat -c %s compiler.data) / samples))" 30 "$size <= 30"
}

# The work that is done once weighs less here, so this shows what a sample costs.
part_long() {
	local role busiest=mux
	# shellcheck disable=SC2016
	record_with_perf five.data bash -c 'for _ in 1 2 3 4 5; do "$@"; done' - "${compile[@]}"
	for _ in $runs; do
		unspool convert -q --no-cache -i five.data -o x.unspool --stats stats
		note_stat cost '([.processes[].cpu_seconds] | add) * 1e6 / .samples'
		for role in "${heads[@]}" unwind-worker symbolize-worker; do note_cost "$role"; done
	done
	rm five.data
	row "Five compiles ($(jq .samples stats) samples) to .unspool, cold: CPU per sample of all processes" \
		"$(figure cost '%.2f µs')" '4 µs' "$(median cost) <= 4"
	for role in "${heads[@]}"; do
		(($(calculate %d "$(median "cost-$role") <= $(median "cost-$busiest")"))) || busiest=$role
	done
	row "The busiest that is not a worker ($busiest)" "$(figure "cost-$busiest" '%.2f µs')" '1 µs' "$(median "cost-$busiest") <= 1"
}

part_interpreter() {
	record_interpreter
	for _ in $runs; do
		timed ours-inlines unspool convert --no-cache -i interpreter.data -o x.folded --stats stats
		timed perf-inlines perf script -i interpreter.data
	done
	compare_times "Interpreter recording ($(jq .samples stats) samples) to folded, with inlines, cold" \
		ours-inlines perf-inlines 'perf script' 15
}

part_workers() {
	record_compiler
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
		note_stat dropped .lost.kernel
		note_cost capture
		perf record -q "${options[@]}" -m 128M -z -o flood.data -- ./truth chain 3 1 2>/dev/null
		note perf-written "$(perf script -G -F tid -i flood.data 2>/dev/null | wc -l)"
		rm flood.data
	done
	written=$(median written)
	row 'Live, both cores busy for 3 s, 25 kHz, 64 KB dumps' \
		"$written samples, $(median overflow) lost or shed by us, $(median dropped) by the kernel; perf -z $(median perf-written)" \
		'120000, none' "$written >= 120000 && $(median overflow) == 0"
	row "Capture's CPU per sample in that" "$(figure cost-capture '%.2f µs')" '5 µs' "$(median cost-capture) <= 5"
}

part_live() {
	record_live filling "${with_cache[@]}" unspool record
	for _ in $runs; do
		record_live live-cold unspool record --no-cache
		record_live live-warm "${with_cache[@]}" unspool record
		timed true unspool record -- true
	done
	row 'Live CPU of all processes against the compiler at 999 Hz, cold' "$(figure live-cold %.2f%%)" 2.5% "$(median live-cold) <= 2.5"
	row 'The same, warm' "$(figure live-warm %.2f%%)" 1.5% "$(median live-warm) <= 1.5"
	row 'From its exit to the finished .unspool, cold' "$(figure live-cold-finishing '%.2f s')" '0.3 s' \
		"$(median live-cold-finishing) <= 0.3"
	row 'unspool record -- true' "$(figure true '%.3f s')" '0.15 s' "$(median true) <= 0.15"
}

# A compiler runs on each core. After the first minute, our processes are measured over spans of ten seconds.
part_always_on() {
	local recorder ours before
	unspool record -q -a -F 99 -o always.unspool &
	recorder=$!
	touch busy
	for _ in $(seq "$(nproc)"); do
		while [[ -e busy ]]; do "${compile[@]}"; done &
	done
	sleep 60
	mapfile -t ours < <(processes_of "$recorder")
	for _ in $runs; do
		before=$(cpu_seconds_of "${ours[@]}")
		sleep 10
		note always-on "$(calculate %f "100 * ($(cpu_seconds_of "${ours[@]}") - $before) / (10 * $(nproc))")"
	done
	rm busy
	kill "$recorder"
	wait
	rm always.unspool
	row 'System-wide at 99 Hz with every core busy: share of the machine after the first minute' \
		"$(figure always-on %.2f%%)" 0.25% "$(median always-on) <= 0.25"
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
		"$(figure page '%.2f s')" 'under 2 s' "$(median page) < 2"
}

print_costs() {
	local role
	printf '\n| Process | CPU per sample | Would saturate a core at (projection) |\n|---|--:|--:|\n'
	for role in capture unwind-head unwind-worker symbolize-head symbolize-worker mux; do
		[[ -f figures/cost-$role ]] || continue
		echo "| $role | $(figure "cost-$role" '%.2f µs') |" \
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
		echo "| ${shape/ / | } | $(figure "cost $shape" '%.2f µs') | $(calculate '%.0f MB' "$(median "memory $shape")") |"
	done
}

build_truth
(($#)) || set -- convert long interpreter workers flood live always_on pipe off_cpu page scaling
table_head
for part; do
	[[ $part == scaling ]] || "part_$part"
done
print_costs
[[ " $* " != *' scaling '* ]] || print_scaling
echo

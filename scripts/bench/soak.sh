#!/usr/bin/env bash
# Records the whole system for ten minutes (SOAK_MINUTES) over a loop of small builds, under a memory cap,
# then converts a stream and one ten times as long. Prints a table, and fails if a target is missed.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

minutes=${SOAK_MINUTES:-10}

# Each build is five processes: the compiler's driver, cc1, as, collect2 and ld. Then the program runs.
build_loop() {
	echo 'int main(int argc, char **argv) { return argc > 9 && argv[1][0]; }' >"small-$1.c"
	until [[ -e stop ]]; do
		gcc -O2 "small-$1.c" -o "small-$1" && "./small-$1"
		echo >>builds
	done
}

# Notes the anonymous memory of the run's processes plus its shared memory, each piece once, and their descriptors.
observe() {
	local pid pids statuses=() folders=()
	pids=$(processes_of "$1")
	for pid in $pids; do statuses+=("/proc/$pid/status") folders+=("/proc/$pid/fd"); done
	note "memory-$2" "$({
		awk '/^RssAnon/ { print $2 }' "${statuses[@]}"
		find "${folders[@]}" -lname '/memfd:*' -exec stat -L -c '%i %b' {} + | sort -u | awk '{ print $2 / 2 }'
	} 2>/dev/null | awk '{ kb += $1 } END { print kb / 1024 }')"
	note "descriptors-$2" "$(find "${folders[@]}" -type l 2>/dev/null | wc -l)"
}

mean() {
	awk '{ sum += $1 } END { print sum / NR }' "figures/$1"
}

# compare_minutes MEASURE SERIES UNIT
compare_minutes() {
	local third last
	third=$(mean "$2-3") last=$(mean "$2-$minutes")
	row "$1, mean of the third and of the last minute" "$(calculate %.0f "$third") and $(calculate %.0f "$last")$3" \
		'within 10%' "$last <= 1.1 * $third && $last >= 0.9 * $third"
}

soak() {
	build_loop 1 &
	build_loop 2 &
	unspool record -q -a -F 999 --max-memory 256M --duration "${minutes}m" -o soak.unspool --stats stats &
	local run=$! start=$SECONDS peak processes lost
	while ((SECONDS - start < minutes * 60 - 2)); do
		observe $run $(((SECONDS - start) / 60 + 1)) || true
		sleep 1
	done
	wait $run || { touch stop && exit 1; }
	touch stop
	wait
	processes=$(($(wc -l <builds) * 6))
	lost=$(jq '(.lost | add) + (.stack_ends.shed // 0)' stats)
	peak=$(sort -g figures/memory-* | tail -n 1)
	row 'Short-lived processes' $processes 'over 20000' "$processes > 20000"
	row 'Samples' "$(jq .samples stats) written, $lost lost or shed" 'none lost' "$lost == 0"
	row 'Peak memory' "$(calculate '%.0f MB' "$peak")" 'under 256 MB' "$peak < 256"
	compare_minutes Memory memory ' MB'
	compare_minutes 'Open descriptors' descriptors ''
}

repeat() {
	local length
	build_truth
	unspool-capture -q -e cpu-clock:u -o seed.stream -- ./truth deep 0.2 10
	for length in 1 10; do replay seed.stream 2 10 $((length * 50000)) >"$length.stream"; done
	for _ in 1 2 3 4 5; do
		for length in 1 10; do
			timed "time-$length" unspool convert -i $length.stream -o x.unspool --stats stats
			note_peak_mb "peak-$length"
		done
	done
	row 'Converting the same stacks ten times as long: time' "$(calculate %.1fx "$(median time-10) / $(median time-1)")" \
		'at most 11x' "$(median time-10) <= 11 * $(median time-1)"
	row 'The same: peak memory' "$(calculate %.1f "$(median peak-1)") and $(calculate '%.1f MB' "$(median peak-10)")" \
		'within 10%' "$(median peak-10) <= 1.1 * $(median peak-1)"
}

{
	table_head
	soak
	repeat
} | tee table
! grep -qF '**no**' table

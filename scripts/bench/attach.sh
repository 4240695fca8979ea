#!/usr/bin/env bash
# Attaches, as root, to processes of 900 and 9,000 sleeping threads. Prints a table.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

gcc -O2 -pthread "$source_dir/tests/fixtures/capture/crowd.c" -o crowd

# The command, whose parent is capture, counts its descriptors.
measure() {
	local threads=$1 crowd
	mkfifo "ready-$threads"
	./crowd "$threads" >"ready-$threads" &
	crowd=$!
	read -r _ <"ready-$threads"
	for _ in 1 2 3 4 5; do
		# shellcheck disable=SC2016
		timed "time-$threads" unspool record -q -p $crowd -o p.unspool -- sh -c 'ls /proc/$PPID/fd >descriptors'
		note "descriptors-$threads" "$(wc -l <descriptors)"
	done
	kill $crowd
}

# The smaller crowd too must be past the point where events move from threads to CPUs.
ulimit -n 2048
measure 900
measure 9000
table_head
row 'Descriptors to attach to 9,000 threads' "$(median descriptors-9000)" \
	"as for 900: $(median descriptors-900)" "$(median descriptors-9000) <= $(median descriptors-900)"
row 'Time to attach to 9,000 threads' "$(calculate '%.2f s' "$(median time-9000)")" \
	"10 times that for 900: $(calculate '%.2f s' "$(median time-900)")" "$(median time-9000) <= 10 * $(median time-900)"

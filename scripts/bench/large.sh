#!/usr/bin/env bash
# usage: large.sh
# Records a program with one library, and the same program with thousands of libraries and mappings.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

gcc -O2 -g "$source_dir/tests/fixtures/many_libraries.c" -o program
gcc -O2 -g -DLIBRARY -shared -fPIC -Wl,--build-id=none "$source_dir/tests/fixtures/many_libraries.c" -o library
seq -f %g.so 10000 | xargs -n 100 sh -c 'tee "$@" <library >/dev/null' -

rate=10000
mkfifo ready

# measure LIBRARIES MAPPINGS CALLED: prints the microseconds that a sample costs once the program has started up and
# each worker has met nearly every address, the CPU seconds until then, and the samples lost to a ring or a queue.
measure() {
	local run program ours before after
	unspool record -q -F $rate -o x.unspool --stats stats -- ./program "$@" >ready &
	run=$!
	read -r program <ready
	sleep $((1 + $3 / 400 + $1 / 1000))
	mapfile -t ours < <(processes_of $run | grep -vx "$program")
	before=("$(cpu_seconds_of "${ours[@]}")" "$(cpu_seconds_of "$program")")
	sleep 4
	after=("$(cpu_seconds_of "${ours[@]}")" "$(cpu_seconds_of "$program")")
	kill "$program"
	wait $run || true
	echo "$(calculate %f "1e6 * (${after[0]} - ${before[0]}) / ($rate * (${after[1]} - ${before[1]}))")" \
		"${before[0]}" "$(jq '.lost.ring + .lost.queue + .lost.sideband' stats)"
}

table_head
read -r small _ _ < <(measure 1 0 1)
# Where all the libraries run, no sample finds anything of its own in the processor's caches.
for size in '1000 10000 100' '1000 10000 1000' '10000 100000 100' '10000 100000 10000'; do
	read -r libraries mappings called <<<"$size"
	read -r each once lost < <(measure "$libraries" "$mappings" "$called")
	row "CPU per sample with $mappings mappings and $libraries libraries, of which $called run" \
		"$(calculate '%.2f µs' "$each"): $(calculate %.2fx "$each / $small") that with one; $(calculate '%.1f s' "$once") at the start; $lost lost" \
		'2x, none lost' "$each <= 2 * $small && $lost == 0"
done
echo

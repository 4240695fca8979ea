#!/usr/bin/env bash
# usage: cache.sh
# Converts a recording of a compiler without the cache, into an empty one and from a full one, alternating.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

export XDG_CACHE_HOME=$scratch/cache
printf '#include <regex>\nstd::regex pattern("a");\n' >input.cpp
unspool-capture -q -e cpu-clock -F 999 -o raw -- g++ -c input.cpp
for _ in $(seq "${RUNS:-9}"); do
	rm -rf cache ./*.folded
	timed without unspool convert -i raw -o without.folded --no-cache
	timed first unspool convert -i raw -o first.folded
	timed second unspool convert -i raw -o second.folded
	cmp without.folded first.folded
	cmp without.folded second.folded
done
without=$(median without) first=$(median first) second=$(median second)
table_head
row 'Time of the run that fills the cache, against --no-cache' \
	"$(calculate '%.3f s' "$first"): $(calculate %.2fx "$first / $without")" 1.05x "$first <= 1.05 * $without"
row 'Time of the next run' "$(calculate '%.3f s' "$second"): $(calculate %.2fx "$second / $without")" 0.75x \
	"$second <= 0.75 * $without"
echo

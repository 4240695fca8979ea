#!/usr/bin/env bash
# usage: formats.sh
# Measures what each output format costs unspool-mux (from PATH), at the usual number of distinct stacks and at ten
# times as many, and whether it keeps to a memory cap. Prints medians of RUNS runs.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

cap_mb=64

# measure SERIES PROFILE OPTION...: the input is a pipe, since a mapped file would count as memory.
measure() {
	/usr/bin/time -q -o usage -f %M unspool-mux -q -i - -o /dev/null --stats stats "${@:3}" \
		< <(cat "$2") 2>log || grep -q memory_cap stats || { cat log >&2 && exit 1; }
	note_stat "cpu-$1" '.processes[0].cpu_seconds * 1e6 / .samples'
	note "mb-$1" "$(calculate %f "$(<usage) / 1024")"
}

gcc -O2 -g "$source_dir/scripts/bench/tree.c" -o tree
for size in 1 10; do
	unspool record -q -e cpu-clock -F 40000 --call-graph dwarf,2048 -o "$size.unspool" --stats "$size.stats" -- ./tree $size
done

printf '\n| Format | CPU per sample, for %d and %d samples | Peak memory | With a cap of %d MB | Met |\n' \
	"$(jq .samples 1.stats)" "$(jq .samples 10.stats)" $cap_mb
echo '|---|--:|--:|--:|---|'
for format in unspool perf script perfetto folded pprof html; do
	for _ in $(seq "${RUNS:-3}"); do
		for size in 1 10; do measure "$format-$size" $size.unspool -f $format; done
	done
	measure "$format-capped" 10.unspool -f $format --max-memory ${cap_mb}M
	small=$(median "cpu-$format-1") large=$(median "cpu-$format-10") capped=$(median "mb-$format-capped")
	printf '| %s | %.1f and %.1f µs | %.0f and %.0f MB | %.0f MB, %s | %s |\n' $format "$small" "$large" \
		"$(median "mb-$format-1")" "$(median "mb-$format-10")" "$capped" \
		"$(grep -q memory_cap stats && echo stops || echo whole)" \
		"$(calculate %s "$large < 1.5 * $small && $capped <= $cap_mb ? \"yes\" : \"**no**\"")"
done
echo

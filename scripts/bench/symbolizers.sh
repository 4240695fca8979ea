#!/usr/bin/env bash
# usage: symbolizers.sh
# Converts one recording of a program with much compressed DWARF, at two sizes, with 1, 8 and 64 symbolizers.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

table_head
for megabytes in 30 300; do
	gcc -O1 -g -gz -fno-toplevel-reorder -DDWARF_BYTES="${megabytes}000000" "$source_dir/tests/fixtures/large_dwarf.c" -o large
	unspool-capture -q -e page-faults:u -c 1 --call-graph dwarf,512 -o raw -- ./large
	for workers in 1 8 64; do
		unspool convert -q -i raw --symbolizers $workers -o $workers.folded --stats stats
		note_peak_mb "$megabytes-$workers"
		((workers > 1)) || continue
		one=$(median "$megabytes-1") many=$(median "$megabytes-$workers") same=0 output=different
		grep -q ';inlined' 1.folded && cmp -s 1.folded $workers.folded && same=1 output='the same'
		row "Peak memory of $workers symbolizers against one, $megabytes MB of DWARF" \
			"$(calculate '%.0f MB' "$many"): $(calculate %.2fx "$many / $one"), $output output" \
			'1.3x, the same output' "$same && $many <= 1.3 * $one"
	done
done
echo

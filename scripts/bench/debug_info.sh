#!/usr/bin/env bash
# usage: debug_info.sh
# Profiles a library with 280 MB of DWARF, and times each tool from the program's exit to a profile with names,
# lines and inlined calls.
# shellcheck source=scripts/bench/measure.sh
. "$(dirname "$0")/measure.sh"

export XDG_CACHE_HOME=$scratch/cache
gcc -O2 -g "$source_dir/scripts/bench/rados.c" -l:librados.so.2 -o rados
# shellcheck disable=SC2016
workload=(bash -c './rados && echo "$EPOCHREALTIME" > exited')
command -v samply >/dev/null || echo "debug_info.sh: samply is not on PATH, so it is left out" >&2

# after_exit SERIES COMMAND...: notes the seconds that the command takes beyond the workload.
after_exit() {
	timed whole "${@:2}"
	note "$1" "$(calculate %.4f "$EPOCHREALTIME - $(<exited)")"
}

with_unspool() {
	unspool record -F 999 -o x.folded "$@" -- "${workload[@]}" && grep -q 'md_config_t::set_val.*;std::' x.folded
}

# with_perf READER...: records x.data, and then reads it.
with_perf() {
	perf record -e cpu-clock -F 999 --call-graph dwarf -m 16M -o x.data -- "${workload[@]}" && "$@"
}

for _ in $(seq "${RUNS:-3}"); do
	rm -rf cache
	after_exit without with_unspool --no-cache
	after_exit first with_unspool
	after_exit second with_unspool
	command -v samply >/dev/null || continue
	# samply's own recorder needs a lower kernel.perf_event_paranoid, even as root.
	after_exit samply with_perf samply import --save-only --unstable-presymbolicate -o x.json x.data
done
after_exit perf with_perf perf script -i x.data # Once, since it is slow.

cold=$(median first) peers=$(calculate 'perf script %.2f s' "$(median perf)") best=$(median perf)
if [[ -f figures/samply ]]; then
	peers+=$(calculate ', samply %.2f s' "$(median samply)")
	best=$(calculate %f "$(median samply) < $best ? $(median samply) : $best")
fi
table_head
row 'From exit to a named profile of librados, with an empty cache' \
	"$(calculate '%.2f s' "$cold") ($(calculate '%.2f s' "$(median without)") with --no-cache); $peers" \
	'less than the others' "$cold < $best"
row 'The same, the second time' "$(calculate '%.2f s' "$(median second)")" 'under 0.3 s' "$(median second) < 0.3"
echo

#!/usr/bin/env bash
# usage: completeness.sh [PROGRAM...]
# Records real programs with perf and 64 KB dumps, has unspool (from PATH) and perf unwind the same samples,
# and prints a Markdown table of how many user stacks reach their root. Programs that are missing are left out.
set -euo pipefail

source_dir=$(realpath "$(dirname "$0")/../..")
workloads=${WORKLOADS:-$source_dir/../shared/workloads}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Each of these prepares one program, and sets its command and a sampling rate that suits its length.
prepare_compiler() {
	rate=299 command=(g++ -std=c++17 -O2 -c "$workloads/compile.cpp" -o /dev/null)
	[[ -d $workloads ]]
}
prepare_interpreter() {
	command=("$(python3 -c 'import sys; print(sys.executable)')" "$workloads/interpret.py" 20)
	[[ -d $workloads ]]
}
prepare_openssl() {
	rate=499 command=(openssl speed -seconds 1 -bytes 16384 sha256 sha512 aes-128-cbc rsa2048 ecdsap256)
}
prepare_xz() {
	command=(xz -T2 --block-size=1MiB -k -c input)
	cat "$(command -v bash)" "$(command -v perf)" >input && truncate -s '<6M' input
}
prepare_sqlite3() {
	command=(sqlite3 :memory: "create table t as with recursive n(i) as (select 1 union all select i + 1 from n
		where i < 600000) select i, hex(randomblob(12)) as name from n; create index by_name on t(name);
		select count(*), max(b.i) from t a join t b on a.name = b.name group by a.i % 7;")
}
prepare_make() {
	rate=149 command=(env -u MAKEFLAGS -u MAKELEVEL make -B -j2 -C "$source_dir" BUILD="$scratch/build")
}
prepare_rust() {
	command=(./words)
	rustc -O "$source_dir/scripts/bench/words.rs" -o words
}
prepare_node() {
	command=(node --perf-basic-prof "$source_dir/scripts/bench/words.js")
}

# Turns the text of `perf script` into one line a sample: each frame as ADDRESS(MODULE), and any end reason.
chains() {
	awk 'BEGIN { RS = ""; FS = "\n" }
	{
		line = ""
		for (i = 2; i <= NF; i++) {
			count = split($i, word, " ")
			line = line " " (word[2] ~ /^\[incomplete:/ ? word[2] : word[1] word[count])
		}
		print line
	}'
}

unspool_chains() {
	unspool convert -q -i perf.data --no-inline -f script -o - "$@" | chains
}

# perf does not say why a stack ended, so count those that hold a frame at which one of ours has its root.
count_perfs_roots() {
	perf script -i perf.data --no-inline --max-stack 4096 -F tid,ip,dso 2>/dev/null | chains |
		awk 'NR == FNR { if (NF && $NF !~ /^\[incomplete:|^ffff/) root[$NF]; next }
		{ for (i = NF; i > 0; i--) if ($i in root) { count++; break } }
		END { print count + 0 }' fast -
}

agreement() {
	unspool_chains --unwinder libunwind | paste fast - |
		awk -F '\t' '!/\[incomplete:/ { both++; same += $1 == $2 } END { printf "%.2f%%", 100 * same / both }'
}

# node leaves its map in /tmp.
remove_perf_maps() {
	perf script -i perf.data -G -F pid 2>/dev/null | sort -u | while read -r pid; do rm -f "/tmp/perf-$pid.map"; done
}

print_row() {
	local name=$1 rate=999 command perfs_roots agreed
	if ! "prepare_$name" 2>/dev/null || ! command -v "${command[0]}" >/dev/null; then
		echo "completeness.sh: left out $name, which is not on this machine" >&2
		return
	fi
	# After an exec, perf 6.1 often cannot get through libc at all. Such runs would flatter us, so they are repeated.
	for _ in {1..20}; do
		perf record -q -N -e cpu-clock -F "$rate" --call-graph dwarf,65528 --user-callchains -o perf.data \
			"${ring[@]}" -- "${command[@]}" >/dev/null 2>log || { cat log >&2 && exit 1; }
		unspool_chains --stats stats >fast
		perfs_roots=$(count_perfs_roots)
		agreed=$(agreement)
		[[ $name != node ]] || remove_perf_maps
		((perfs_roots * 20 < $(wc -l <fast))) || break
	done
	jq -r --arg name "$name" --argjson perf "$perfs_roots" --arg agreement "$agreed" '
		def share($of): (. * 10000 / $of | round) as $n | "\($n / 100 | floor).\($n % 100 + 100 | tostring | .[1:])%";
		(.samples - (.stack_ends.no_user_stack // 0)) as $all | (.stack_ends.dump_exhausted // 0) as $deep |
		[$name, $all, $deep, (.stack_ends.root // 0 | share($all - $deep)), (.guessed_stacks | share($all - $deep)),
		($perf | share($all - $deep)), $agreement] | "| \(map(tostring) | join(" | ")) |"' stats
}

ring=()
((EUID)) || ring=(-m 16M)
(($#)) || set -- compiler interpreter openssl xz sqlite3 make rust node
echo '| Program | User stacks | Beyond the dump | Of the rest, to the root | Guessed | perf, to the root | libunwind agrees |'
echo '|---|--:|--:|--:|--:|--:|--:|'
for name; do
	print_row "$name"
done

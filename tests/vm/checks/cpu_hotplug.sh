# shellcheck shell=bash
# A CPU that comes online during a recording, or goes and comes back, is sampled with whole stacks.
# guests: amd64-6.1 arm64-6.12

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$online' EXIT

# usage: record_after COMMAND OPTION...
record_after() {
	unspool record -q -F 99 "${@:2}" -o p.folded -o p.data --stats stats -- \
		sh -c "$1; sleep 2.5; taskset 2 truth work 0.3"
	expect_chain p.folded ';spin$' "${START}main;outer;middle;inner;spin$"
}

for options in '-e cpu-clock:u' '-a -e {cpu-clock:u,page-faults:u}'; do
	read -r -a words <<<"$options"
	echo 0 >$online
	record_after "echo 1 >$online" "${words[@]}"
	jq -e '.warnings | any(.kind == "cpu_left_out")' stats
	record_after "echo 0 >$online; echo 1 >$online" "${words[@]}"
done

# The events that were opened anew must still have ids that the file declares.
perf script -i p.data -G -F comm,cpu >samples
expect_contains samples 'truth +\[001\]'

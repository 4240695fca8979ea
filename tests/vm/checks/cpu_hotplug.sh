# shellcheck shell=bash
# A CPU that comes online during a recording, or goes and comes back, is sampled with whole stacks.
# guests: amd64-6.1 arm64-6.12

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$online' EXIT

# usage: record_after COMMAND OPTION...
# It all runs in a child, whose events were inherited before the CPU came.
record_after() {
	unspool record -q -F 99 "${@:2}" -o p.folded -o p.data --stats stats -- \
		sh -c "{ $1; taskset 2 truth work 0.3; } & wait" 2>said || fail "$(<said)"
	cat said
	expect_chain p.folded ';spin$' "${START}main;outer;middle;inner;spin$"
}

await_resumption="timeout 60 sh -c 'until grep -q \"came online and is recorded\" said; do sleep 0.1; done'"

# usage: check WAIT OPTION..., where WAIT follows a CPU's brief absence.
check() {
	echo 0 >$online
	record_after "echo 1 >$online; $await_resumption" "${@:2}"
	jq -e '.warnings | any(.kind == "cpu_left_out")' stats
	record_after "echo 0 >$online; echo 1 >$online; $1" "${@:2}"
}

# The events of a task go on by themselves, so the pause only gives capture the time to do them harm.
check 'sleep 2.5' -e cpu-clock:u
check "$await_resumption" -a -e '{cpu-clock:u,page-faults:u}'

# The events that were opened anew must still have ids that the file declares.
perf script -i p.data -G -F comm,cpu >samples
expect_contains samples 'truth +\[001\]'

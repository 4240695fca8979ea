# shellcheck shell=bash
# A thread's counter on one CPU stands still while it runs on another. That is not multiplexing, nor does it
# hide any, even in brief processes that never come to the first CPU, or that switch all the time.
# guests: arm64-6.1 arm64-6.12
# build: switches tests/fixtures/bpf/switches.c

# usage: expect_share_running LEAST MOST EVENTS SCRIPT
# The emulator runs one CPU at a time, so work on another could fall between the two clocks' readings at a switch.
expect_share_running() {
	taskset 1 unspool record -q -e "$3" -c 100000000 --call-graph none -o p.unspool --stats stats -- sh -c "$4"
	share=$(jq '[.events[] | .running_ns / .enabled_ns] | add / length' stats)
	expect 'The share of the time that it ran' "$share > $1 && $share < $2"
}

brief='taskset 1 truth work 0.1; taskset 2 sh -c "truth work 0.1; truth work 0.1; truth work 0.1; true"'
expect_share_running 0.98 1.05 cycles:u "$brief"
expect_share_running 0.98 1.05 cycles:u 'switches 1000000'
# Whether it runs long enough for a sample depends on the emulator's pace.
expect 'warnings' "$(jq '[.warnings[] | select(.kind != "no_samples")] | length' stats) == 0"
# Fourteen events share seven counters.
expect_share_running 0.45 0.55 "cycles:u$(printf ',cycles:u%.0s' {2..14})" "$brief"

# shellcheck shell=bash
# Under -icount every instruction takes one cycle, so IPC is 1.00 however the events are spelt, and also on a
# kernel that cannot put an inherited group's counts into its samples.
# guests: arm64-6.1-icount arm64-6.12-icount

expect_ipc() {
	unspool report -i p.unspool >table
	awk '/ IPC/ && !column { for (i = 1; i <= NF; i++) if ($i == "IPC") column = NF - i; getline; print $(NF - column); exit }' table >ipc
	[[ $(<ipc) == 1.00 ]] || fail "$1: $(<table)"
}

pmu=$(basename /sys/bus/event_source/devices/armv8*)
for group in '{cycles,instructions}' '{r11,r8}' "{$pmu/cpu_cycles/,inst_retired}"; do
	unspool record -q -e "$group" -c 1000000 --call-graph none -o p.unspool -- truth work 0.05
	expect_ipc "$group"
done
if [[ $(uname -r) == 6.1.* ]]; then
	expect_contains table ' - .* spin'
	unspool record -q --no-inherit -e '{cycles,instructions}' -c 1000000 -o p.unspool -- truth work 0.05
	expect_ipc --no-inherit
fi

config_for_type() {
	echo "data_sources { config { name: 'linux.perf' perf_event_config {
		timebase { period: 1 tracepoint { name: 'sched/sched_switch' } }
		followers { raw_event { type: $1 config: 17 } } followers { raw_event { type: $1 config: 8 } } } } }"
}
config_for_type "$(<"/sys/bus/event_source/devices/$pmu/type")" >config
unspool record --config config -o p.unspool -- truth sleep 0.05 2>log
expect_contains log "is the PMU $pmu here"
expect_ipc 'the config'

config_for_type "$(</sys/bus/event_source/devices/kprobe/type)" >config
unspool record --config config -o p.unspool -- true 2>log && fail 'A kprobe passed for a counter.'
expect_contains log "is kprobe on this machine.*$pmu"

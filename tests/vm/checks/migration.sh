# shellcheck shell=bash
# A thread's counter on one CPU stands still while it runs on another. That is not multiplexing.
# guests: arm64-6.1 arm64-6.12

unspool record -q -e cycles -c 10000000 --call-graph none -o p.unspool --stats stats -- \
	sh -c 'taskset 1 truth work 0.3; taskset 2 truth work 0.3'
expect 'warnings' "$(jq '.warnings | length' stats) == 0"
expect 'time running' "$(jq '.events[0] | .running_ns / .enabled_ns' stats) > 0.98"

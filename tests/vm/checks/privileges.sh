# shellcheck shell=bash
# Root records kernel frames, tracepoints and the whole machine, and a user their own program.
# guests: amd64-5.10 amd64-6.1 arm64-6.1 arm64-6.12

chain="${START}main;outer;middle;inner;spin$"

unspool record -q -e cpu-clock -e syscalls:sys_enter_clock_nanosleep --off-cpu -o root.unspool --stats stats -- \
	sh -c 'truth work 0.05; truth sleep 0.2'
jq -c '{ events, lost, warnings }' stats
jq -e '.warnings | all(.kind != "cpu_left_out")' stats
unspool convert -q root.unspool --event cpu-clock -o root.folded
expect_chain root.folded ';spin$' "$chain"
unspool convert -q root.unspool --event syscalls:sys_enter_clock_nanosleep -o naps.folded
expect_chain naps.folded . "${START}main;nap;"
unspool convert -q root.unspool --event off-cpu -o asleep.folded
expect_chain asleep.folded ';do_nanosleep' "${START}main;nap;.*;do_nanosleep[^;]*;schedule"

unspool record -q -a -e cpu-clock -o machine.folded -- truth work 0.05
expect_chain machine.folded ';spin$' "$chain"

sysctl -qw kernel.perf_event_paranoid=2
as_user unspool record -q -o user.folded -- truth work 0.05
expect_chain user.folded ';spin$' "$chain"

# shellcheck shell=bash
# Debian's kernels start at a level that allows only root. The message says so, and its command mends it.
# guests: amd64-5.10 arm64-6.1

expect 'the level' "$(sysctl -n kernel.perf_event_paranoid) == 3"
with_perfmon=(--inh-caps +perfmon --ambient-caps +perfmon)
as_user "${with_perfmon[@]}" unspool doctor >said && fail 'CAP_PERFMON was enough.'
expect_contains said '^NO  paranoid level'
expect_contains said '^NO  PMU +unknown'
as_user "${with_perfmon[@]}" unspool record -o p.folded -- true 2>log && fail 'CAP_PERFMON was enough.'
expect_contains log 'CAP_PERFMON is not enough'
sysctl -w "$(sed 's/.*sudo sysctl //' log)"
as_user unspool record -q -o p.folded -- true

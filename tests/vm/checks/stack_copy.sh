# shellcheck shell=bash
# BPF copies whole stacks from Linux 5.17 on. An older kernel has perf's dump, and is told why.
# guests: amd64-5.10 amd64-6.1 amd64-6.12 arm64-6.1 arm64-6.12
# build: twins tests/fixtures/bpf/twins.c -O2 -pthread

unspool record -q -e cpu-clock:u -e syscalls:sys_enter_getpgid --stats stats -o p.unspool -- \
	sh -c 'twins 300 2; twins 300 2 thread; twins 300 2 signal; truth work 0.05'
unspool convert -q p.unspool --event syscalls:sys_enter_getpgid -o calls.folded

if [[ $(uname -r) == 5.10.* ]]; then
	[[ $(jq -r .stack_copy stats) == dump ]] || fail 'it did not fall back'
	expect_chain calls.folded . 'incomplete:dump_exhausted'
	unspool record --stack-copy bpf -o p.folded -- true 2>said && fail 'BPF was not refused'
	expect_contains said 'Linux 5.17'
else
	[[ $(jq -r .stack_copy stats) == bpf ]] || fail "$(unspool record -v --stack-copy bpf -o p.folded -- true 2>&1 | tail -n 40)"
	expect_chain calls.folded . '^twins;[^[]*;take_turns;(left|right);descend;'
	expect_chain calls.folded ';handler;' "${START}main;interrupt;"
	unspool convert -q p.unspool --event cpu-clock:u -o time.folded
	expect_chain time.folded ';spin$' "${START}main;outer;middle;inner;spin$"
fi

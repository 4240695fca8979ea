# shellcheck shell=bash
# Every kind of probe, on the oldest kernel and on arm64. The host's own kernel may have no kprobes.
# guests: amd64-5.10 arm64-6.1
# build: shop tests/fixtures/probes/shop.c

unspool record -q -e uprobe:libc:malloc -e uretprobe:shop:price -e usdt:shop:shop:sold \
	-e kprobe:kernel_wait4 -o shop.txt -f script -- shop fork

# usage: sum EVENT FIELD
sum() {
	grep -F " $1" shop.txt | grep -o " $2=[-0-9]*" | awk -F = '{ sum += $2 } END { print sum + 0 }'
}
expect 'Bytes allocated' "$(sum uprobe:libc:malloc arg0) == 2 * (30 * 1000 + 5 * 70000)"
expect 'Results' "$(sum uretprobe:shop:price retval) == 2 * -55"
expect 'Marker arguments' "$(sum usdt:shop:shop:sold arg0) == 2 * 54 && $(sum usdt:shop:shop:sold arg1) == 2 * 55007"
expect 'One wait, for a child' "$(grep -c ' kprobe:kernel_wait4' shop.txt) == 1 && $(sum kprobe:kernel_wait4 arg0) > 1"
expect 'Each stack is whole' "$(grep -c ' _start' shop.txt) == $(grep -c '^shop' shop.txt)"
expect 'No probe is left' "$(wc -l </sys/kernel/tracing/dynamic_events) == 0"

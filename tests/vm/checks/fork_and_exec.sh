# shellcheck shell=bash
# Stacks are whole while processes fork, exec and exit. Where exec has taken the stack away, there is none.
# guests: amd64-5.10 arm64-6.1

# Few of the clock's samples fall where exec frees the old memory, and often none, so a probe is put there too.
# shellcheck disable=SC2016
unspool record -q -e cpu-clock/period=2000000/ -e kprobe:exit_mmap -o both.folded --stats stats -- \
	bash -c 'for i in {1..8}; do truth work 0; done'
sed 's/^[^;]*;//' both.folded >either.folded
expect_chain either.folded ';begin_new_exec;.*exit_mmap' '^[^;]+;(entry_SYSCALL|el0t_64_sync)'
sed -n 's/^cpu-clock[^;]*;//p' both.folded >all.folded

# While the kernel maps or copies the page at the stack pointer, nothing can read it; nor once an exit has freed it.
grep -v ';handle_mm_fault\|;do_mem_abort\|exc_page_fault\|;do_exit' all.folded >outside_faults.folded

# perf's dump is also empty from when a function has made room in a new page until it first writes there.
if [[ $(jq -r .stack_copy stats) == dump ]]; then
	expect_chain outside_faults.folded . '^[^;]+;([^[]|.incomplete:dump_exhausted)'
	expect_chain outside_faults.folded . '^[^;]+;[^[]' 97
else
	expect_chain outside_faults.folded . '^[^;]+;[^[]'
fi

# shellcheck shell=bash
# perf can name the kernel frames of a perf.data that we write, whichever symbol starts the kernel's text.
# guests: arm64-6.1

unspool record -q -e sched:sched_switch -o naps.data -- truth sleep 0.1
perf script -i naps.data --no-inline --show-mmap-events -F ip,sym,dso >naps.txt
expect_contains naps.txt 'PERF_RECORD_MMAP .*\[kernel.kallsyms\]_s?text'
expect_contains naps.txt 'el0t_64_sync \(\[kernel.kallsyms\]\)'

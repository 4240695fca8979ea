// A small profile with something of everything, whose figures are easy to work out, for testing views.
//
// From 0 ms, process 10 "shop": 40 samples in main;serve;parse (inlined), 20 in main;serve;read;sys_read.
// From 60 ms, its thread 11 "packer": 25 in work;pack;pack;copy, 5 in copy with the dump exhausted.
// From 90 ms, process 20 "node": 10 in run;hot (JIT).
// Then a restart of the tables, three page-faults samples with periods 100 and 100 in pack and 600 in parse,
// and two off-cpu samples: 30 ms in serve;read, 10 of them runnable, woken by packer; and 10 ms in work;pack.
#pragma once

void save_shop_profile(const char *name);

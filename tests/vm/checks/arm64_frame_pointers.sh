# shellcheck shell=bash
# A leaf has no frame record on arm64. Its caller is found all the same, in our recordings and in perf's.
# guests: arm64-6.1
# build: framed tests/fixtures/truth.c -fno-omit-frame-pointer -mbranch-protection=pac-ret+leaf

workload='framed work 0.03; framed deep 0.2 5; framed signal 0.2'
unspool record -q -e cpu-clock:u --call-graph fp -o ours.folded -o ours.data -- bash -c "$workload"
perf record -q -N -e cpu-clock:u --call-graph fp -o perf.data -- bash -c "$workload"
unspool convert -q perf.data -o perfs.folded

for file in ours.folded perfs.folded; do
	expect_chain $file ';spin$' ';(main;outer;middle;inner|main(;descend){5}|__kernel_rt_sigreturn;handler);spin$'
	for caller in inner descend handler; do
		expect_contains $file ";$caller;spin "
	done
done

# perf must not add the caller a second time.
perf script -i ours.data --no-inline -F ip,sym | awk '{ printf "%s%s", $2, NF ? ";" : " 1\n" }' >read.folded
expect_chain read.folded '^spin;inner;' '^spin;inner;outer;main;'

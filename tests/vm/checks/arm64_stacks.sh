# shellcheck shell=bash
# Both unwinders give the known chains on arm64, through signed return addresses, signals, lazy binding and SVE.
# guests: arm64-6.1
# build: signed tests/fixtures/truth.c -mbranch-protection=pac-ret+leaf+bti
# build: unbound tests/fixtures/truth.c -Wl,-z,lazy
# build: sve tests/fixtures/sve.c -march=armv8.2-a+sve

expect_contains /proc/cpuinfo ' sve .* paca '

expect_sve_chains() {
	expect_chain "$1" '^sve;.*;spin$' "${START}main;outer;(with_vector_locals;use|with_vector_arguments);spin$"
	expect_chain "$1" ';with_vector_locals;' "${START}main;outer;with_vector_locals;"
	expect_chain "$1" ';with_vector_arguments;' "${START}main;outer;with_vector_arguments;"
	expect_chain "$1" ';vector_leaf$' "${START}main;outer;vector_leaf$"
}

# A clock's samples do not hold the vector length, so it is worked out, whatever it is.
unspool-capture -e cpu-clock:u -o raw -- bash -c '
	truth work 0.03; signed work 0.03; signed signal 0.3; truth clock 0.2; sve
	LD_BIND_NOT=1 unbound clock 0.3
	echo 16 >/proc/sys/abi/sve_default_vector_length; sve
	echo 256 >/proc/sys/abi/sve_default_vector_length; sve
	echo 64 >/proc/sys/abi/sve_default_vector_length'
for unwinder in fast libunwind; do
	unspool convert -q raw --unwinder $unwinder -o $unwinder.folded
	expect_chain $unwinder.folded '^truth;.*;spin$' "${START}main;outer;middle;inner;spin$"
	expect_chain $unwinder.folded '^signed;.*;inner;spin$' "${START}main;outer;middle;inner;spin$"
	expect_chain $unwinder.folded ';handler;spin$' \
		"${START}main;raise_it;([^;]+;){2,4}__kernel_rt_sigreturn;handler;spin$"
	expect_chain $unwinder.folded '^truth;.*;ask_time;.*(vdso|__kernel)' \
		"${START}main;ask_time;now;[^;]+;__kernel_clock_gettime$"
	# Each of its calls goes through the dynamic linker's resolver. One in a thousand comes from main itself.
	expect_chain $unwinder.folded '^unbound;.*;(ask_time|now);' "${START}main;(ask_time;)?now;"
	expect_contains $unwinder.folded '^unbound;.*;now;(ld-linux|_dl_runtime_resolve)'
	expect_sve_chains $unwinder.folded
done
diff fast.folded libunwind.folded

# Those of a hardware event do, so nothing is guessed.
unspool record -q -e cycles:u -c 1000000 -o cycles.folded --stats stats -- sve
expect_sve_chains cycles.folded
expect 'Few stacks are guessed' "$(jq .guessed_stacks stats) < $(jq .samples stats) / 10"

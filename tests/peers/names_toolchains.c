// Names from the output of other linkers, architectures and tools.
#include "tests/support/naming.h"

static void expect_stubs_with(const char *compiler, const char *objdump)
{
	const char *names = name_stubs(compiler, objdump);
	cr_expect_str_eq(names, ALL_STUBS, "%s gave %s", compiler, names);
}

Test(names_toolchains, plt_stubs_of_lld_and_mold)
{
	require_command("ld.lld");
	require_command("mold");
	expect_stubs_with("cc -fuse-ld=lld", "objdump");
	expect_stubs_with("cc -fuse-ld=lld -fcf-protection", "objdump");
	expect_stubs_with("cc -fuse-ld=lld -Wl,-z,retpolineplt", "objdump");
	expect_stubs_with("cc -fuse-ld=lld -Wl,-z,retpolineplt,-z,now", "objdump");
	expect_stubs_with("cc -fuse-ld=mold", "objdump");
}

Test(names_toolchains, plt_stubs_of_i386)
{
	require_command("ld.lld");
	require_command("mold");
	expect_stubs_with("cc -m32", "objdump");
	expect_stubs_with("cc -m32 -fcf-protection -Wl,-z,ibtplt", "objdump");
	expect_stubs_with("cc -m32 -fuse-ld=gold", "objdump");
	expect_stubs_with("cc -m32 -fuse-ld=lld", "objdump");
	expect_stubs_with("cc -m32 -fuse-ld=mold", "objdump");
}

Test(names_toolchains, plt_stubs_of_arm64)
{
	require_command("aarch64-linux-gnu-gcc");
	require_command("ld.lld");
	const char *objdump = "aarch64-linux-gnu-objdump";
	expect_stubs_with("aarch64-linux-gnu-gcc", objdump);
	expect_stubs_with("aarch64-linux-gnu-gcc -mbranch-protection=standard -Wl,-z,pac-plt", objdump);
	expect_stubs_with("clang --target=aarch64-linux-gnu -fuse-ld=lld -mbranch-protection=standard",
			  objdump);
}

Test(names_toolchains, plt_stubs_need_no_section_headers)
{
	require_command("llvm-objcopy");
	name_stubs("cc", "objdump");
	run_ok("llvm-objcopy --strip-sections stubs bare");
	uint64_t stub = strtoull(run_ok("objdump -d stubs | grep '<first@plt>:'"), NULL, 16);
	cr_expect_str_eq(describe_address((struct naming){ "bare" }, stub + 6), "first@plt");
}

Test(names_toolchains, inline_chains_from_every_linker_and_architecture)
{
	static const char *const compilers[] = {
		"cc -fuse-ld=gold", "cc -fuse-ld=lld",
		"cc -fuse-ld=mold", "clang -fuse-ld=lld -flto=thin",
		"cc -m32 -gz",      "aarch64-linux-gnu-gcc",
	};
	require_command("aarch64-linux-gnu-gcc");
	require_command("ld.lld");
	require_command("mold");
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		uint64_t mark = build_chain(text_of(
			"%s -g -DWITH_DEAD_CODE -ffunction-sections -Wl,--gc-sections", compilers[i]));
		const char *chain = describe_address((struct naming){ "chain" }, mark);
		cr_expect_str_eq(chain, CHAIN, "%s gave %s", compilers[i], chain);
	}
}

Test(names_toolchains, what_dwz_moved_out_is_found_verified_and_missed)
{
	require_command("dwz");
	uint64_t mark = build_chain("cc -g");
	run_ok("cp chain twin && mkdir dir && dwz -m shared -M dir/../shared chain twin && "
	       "objcopy --compress-debug-sections shared && ! grep -q middle chain");
	cr_expect_str_eq(describe_address((struct naming){ "chain" }, mark), CHAIN);
	run_ok("mv shared dir");
	cr_expect_str_eq(describe_address((struct naming){ "chain", .debug_dir = "dir" }, mark), CHAIN);
	cr_expect_str_eq(
		describe_address((struct naming){ "chain" }, mark),
		"outer ! no debug file dir/../shared: install it, or pass its folder with --debug-dir");
	run_ok("cp twin shared");
	expect_contains(describe_address((struct naming){ "chain" }, mark), "shared is from another build");
}

Test(names_toolchains, entries_that_dwz_shares_keep_their_names)
{
	require_command("dwz");
	run_ok("g++ -O2 -g -fno-ipa-sra -fno-ipa-cp -include string \"$SOURCE/tests/fixtures/names/lambda.cpp\" -o lambda");
	uint64_t mark = address_of("lambda", "mark");
	const char *before = describe_address((struct naming){ "lambda" }, mark);
	expect_contains(before, ";shapes::box<int>::fill lambda.cpp:100");
	run_ok("cp lambda twin && dwz -m shared lambda twin && readelf -S shared | grep debug_info");
	cr_expect_str_eq(describe_address((struct naming){ "lambda" }, mark), before);
}

Test(names_toolchains, both_rust_manglings_are_readable)
{
	require_command("rustc");
	static const char *const cases[][2] = {
		{ "-C symbol-mangling-version=legacy -Z unstable-options", "library_user::Tally::add" },
		{ "-C symbol-mangling-version=v0", "<library_user::Tally>::add" }
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		run_ok("RUSTC_BOOTSTRAP=1 rustc %s \"$SOURCE/tests/fixtures/names/library_user.rs\" -o program",
		       cases[i][0]);
		uint64_t address = strtoull(run_ok("nm program | grep ' [tT] .*5Tally3add'"), NULL, 16);
		cr_expect_str_eq(describe_address((struct naming){ "program" }, address), cases[i][1]);
	}
}

// A plain web server stands in, since debuginfod 0.188 cannot be kept to the loopback address, or made to
// lie.
Test(names_toolchains, debuginfod_supplies_what_it_has)
{
	require_command("python3");
	setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), true);
	setenv("no_proxy", "127.0.0.1", true);
	build_chain("cc -g -DSALT=1");
	run_ok("strip chain -o unknown");
	build_chain("cc -g -DSALT=2");
	run_ok("strip chain -o wronged");
	uint64_t mark = build_chain("cc -g");
	split_chain();
	const char *ids[] = { build_id_path("chain"), build_id_path("wronged") };
	for (size_t i = 0; i < COUNT_OF(ids); i++)
		run_ok("install -D chain.debug served/buildid/%.2s%s/debuginfo", ids[i], ids[i] + 3);
	int port = (int)run_number(
		"rm chain.debug; timeout 60 python3 -u -m http.server -b 127.0.0.1 -d served 0 > log 2>&1 & echo $! > pid; "
		"until grep -soP 'port \\K[0-9]+' log; do sleep 0.05; done");
	setenv("DEBUGINFOD_URLS", text_of("http://127.0.0.1:%d", port), true);

	expect_contains(describe_address((struct naming){ "unknown" }, mark),
			", nor on debuginfod: install it");
	expect_contains(describe_address((struct naming){ "wronged" }, mark),
			"! debug file from debuginfod is from another build");
	cr_expect_str_eq(describe_address((struct naming){ "chain" }, mark), CHAIN);
	run_ok("kill $(cat pid)");
	cr_expect_str_eq(describe_address((struct naming){ "chain", .is_live = true }, mark), CHAIN,
			 "from the cache");
}

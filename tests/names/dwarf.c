// Inline chains, files and lines from each form of DWARF.
#include "tests/support/naming.h"

static const char *chain_at(uint64_t address)
{
	return describe_address((struct naming){ "chain" }, address);
}

// `evidence` is what readelf must show of the sections, so that the build has the property in question.
static void expect_chain_with(const char *compiler, const char *evidence)
{
	const char *chain = chain_at(build_chain(compiler));
	expect_contains(run_ok("readelf -SWt chain"), evidence);
	cr_expect_str_eq(chain, CHAIN, "%s gave %s", compiler, chain);
}

Test(dwarf, versions_2_to_5_and_the_64_bit_format)
{
	expect_chain_with("gcc -gdwarf-2", ".debug_ranges");
	expect_chain_with("gcc -gdwarf-4", ".debug_ranges");
	expect_chain_with("gcc -gdwarf-5 -no-pie", ".debug_rnglists");
	expect_chain_with("gcc -g -gdwarf64 -gno-as-loc-support", ".debug_info");
	expect_chain_with("gcc -g1", ".debug_info");
}

Test(dwarf, clang_without_debug_aranges)
{
	expect_chain_with("clang -gdwarf-4", ".debug_info");
	expect_chain_with("clang -gdwarf-5 -ffunction-sections", ".debug_str_offsets");
	expect_lacks(run_ok("readelf -S chain"), ".debug_aranges");
	run_ok("echo 'int other(void) { return 1; }' | gcc -g -c -xc - -o other.o");
	expect_chain_with("clang -g other.o", ".debug_aranges");
}

Test(dwarf, link_time_optimization)
{
	expect_chain_with("gcc -g -flto", ".debug_info");
	expect_contains(run_ok("readelf -wi chain"), "<artificial>");
}

Test(dwarf, compressed_sections)
{
	expect_chain_with("gcc -g -Wl,--compress-debug-sections=zlib", "ZLIB");
	expect_chain_with("gcc -g -Wl,--compress-debug-sections=zlib-gnu", ".zdebug_info");
	expect_chain_with("gcc -g -Wl,--compress-debug-sections=zstd", "ZSTD");
}

Test(dwarf, code_that_the_linker_dropped_claims_no_address)
{
	expect_chain_with("gcc -g -DWITH_DEAD_CODE -ffunction-sections -Wl,--gc-sections", ".debug_info");
	expect_lacks(run_ok("nm chain"), "dead");
	cr_expect_str_eq(chain_at(address_of("chain", "_start")), "_start");
}

Test(dwarf, split_units_are_followed_and_a_missing_or_stale_one_is_named)
{
	static const char *const compilers[] = { "gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4",
						 "clang -gdwarf-5" };
	uint64_t mark = 0;
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		run_ok("rm -f chain.dwo; %s -O2 -gsplit-dwarf -c \"$SOURCE/tests/fixtures/names/chain.c\" && "
		       "cc chain.o -o chain && test -s chain.dwo",
		       compilers[i]);
		mark = address_of("chain", "mark");
		cr_expect_str_eq(chain_at(mark), CHAIN, "%s gave %s", compilers[i], chain_at(mark));
	}
	run_ok("gcc -g -gsplit-dwarf -c \"$SOURCE/tests/fixtures/names/chain.c\"");
	expect_contains(chain_at(mark),
			text_of("outer chain.c:100 ! split debug file %s is from another build",
				scratch_path("chain.dwo")));
	run_ok("rm chain.dwo && mkfifo chain.dwo");
	expect_contains(chain_at(mark),
			text_of("outer chain.c:100 ! no split debug file %s", scratch_path("chain.dwo")));
}

Test(dwarf, functions_nested_in_others_and_mangled_inline_names)
{
	run_ok("g++ -O2 -g -fno-ipa-sra -fno-ipa-cp \"$SOURCE/tests/fixtures/names/lambda.cpp\" -o chain");
	uint64_t mark = address_of("chain", "mark");
	cr_expect_str_eq(
		chain_at(mark),
		"main::{lambda()#1}::operator() lambda.cpp:200;shapes::box<int>::fill lambda.cpp:100");
	SCOPED(named_module_close) struct named_module module;
	named_module_open(&module, (struct naming){ "chain" });
	struct resolved resolved = named_module_lookup(&module, mark);
	cr_expect_str_eq(resolved.lines[0].linkage_name, "_ZN6shapes3boxIiE4fillEi");
}

Test(dwarf, a_relative_source_path_starts_from_the_build_directory)
{
	for (int version = 4; version <= 5; version++) {
		run_ok("mkdir -p src && cp \"$SOURCE/tests/fixtures/names/chain.c\" src && cc -O2 -gdwarf-%d src/chain.c -o chain",
		       version);
		SCOPED(named_module_close) struct named_module module;
		named_module_open(&module, (struct naming){ "chain" });
		cr_expect_str_eq(named_module_lookup(&module, address_of("chain", "mark")).lines[0].file,
				 scratch_path("src/chain.c"));
	}
}

Test(dwarf, options_and_missing_parts_take_away_only_what_they_should)
{
	uint64_t mark = build_chain("cc -g");
	cr_expect_str_eq(describe_address((struct naming){ "chain", .no_inline = true }, mark),
			 "outer chain.c:300");
	cr_expect_str_eq(describe_address((struct naming){ "chain", .symbols_only = true }, mark), "outer");
	run_ok("strip --keep-section='.debug_*' chain -o no-symbols && strip -g chain");
	cr_expect_str_eq(describe_address((struct naming){ "no-symbols" }, mark), CHAIN);
	cr_expect_str_eq(chain_at(mark), "outer");
}

// Names from symbol tables alone.
#include <inttypes.h>

#include "tests/support/naming.h"

#define NO_DEBUG_FILE " ! no build id or debuglink to find a debug file by: use an unstripped build"
#define NO_SYMBOL " ! no symbol covers some of its code: build it with -g, and do not strip it"

// Builds ./full, and ./stripped with only the dynamic symbols.
static void build_symbols(const char *options)
{
	run_ok("echo 'V1 {}; V2 { global: *; };' > versions && "
	       "cc -shared -nostdlib -Wl,--build-id=none,--eh-frame-hdr,--version-script=versions %s "
	       "\"$SOURCE/tests/fixtures/names/symbols.s\" -o full && strip full -o stripped",
	       options);
}

static const char *name_in(const char *file, const char *symbol, uint64_t offset)
{
	return describe_address((struct naming){ file }, address_of("full", symbol) + offset);
}

static const char *by_address(const char *file, const char *symbol, uint64_t offset, const char *problem)
{
	return text_of("%s+0x%" PRIx64 "%s", file, address_of("full", symbol) + offset, problem);
}

Test(symbols, the_alias_that_programmers_write_wins_without_its_version)
{
	build_symbols("");
	cr_expect_str_eq(name_in("full", "take", 3), "take");
	cr_expect_str_eq(name_in("stripped", "take", 3), "take");
	cr_expect_str_eq(name_in("full", "take", 16), "give");
	cr_expect_str_eq(name_in("stripped", "take", 16), "give");
	cr_expect_str_eq(name_in("full", "work.constprop.0", 0), "work.constprop.0");
}

Test(symbols, a_stripped_function_is_one_frame_and_never_takes_its_neighbours_name)
{
	build_symbols("");
	cr_expect_str_eq(name_in("full", "unexported", 31), "unexported");
	cr_expect_str_eq(name_in("stripped", "exported", 15), "exported");
	const char *start = by_address("stripped", "unexported", 0, NO_DEBUG_FILE);
	cr_expect_str_eq(name_in("stripped", "unexported", 0), start);
	cr_expect_str_eq(name_in("stripped", "unexported", 31), start);
	cr_expect_str_eq(name_in("full", "unexported", 35), by_address("full", "unexported", 35, NO_SYMBOL));
}

Test(symbols, one_without_a_size_ends_at_the_next_sign_of_another_function)
{
	build_symbols("");
	cr_expect_str_eq(name_in("full", "loop_label", 1), "exported");
	cr_expect_str_eq(name_in("full", "sizeless_with_cfi", 15), "sizeless_with_cfi");
	cr_expect_str_eq(name_in("full", "sizeless_with_cfi", 16),
			 by_address("full", "sizeless_with_cfi", 16, NO_SYMBOL));
	cr_expect_str_eq(name_in("full", "sizeless", 15), "sizeless");
	cr_expect_str_eq(name_in("full", "sizeless", 20), by_address("full", "sizeless", 16, NO_SYMBOL));
}

Test(symbols, one_inside_another_covers_only_its_own_bytes)
{
	build_symbols("");
	cr_expect_str_eq(name_in("full", "enclosing", 15), "enclosing");
	cr_expect_str_eq(name_in("full", "enclosing", 16), "enclosed");
	cr_expect_str_eq(name_in("full", "enclosing", 32), "enclosing");
}

Test(symbols, the_answer_holds_the_elf_address_and_the_offset_in_the_function)
{
	build_symbols("-Wl,-Ttext-segment=0x700000");
	uint64_t start = address_of("full", "unexported");
	cr_assert_geq(start, 0x700000);
	SCOPED(named_module_close) struct named_module module;
	named_module_open(&module, (struct naming){ "stripped" });
	struct resolved resolved = resolver_lookup(module.resolver, start - 0x700000 + 9);
	cr_expect_eq(resolved.address, start + 9);
	cr_expect_eq(resolved.symbol_offset, 9);
	cr_expect_null(resolved.lines[0].linkage_name);
}

Test(symbols, need_no_section_headers_with_either_kind_of_hash_table)
{
	static const char *const styles[] = { "-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv" };
	static const char *const exports[] = { "take", "exported", "sizeless", "enclosing", "enclosed" };
	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		build_symbols(styles[i]);
		run_ok("head -c 8 /dev/zero | dd of=stripped bs=1 seek=40 conv=notrunc && " // e_shoff
		       "head -c 4 /dev/zero | dd of=stripped bs=1 seek=60 conv=notrunc");   // e_shnum,
											    // e_shstrndx
		expect_contains(run_ok("readelf -S stripped"), "no sections");
		for (size_t j = 0; j < COUNT_OF(exports); j++)
			cr_expect_str_eq(name_in("stripped", exports[j], 1), exports[j]);
		cr_expect_str_eq(name_in("stripped", "unexported", 9),
				 by_address("stripped", "unexported", 0, NO_DEBUG_FILE));
	}
}

Test(symbols, mini_debug_info_is_merged_with_the_dynamic_ones)
{
	build_symbols("");
	run_ok("objcopy --only-keep-debug full mini && objcopy -S --keep-symbol=unexported mini && xz mini && "
	       "objcopy --add-section .gnu_debugdata=mini.xz stripped fedora && "
	       "head -c 100 mini.xz > cut.xz && objcopy --add-section .gnu_debugdata=cut.xz stripped cut");
	cr_expect_str_eq(name_in("fedora", "unexported", 1), "unexported");
	cr_expect_str_eq(name_in("fedora", "exported", 1), "exported");
	expect_contains(name_in("cut", "exported", 1), "exported ! .gnu_debugdata is damaged");
}

#ifdef __x86_64__
Test(symbols, a_vdso_function_that_is_one_jump_names_its_body)
{
	build_symbols("");
	uint64_t entry = address_of("full", "clock_gettime");
	struct naming vdso = { "stripped", .is_vdso = true };
	cr_expect_str_eq(describe_address(vdso, entry), "__vdso_clock_gettime");
	cr_expect_str_eq(describe_address(vdso, entry + 31), "__vdso_clock_gettime");
	cr_expect_str_eq(name_in("stripped", "clock_gettime", 31),
			 by_address("stripped", "clock_gettime", 16, NO_DEBUG_FILE));
}

Test(symbols, every_byte_of_every_plt_stub_has_its_functions_name)
{
	static const char *const linkers[] = { "cc", "cc -Wl,-z,now", "cc -fcf-protection -Wl,-z,ibtplt",
					       "cc -fuse-ld=gold" };
	for (size_t i = 0; i < COUNT_OF(linkers); i++)
		cr_expect_str_eq(name_stubs(linkers[i], "objdump"), ALL_STUBS, "with %s", linkers[i]);
}

Test(symbols, a_static_programs_stubs_are_named_through_their_resolvers)
{
	run_ok("echo 'void first(void) {} void second(void) {}' > rest.c && "
	       "cc -O1 -static -nostdlib -e main \"$SOURCE/tests/fixtures/names/stubs.c\" rest.c -o full");
	uint64_t stub = strtoull(run_ok("objdump -h full | awk '$2 ~ /^.i?plt$/ { print $4 }'"), NULL, 16);
	cr_expect_str_eq(describe_address((struct naming){ "full" }, stub), "chosen@plt");
	run_ok("strip full -o stripped");
	cr_expect_str_eq(describe_address((struct naming){ "stripped" }, stub),
			 by_address("stripped", "choose", 0, "@plt"));
}
#endif

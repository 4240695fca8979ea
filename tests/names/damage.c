// Damaged files still give answers, with the cause.
#include <gelf.h>

#include "common/base/table.h"
#include "common/base/units.h"
#include "tests/support/naming.h"

#define DAMAGED " ! the debug info is damaged: rebuild or reinstall it"

// Describes an address in a copy of ./chain with eight bytes of a section replaced.
static const char *after_damage(const char *section, size_t offset, uint64_t value, uint64_t address)
{
	SCOPED(named_module_close) struct named_module module;
	named_module_open(&module, (struct naming){ "chain" });
	GElf_Shdr header;
	cr_assert_not_null(gelf_getshdr(elf_file_section(&module.file, section), &header));
	SCOPED_FREE uint8_t *copy = xmemdup(module.file.bytes, module.file.size);
	memcpy(copy + header.sh_offset + MIN(offset, header.sh_size - sizeof(value)), &value, sizeof(value));
	scratch_write("damaged", copy, module.file.size);
	return describe_address((struct naming){ "damaged" }, address);
}

Test(damage, to_dwarf_leaves_the_symbols_and_whatever_else_can_be_read)
{
	uint64_t mark = build_chain("gcc -g");
	cr_expect_str_eq(after_damage(".debug_info", 0, UINT64_MAX, mark), "outer" DAMAGED);
	cr_expect_str_eq(after_damage(".debug_abbrev", 0, 0, mark), "outer" DAMAGED);
	cr_expect_str_eq(after_damage(".debug_str", SIZE_MAX, UINT64_MAX, mark), "outer" DAMAGED);
	cr_expect_str_eq(after_damage(".debug_line", 0, UINT64_MAX, mark), "outer;middle;leaf" DAMAGED);
	cr_expect_str_eq(after_damage(".debug_aranges", 0, UINT64_MAX, mark), CHAIN);
}

Test(damage, to_a_compressed_section_is_named_and_its_size_is_not_believed)
{
	uint64_t mark = build_chain("gcc -g -gz");
	const char *damaged = "outer ! .debug_info is damaged: rebuild or reinstall it";
	cr_expect_str_eq(after_damage(".debug_info", 40, 0, mark), damaged);
	cr_expect_str_eq(after_damage(".debug_info", offsetof(Elf64_Chdr, ch_size), MIB, mark), damaged);
	expect_contains(after_damage(".debug_info", offsetof(Elf64_Chdr, ch_size), UINT64_MAX, mark),
			"outer ! the debug info unpacks to more than 1");
	cr_expect_str_eq(after_damage(".debug_info", offsetof(Elf64_Chdr, ch_type), 9, mark),
			 "outer ! .debug_info is compressed by an unknown method: use zlib or zstd");
}

Test(damage, a_file_that_is_not_elf_or_is_cut_short_gives_offsets)
{
	build_chain("gcc -g");
	run_ok("echo text > text && head -c 2000 chain > cut");
	cr_expect_str_eq(
		describe_address((struct naming){ "text" }, 0x1234),
		"text+0x1234 ! not a readable little-endian ELF file: pass a good copy with --symfs");
	cr_expect_str_eq(
		describe_address((struct naming){ "cut" }, 0x1234),
		"cut+0x1234 ! the file is cut short or is not the one that ran: pass that one with --symfs");
}

Test(damage, anywhere_still_gives_every_address_a_name)
{
	uint64_t mark = build_chain("gcc -g -Wl,-z,noseparate-code,-z,norelro");
	size_t size, changed = 0;
	const char *whole = scratch_read("chain", &size);
	for (uint64_t round = 0, seed = 1; round < 300; round++) {
		SCOPED_FREE uint8_t *copy = xmemdup(whole, size);
		for (int i = 0; i < 12; i++, seed++)
			copy[hash_u64(seed) % size] = (uint8_t)(hash_u64(seed) >> 40);
		scratch_write("damaged", copy, size);
		changed += strcmp(describe_address((struct naming){ "damaged" }, mark), CHAIN) != 0;
		SCOPED(named_module_close) struct named_module module;
		named_module_open(&module, (struct naming){ "damaged" });
		for (uint64_t offset = 0; offset < mark + 64; offset += 16) {
			struct resolved resolved = resolver_lookup(module.resolver, offset);
			if (!resolved.line_count || !resolved.lines[resolved.line_count - 1].name[0])
				cr_assert_fail("round %d left offset %d without a name", (int)round,
					       (int)offset);
		}
	}
	cr_expect_gt(changed, 30, "the damage must reach what the resolver reads");
}

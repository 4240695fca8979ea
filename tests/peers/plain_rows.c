// The short cut through .eh_frame against libdw, at the addresses of real libraries.
#include <fcntl.h>
#include <gelf.h>

#include "tests/support/shell.h"
#include "unwind/worker/image.h"
#include "unwind/worker/plain_row.h"
#include "unwind/worker/row.h"

static void expect_rules_of_libdw(const char *compiler, const char *path)
{
	enum { STRIDE = 7 };
	run_ok("cp $(%s -print-file-name=%s) .", compiler, path);
	SCOPED_FD int fd = open(scratch_path(path), O_RDONLY);
	struct unwind_module *image = image_create(&(struct module){ 0 }, fd);
	cr_assert(image->arch, "%s", path);
	image_load(image);
	GElf_Shdr text;
	cr_assert(gelf_getshdr(elf_file_section(&image->file, ".text"), &text));
	size_t rows = 0, plain_rows = 0;
	for (uint64_t address = text.sh_addr; address < text.sh_addr + text.sh_size; address += STRIDE) {
		SCOPED_FREE Dwarf_Frame *row = image_eh_frame_row(image, address);
		rows += row != NULL;
		struct rule plain;
		if (!plain_row_to_rule(&image->functions, image->arch, address, &plain))
			continue;
		plain_rows++;
		const struct rule expected =
			row ? row_to_rule(row, image->arch) : (struct rule){ RULE_NO_CFI };
		if (memcmp(&plain, &expected, sizeof(plain)) != 0)
			cr_assert_fail(
				"%s at %#lx: kind %d, offsets %d %d %d; libdw has kind %d, offsets %d %d %d",
				path, address, plain.kind, plain.cfa_offset, plain.return_offset,
				plain.fp_offset, expected.kind, expected.cfa_offset, expected.return_offset,
				expected.fp_offset);
	}
	cr_expect_gt(plain_rows, rows * 9 / 10, "%s: %zu of %zu rows are plain", path, plain_rows, rows);
	image_destroy(image);
}

Test(plain_rows, agree_with_libdw_on_this_architecture)
{
	expect_rules_of_libdw("gcc", "libc.so.6");
	expect_rules_of_libdw("g++", "libstdc++.so.6");
}

Test(plain_rows, agree_with_libdw_on_arm64)
{
	require_command("aarch64-linux-gnu-gcc");
	expect_rules_of_libdw("aarch64-linux-gnu-gcc", "libc.so.6");
	expect_rules_of_libdw("aarch64-linux-gnu-gcc", "ld-linux-aarch64.so.1");
}

#ifdef __x86_64__
Test(plain_rows, agree_with_libdw_on_i386)
{
	expect_rules_of_libdw("gcc -m32", "libc.so.6");
}
#endif

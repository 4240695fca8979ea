// What capture makes of a code object's bytes, and of a file that claims to be Python. Neither is trusted.
#include <fcntl.h>

#include "capture/bpf/python/python.h"
#include "tests/support/shell.h"

static const char *decoded_name(const void *characters, size_t size, uint32_t width)
{
	struct decoded_code code = { 0 };
	python_decode(&(struct raw_code){ .name = { { (uint8_t *)characters, size }, width } }, &code);
	const char *name = text_of("%s", buffer_text(&code.name));
	buffer_deinit(&code.name);
	buffer_deinit(&code.file);
	return name;
}

Test(python_code, text_that_no_str_would_hold_stays_harmless)
{
	expect_text(decoded_name("a\0b", 3, 1), "a\uFFFDb");
	expect_text(decoded_name((uint32_t[]){ 0x110000, 'x' }, 7, 4), "\uFFFD");
	expect_text(decoded_name((uint16_t[]){ 0xdce9 }, 2, 2), "\xe9");
	expect_text(decoded_name("abc", 3, 0), "");
}

Test(python_code, a_table_of_lines_that_is_cut_gives_only_its_whole_entries)
{
	// Two instructions on the next line, one without a location, and the start of a long change of line.
	uint8_t lines[] = { 0x80 | 11 << 3 | 1, 0, 0, 0x80 | 15 << 3, 0x80 | 13 << 3, 0x7f };
	struct decoded_code code = { 0 };
	python_decode(&(struct raw_code){ .lines = { lines, sizeof(lines) }, .first_line = 10 }, &code);
	cr_assert_eq(code.runs.count, 2);
	cr_expect_arr_eq(code.runs.items, ((struct line_run[]){ { 4, 11 }, { 6, 0 } }),
			 2 * sizeof(struct line_run));
	ARRAY_DEINIT(&code.runs);
	buffer_deinit(&code.name);
	buffer_deinit(&code.file);
}

Test(python_code, published_offsets_that_make_no_sense_are_refused)
{
	uint64_t words[128] = { 0 };
	struct python_layout layout;
	memcpy(words, "xdebugpy", sizeof(*words));
	cr_expect_not(python_layout_of(13, (uint8_t *)words, sizeof(words), &layout));
	cr_expect_not(python_layout_of(15, (uint8_t *)words, 16, &layout));
}

Test(python_code, a_file_that_only_has_the_name_is_no_interpreter)
{
	scratch_write("python3", "\177ELF\2\1\1 and nothing more", 24);
	SCOPED_FD int fd = open(scratch_path("python3"), O_RDONLY | O_CLOEXEC);
	struct error err;
	cr_expect_eq(python_interpreter.inspect(fd, (struct code_mapping){ 0 }, &(struct buffer){ 0 }, &err),
		     INSPECTED_OTHER_FILE);
}

#include "common/base/text.h"

#include "common/base/buffer.h"
#include "common/base/units.h"
#include "tests/support/shell.h"

Test(text, printable_text_is_one_line_of_valid_utf8)
{
	SCOPED_BUFFER struct buffer out = { 0 };
	append_printable(&out, "a;b\n\xc3\xa9\xed\xa0\x80\xe2\x82", ";");
	cr_expect_str_eq(buffer_text(&out), "a_b_é\ufffd\ufffd\ufffd\ufffd\ufffd");
}

// DEL, next line, the 8-bit CSI, the line separator, and the override and isolate of writing direction.
#define CONTROLS "\x7f\xc2\x85\xc2\x9b\xe2\x80\xa8\xe2\x80\xae\xe2\x81\xa7"

Test(text, controls_beyond_ascii_are_replaced_too)
{
	SCOPED_BUFFER struct buffer out = { 0 };
	append_printable(&out, "é" CONTROLS "\u00a0…", "");
	append_json_string(&out, CONTROLS);
	expect_text(buffer_text(&out), "é______\u00a0…\"\\u007f\\u0085\\u009b\\u2028\\u202e\\u2067\"");
}

Test(text, a_message_holds_no_controls_or_broken_characters)
{
	expect_contains(run("unspool convert -i '%s' -o out.folded", "é\n" CONTROLS "\x9b.data").err,
			"é????????.data");
}

Test(text, a_json_string_cannot_close_a_script_element)
{
	SCOPED_BUFFER struct buffer out = { 0 };
	append_json_string(&out, "</script>\"\\\n");
	cr_expect_str_eq(buffer_text(&out), "\"\\u003c/script>\\\"\\\\\\u000a\"");
}

Test(units, sizes_and_durations_are_parsed_whole_or_not_at_all)
{
	uint64_t value = 0;
	cr_expect(parse_size("1.5G", &value) && value == 1536 * MIB);
	cr_expect(parse_duration("2m", &value) && value == 120 * NS_PER_SECOND);
	cr_expect(parse_duration("0.1", &value) && value == 100 * NS_PER_MS);
	const char *const bad[] = { "", "M", "-1M", "1e3", "0x10", "1 M", "1.2.3", "99999999999G", "inf" };
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		cr_expect_not(parse_size(bad[i], &value), "accepted '%s'", bad[i]);
	cr_expect_str_eq(format_count(1061098).text, "1,061,098");
}

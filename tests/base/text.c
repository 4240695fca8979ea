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

// The syntax of probes and breakpoints, and the operands of markers.
#include <elf.h>
#include <linux/hw_breakpoint.h>

#include "capture/events/breakpoint.h"
#include "capture/probes/fields.h"
#include "common/base/error.h"
#include "tests/support/shell.h"

Test(spelling, a_probe_ends_at_the_first_punctuation_that_is_not_its_own)
{
	static const char *const cases[][2] = {
		{ "uprobe:/opt/a b/{x}:f", ",cycles" },
		{ "uprobe:app:a::b<c<d, e>, f>::g", "/period=2/" },
		{ "uprobe:app:(anonymous namespace)::f[abi:cxx11]", ":u" },
		{ "uprobe:app:main::{lambda(int, int)#1}::operator()", "}" },
		{ "uprobe:app:a::operator<<", ",b" },
		{ "uprobe:app:a::operator/=", "" },
		{ "uprobe:app:my_operator", "/name=x/" },
		{ "uretprobe:app:<fn() -> T as U>::f", ",b" },
		{ "uprobe:app:example.com/a/b.(*T).f", "/name=a.b/" },
		{ "uprobe:app:net/http.Get", "/no-inherit/,uprobe:./app:f" },
		{ "usdt:app:provider:name", ":S" },
		{ "kprobe:vfs_read", "/freq=9/" },
		{ "", "uprobes:name" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		cr_expect_eq(probe_length(text_of("%s%s", cases[i][0], cases[i][1])), strlen(cases[i][0]),
			     "%s", cases[i][0]);
}

static const char *breakpoint(const char *text)
{
	struct perf_event_attr attr = { 0 };
	struct error err;
	if (!breakpoint_parse(text_of("%.*s", (int)breakpoint_length(text), text), &attr, &err))
		return text_of("%s", strrchr(err.message, '\'') + 1);
	return text_of("%llx/%llu:%s%s%s", attr.bp_addr, attr.bp_len,
		       attr.bp_type & HW_BREAKPOINT_R ? "r" : "", attr.bp_type & HW_BREAKPOINT_W ? "w" : "",
		       attr.bp_type & HW_BREAKPOINT_X ? "x" : "");
}

Test(spelling, a_breakpoint_has_perfs_defaults)
{
	expect_text(breakpoint("mem:0x1000"), "1000/4:rw");
	expect_text(breakpoint("mem:4096/8:w:u"), "1000/8:w");
	expect_text(breakpoint("mem:0000000000404028/period=2/"), "404028/4:rw");
	expect_text(breakpoint("mem:0x1000/4:x,cycles"), "1000/4:x");
	expect_contains(breakpoint("mem:0x1000/3"), "1, 2, 4 or 8 bytes");
	expect_contains(breakpoint("mem:0x1000:wx"), "not both");
	static const char *const malformed[] = { "mem:", "mem:stock", "mem:0x10zz", "mem:0x10:wq",
						 "mem:0x11111111111111111" };
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		expect_contains(breakpoint(malformed[i]), "is not of the form");
}

// Gives the fields at the first place. `other` is a second place, or NULL.
static const char *marker(uint16_t machine, const char *operands, const char *other)
{
	struct marker_fields fields = { 0 };
	marker_fields_note(&fields, operands, machine);
	if (other)
		marker_fields_note(&fields, other, machine);
	SCOPED_BUFFER struct buffer out = { 0 };
	append_marker_fields(&out, &fields, operands, machine);
	return text_of("%s", buffer_text(&out));
}

Test(spelling, operands_are_put_in_the_kernels_words)
{
	expect_text(marker(EM_X86_64, "-4@%edi 8@-24(%rbp) 1@%r9b 2@(%rax) -4@$-5", NULL),
		    " arg0=%di:s32 arg1=-24(%bp):u64 arg2=%r9:u8 arg3=+0(%ax):u16 arg4=\\-5:s32");
	expect_text(
		marker(EM_AARCH64, "-4@x0 8@[sp, 24] 4@[x19] -4@7 4@w3 8@[x1, #-8]", NULL),
		" arg0=%x0:s32 arg1=+24(%sp):u64 arg2=+0(%x19):u32 arg3=\\7:s32 arg4=%x3:u32 arg5=-8(%x1):u64");
}

Test(spelling, an_operand_that_the_kernel_cannot_fetch_is_left_out_and_the_rest_keep_their_numbers)
{
	expect_text(marker(EM_X86_64,
			   "4@count(%rip) 8@(%rax,%rdx,8) 8f@%xmm0 1@%ah 3@%eax 4@%eax\n-:x 4@ax 8@%rsi",
			   NULL),
		    " arg7=%si:u64");
	expect_text(marker(EM_AARCH64, "8@[x1, x2] 8@x31 8@ 8@x2 8@[sp", NULL), " arg3=%x2:u64");
}

Test(spelling, the_places_of_a_marker_agree_on_its_fields)
{
	expect_text(marker(EM_X86_64, "-4@$7 4@%eax 4@%ebx 4@%ecx", "-8@%rdx 8@%rax 4@$1"),
		    " arg0=\\7:s64 arg2=%bx:u32");
}

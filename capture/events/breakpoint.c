#include "capture/events/breakpoint.h"

#include <ctype.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/text.h"

#define PREFIX "mem:"

#ifdef __aarch64__
enum { INSTRUCTION_LENGTH = HW_BREAKPOINT_LEN_4 };
#else
enum { INSTRUCTION_LENGTH = sizeof(long) }; // x86 asks for this, whatever the instruction.
#endif

size_t breakpoint_length(const char *text)
{
	if (!starts_with(text, PREFIX))
		return 0;
	const char *next = text + strlen(PREFIX);
	next += strcspn(next, "/:,}");
	if (next[0] == '/' && isdigit((unsigned char)next[1]))
		next += 1 + strcspn(next + 1, "/:,}");
	if (next[0] == ':' && strspn(next + 1, "rwx"))
		next += 1 + strcspn(next + 1, "/:,}");
	return (size_t)(next - text);
}

bool breakpoint_parse(const char *text, struct perf_event_attr *attr, struct error *err)
{
	char *next = (char *)text + strlen(PREFIX);
	// Not base 0, which would take an address as nm prints it, with leading zeros, for an octal number.
	bool is_hexadecimal = *next == '0', has_address = isdigit((unsigned char)*next);
	errno = 0;
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = strtoull(next, &next, is_hexadecimal ? 16 : 10);
	bool has_length = *next == '/';
	attr->bp_len = has_length ? strtoull(next + 1, &next, 10) : HW_BREAKPOINT_LEN_4;
	const char *access = *next == ':' ? next + 1 : "rw";
	if (!has_address || errno || (*next && *next != ':') || access[strspn(access, "rwx")])
		return fail_misuse(
			err, "'%s' is not of the form mem:ADDR[/LEN][:rwx], as mem:0x404028/8:w is", text);

	attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			(strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	if (attr->bp_type & HW_BREAKPOINT_X) {
		attr->bp_len = has_length ? attr->bp_len : INSTRUCTION_LENGTH;
		return attr->bp_type == HW_BREAKPOINT_X ||
		       fail_misuse(err, "'%s': a breakpoint watches code (x) or data (r, w), not both", text);
	}
	return (attr->bp_len <= HW_BREAKPOINT_LEN_8 && __builtin_popcountll(attr->bp_len) == 1) ||
	       fail_misuse(err, "'%s': a breakpoint watches 1, 2, 4 or 8 bytes", text);
}

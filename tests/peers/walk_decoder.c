// Holds the x86 decoder against objdump, on libraries with much assembly and every vector extension.
#include "common/base/memory.h"
#include "common/base/text.h"
#include "tests/support/shell.h"
#include "unwind/worker/arch/instruction.h"

static enum flow flow_named(const char *text)
{
	bool is_indirect = strstr(text, " *");
	if (starts_with(text, "call"))
		return is_indirect ? FLOW_INDIRECT_CALL : FLOW_CALL;
	if (starts_with(text, "jmp"))
		return is_indirect ? FLOW_INDIRECT_JUMP : FLOW_JUMP;
	if (*text == 'j' || starts_with(text, "loop"))
		return FLOW_BRANCH;
	return starts_with(text, "ret") ? FLOW_RETURN : FLOW_NEXT;
}

// A line is the bytes in hex, a tab, and the instruction.
static bool agrees(const char *line, struct instruction (*decode)(const uint8_t *, size_t))
{
	uint8_t code[32] = { 0 };
	size_t size = 0;
	for (; line[3 * size] > ' '; size++)
		code[size] = (uint8_t)strtoul(line + 3 * size, NULL, 16);
	struct instruction decoded = decode(code, sizeof(code));
	enum flow flow = decoded.flow == FLOW_INDIRECT_TAIL_CALL ? FLOW_INDIRECT_JUMP : decoded.flow;
	if (flow == FLOW_TRAP)
		flow = FLOW_NEXT;
	return decoded.size == size && flow == flow_named(strchr(line, '\t') + 1);
}

static void expect_agreement(const char *library, struct instruction (*decode)(const uint8_t *, size_t))
{
	// Left out: what objdump shows as one instruction with fwait, and what is deliberately not followed.
	const char *listing =
		run_ok("objdump -d -j .text --insn-width=16 %s | grep -P '^ +\\w+:\\t' | cut -f 2,3 | "
		       "sed -E 's/\\t(notrack|bnd|repz|addr32|data16 data16 rex.W) /\\t/' | "
		       "grep -vE '^(9b|e8 00 00 00 00) |xbegin' | LC_ALL=C sort -u -t $'\\t' -k 1,1",
		       library);
	cr_assert_gt(count_lines(listing), 10000);
	size_t wrong = 0;
	for (const char *line = listing; *line; line = strchr(line, '\n') + 1) {
		SCOPED_FREE char *copy = xstrndup(line, strcspn(line, "\n"));
		if (!agrees(copy, decode) && wrong++ < 10)
			cr_expect_fail("%s", copy);
	}
}

Test(walk_decoder, x86_64)
{
	expect_agreement("$(gcc -print-file-name=libc.so.6) $(gcc -print-file-name=libgmp.so)",
			 decode_x86_64);
}

Test(walk_decoder, i386)
{
	expect_agreement("$(gcc -m32 -print-file-name=libc.so.6)", decode_i386);
}

// The PLT stubs of arm64: [bti c] adrp x16; ldr x17, [x16, #n]; [add x16] [autia1716] br x17; [nop...]
#include <elf.h>

#include "symbolize/worker/plt_stub.h"

#define BTI_C 0xd503245f
#define ADRP_X16 0x90000010, 0x9f00001f
#define LDR_X17_X16 0xf9400211, 0xffc003ff
#define ADD_X16_X16 0x91000210, 0xffc003ff
#define AUTIA1716 0xd503219f
#define BR_X17 0xd61f0220
#define NOP 0xd503201f

enum { LONGEST_STUB = 24, PAGE_SHIFT = 12 };

// Consumes and returns the next instruction if it matches, and otherwise returns 0.
static uint32_t accept(struct cursor *code, uint32_t pattern, uint32_t mask)
{
	return code->left >= 4 && (load_u32(code->next) & mask) == pattern ? cursor_u32(code) : 0;
}

static bool decode(struct cursor code, uint64_t address, struct plt_stub *out)
{
	const uint8_t *start = code.next;
	if (accept(&code, BTI_C, UINT32_MAX))
		address += 4;
	uint32_t adrp = accept(&code, ADRP_X16), ldr = accept(&code, LDR_X17_X16);
	accept(&code, ADD_X16_X16);
	accept(&code, AUTIA1716, UINT32_MAX);
	if (!adrp || !ldr || !accept(&code, BR_X17, UINT32_MAX))
		return false;
	while (code.next - start < LONGEST_STUB && accept(&code, NOP, UINT32_MAX))
		continue;

	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages -= (pages & 1 << 20) << 1; // It has 21 bits, and a sign.
	uint64_t slot = (((address >> PAGE_SHIFT) + pages) << PAGE_SHIFT) + (ldr >> 10 & 0xfff) * 8;
	*out = (struct plt_stub){ (size_t)(code.next - start), STUB_JUMPS_THROUGH_SLOT, slot };
	return true;
}

const struct plt_architecture plt_arm64 = {
	EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE, 4, decode
};

// The PLT stubs of x86-64 and i386.
#include <elf.h>

#include "symbolize/worker/plt_stub.h"

static bool accept(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);
	return code->left >= size && !memcmp(code->next, bytes, size) && cursor_take(code, size, 1);
}

static uint64_t displacement(struct cursor *code)
{
	return (uint64_t)(int32_t)cursor_u32(code);
}

// Only a bare jump and its padding fit a short stub.
static size_t size_after_jump(struct cursor *code, const uint8_t *start)
{
	bool is_padded = accept(code, "\x66\x90") || accept(code, "\xcc\xcc") || accept(code, "\x90");
	return is_padded && code->next - start == 8 ? 8 : 16;
}

static bool decode_x86_64(struct cursor code, uint64_t address, struct plt_stub *out)
{
	const uint8_t *start = code.next;
	if (accept(&code, "\xf3\x0f\x1e\xfa") && accept(&code, "\x68")) { // endbr64; push $index
		*out = (struct plt_stub){ 16, STUB_PUSHES_INDEX, cursor_u32(&code) };
		return !code.overrun;
	}
	if (accept(&code, "\x41\xbb")) // mold: mov $index, %r11d
		cursor_u32(&code);
	accept(&code, "\xf2");                             // bnd
	bool is_retpoline = accept(&code, "\x4c\x8b\x1d"); // mov slot(%rip), %r11
	if (!is_retpoline && !accept(&code, "\xff\x25"))   // jmp *slot(%rip)
		return false;
	uint64_t slot = displacement(&code);
	slot += address + (uint64_t)(code.next - start);
	bool is_long = is_retpoline && accept(&code, "\xe8"); // A lazy one calls, and then binds.
	*out = (struct plt_stub){ is_long ? 32 : size_after_jump(&code, start), STUB_JUMPS_THROUGH_SLOT,
				  slot };
	return !code.overrun;
}

static bool decode_i386(struct cursor code, uint64_t address, struct plt_stub *out)
{
	(void)address;
	const uint8_t *start = code.next;
	if (accept(&code, "\xf3\x0f\x1e\xfb") && accept(&code, "\x68")) { // endbr32; push $offset
		*out = (struct plt_stub){ 16, STUB_PUSHES_OFFSET, cursor_u32(&code) };
		return !code.overrun;
	}
	if (accept(&code, "\xb9")) // mold: mov $offset, %ecx
		cursor_u32(&code);
	bool is_absolute = accept(&code, "\xff\x25");   // jmp *slot
	if (!is_absolute && !accept(&code, "\xff\xa3")) // jmp *distance(%ebx)
		return false;
	*out = (struct plt_stub){ .kind = STUB_JUMPS_THROUGH_SLOT };
	out->operand = is_absolute ? cursor_u32(&code) : displacement(&code);
	// Only the linker mold pads with int3, and only it has %ebx point at .got.
	bool is_molds = code.left && code.next[0] == 0xcc;
	if (!is_absolute)
		out->kind = is_molds ? STUB_JUMPS_THROUGH_GOT : STUB_JUMPS_THROUGH_GOT_PLT;
	out->size = size_after_jump(&code, start);
	return !code.overrun;
}

const struct plt_architecture plt_x86_64 = {
	EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, 8, decode_x86_64
};
const struct plt_architecture plt_i386 = { EM_386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE,
					   8,      decode_i386 };

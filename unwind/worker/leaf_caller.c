#include "unwind/worker/leaf_caller.h"

// Between storing its frame record and pointing the frame pointer at it, a function has a return address on
// the stack that the kernel does not find. Compilers keep the two within a few instructions of each other.
static bool is_about_to_link_record(const struct unwind_module *image, uint64_t pc)
{
	enum { MOST_INSTRUCTIONS = 8 };
	for (int count = 0; count < MOST_INSTRUCTIONS; count++) {
		size_t size = 0;
		const uint8_t *code = elf_file_bytes_at(&image->file, pc, &size);
		const struct instruction next = image->arch->decode(code, size);
		if (next.flow != FLOW_NEXT)
			return false;
		const struct effect *effect = next.effects;
		if (next.effect_count && effect->kind == EFFECT_ADD && effect->subject == FRAME_FP)
			return effect->base == FRAME_SP;
		pc += next.size;
	}
	return false;
}

bool is_caller_only_in_link(struct rule_cache *cache, struct module_address where)
{
	struct rule rule = rule_cache_rule(cache, where);
	if (rule.kind == RULE_NO_CFI) // As in a PLT.
		rule = rule_cache_way_out(cache, where, JUMP_LEAVES);
	if (rule.kind > RULE_GENERAL || rule.is_doubtful)
		return false;
	if (!rule.return_offset)
		return true;
	uint64_t pc;
	const struct unwind_module *image = rule_cache_enter(cache, where, &pc);
	bool is_in_prologue = image && is_about_to_link_record(image, pc);
	rule_cache_leave();
	return is_in_prologue;
}

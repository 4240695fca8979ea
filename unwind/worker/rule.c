#include "unwind/worker/rule.h"

#include "unwind/worker/go_rule.h"
#include "unwind/worker/image.h"
#include "unwind/worker/plain_row.h"
#include "unwind/worker/row.h"

static bool landmark_is_at(const struct landmark *landmark, const struct unwind_module *image, uint64_t pc)
{
	for (int into = landmark->first; into <= landmark->last; into++) {
		size_t size;
		const uint8_t *code = elf_file_bytes_at(&image->file, pc - into, &size);
		if (code && size >= landmark->size && !memcmp(code, landmark->code, landmark->size))
			return true;
	}
	return false;
}

bool is_in_exec_call(const struct unwind_module *image, uint64_t pc)
{
	return image->arch->exec_return.size && landmark_is_at(&image->arch->exec_return, image, pc);
}

static bool find_landmark(const struct unwind_module *image, uint64_t pc, struct rule *out)
{
	static const struct rule rules[] = {
		[LANDMARK_SIGNAL_RETURN] = { RULE_SIGNAL_RETURN, .follows_no_call = true },
		[LANDMARK_FIBER_ENTRY] = { RULE_ROOT, .follows_no_call = true },
		[LANDMARK_CLONE_RETURN] = { RULE_CLONE_RETURN },
		[LANDMARK_THREAD_ENTRY] = { RULE_ROOT },
		[LANDMARK_WRONG_CFI] = { RULE_NO_CFI },
	};
	for (size_t i = 0; i < image->arch->landmark_count; i++) {
		const struct landmark *landmark = &image->arch->landmarks[i];
		if (!landmark_is_at(landmark, image, pc))
			continue;
		*out = rules[landmark->kind];
		out->cfa_offset = landmark->context_offset;
		return true;
	}
	return false;
}

// Reading code costs page faults, so landmarks are not looked for in functions that have built a frame.
static bool may_be_landmark(struct rule rule, const struct architecture *arch)
{
	return rule.kind == RULE_FROM_SP ? rule.cfa_offset <= arch->word_size : rule.kind != RULE_FROM_FP;
}

// Frees the row. Returns false if there is none.
static bool take_row(Dwarf_Frame *row, const struct architecture *arch, struct rule *out)
{
	if (!row)
		return false;
	*out = row_to_rule(row, arch);
	free(row);
	return true;
}

struct rule rule_compile(struct unwind_module *image, uint64_t pc, bool is_return)
{
	// A call may be a function's last instruction, so its return address may be another's first.
	uint64_t address = pc - is_return;
	if (image_is_entry_routine(image, address))
		return (struct rule){ .kind = RULE_ROOT };
	struct rule rule = { .kind = RULE_NO_CFI };
	bool has_row = plain_row_to_rule(&image->functions, image->arch, address, &rule) ||
		       take_row(image_eh_frame_row(image, address), image->arch, &rule);
	if (may_be_landmark(rule, image->arch) && find_landmark(image, pc, &rule)) {
		// glibc's CFI starts a signal trampoline a byte early, for unwinders that subtract, as perf
		// does. The vDSO's does so only in some kernels.
		bool starts_early =
			has_row && rule.kind == RULE_SIGNAL_RETURN && image->module.kind != MODULE_VDSO;
		rule.names_itself = rule.follows_no_call && !starts_early;
		return rule;
	}
	if (has_row || go_rule_compile(image_pclntab(image), image->arch, pc, is_return, &rule))
		return rule;
	if (image_is_runtime_entry(image, address))
		return (struct rule){ .kind = RULE_ROOT };
	take_row(image_debug_frame_row(image, address), image->arch, &rule);
	return rule;
}

enum step_result rule_step_signal(struct rule rule, const struct dump *dump, struct register_state *frame)
{
	const struct architecture *arch = dump->arch;
	uint64_t context = frame->registers[arch->sp] + rule.cfa_offset;
	struct register_state interrupted = { .known = REGISTER_BIT(arch->register_count) - 1 };
	for (unsigned i = 0; i < arch->register_count; i++) {
		uint64_t address = context + arch->places[i].context_slot * arch->word_size;
		enum step_result status = dump_read(dump, address, &interrupted.registers[i]);
		if (status != STEP_OK)
			return status;
	}
	*frame = interrupted;
	return STEP_OK;
}

#include "unwind/worker/go_rule.h"

// Through these a thread leaves a goroutine's stack for its system stack, on which the scheduler, the
// collector, the vDSO and C code run. The last two are where a thread's and a signal handler's stacks begin.
static const char *const stack_switchers[] = {
	"runtime.systemstack",
	"runtime.mcall",
	"runtime.morestack",
	"runtime.gogo",
	"gogo",
	"runtime.asmcgocall",
	"runtime.nanotime1",
	"runtime.walltime",
	"time.now",
	"runtime.vgetrandom1",
	"runtime.clone",
	"runtime.sigtramp",
};

static bool switches_stacks(const struct go_function *function)
{
	for (size_t i = 0; i < COUNT_OF(stack_switchers); i++)
		if (!strcmp(function->name, stack_switchers[i]))
			return true;
	return false;
}

// On x86 the size leaves out the return address. With a link register it lies at the bottom of the frame.
static struct rule rule_for_size(const struct architecture *arch, uint32_t size, bool is_return)
{
	const int word = arch->word_size;
	if (size > (arch->link ? (uint32_t)INT16_MAX : (uint32_t)(LARGEST_CFA_OFFSET - word)))
		return (struct rule){ .kind = RULE_NO_CFI };
	if (arch->link)
		return (struct rule){ RULE_FROM_SP, .cfa_offset = (int)size,
				      .return_offset = (int16_t) - (int)size };
	// An interrupted function may have made room for the frame pointer, and not yet have saved it.
	bool has_saved_fp = word == sizeof(uint64_t) && size && is_return;
	return (struct rule){ RULE_FROM_SP, .cfa_offset = (int)size + word, .return_offset = (int16_t)-word,
			      .fp_offset = (int16_t)(has_saved_fp ? -2 * word : 0) };
}

// A return address is looked up as it is, as Go's own unwinder does. No call is a function's last
// instruction, and the runtime plants addresses that follow no call: to preempt a goroutine, or to call back
// from C.
bool go_rule_compile(const struct pclntab *table, const struct architecture *arch, uint64_t pc,
		     bool is_return, struct rule *out)
{
	struct go_function function;
	uint32_t size;
	if (!pclntab_find(table, pc, &function) || !pclntab_frame_size(table, &function, pc, &size))
		return false;
	*out = rule_for_size(arch, size, is_return);
	// runtime.cgocallback builds a frame of the same size on the stack that it moves to.
	if (function.is_top_frame)
		out->kind = RULE_ROOT;
	else if (switches_stacks(&function))
		out->kind = RULE_STACK_SWITCH;
	else if (function.writes_sp && strcmp(function.name, "runtime.cgocallback") != 0)
		out->kind = RULE_NO_CFI;
	out->follows_no_call = out->names_itself = is_return && pc == function.start;
	return true;
}

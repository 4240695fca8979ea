// A sample can bring its callers along: in the kernel's call chain, in the processor's last branch records
// (LBR), or in a payload that perf's BPF program wrote. This makes one stack of them, and notices where it
// was cut at a limit.
#include "common/perf/features.h"
#include "common/system/perf_access.h"
#include "unwind/filters/filter.h"

struct recorded_stacks_filter {
	struct filter filter;
	enum chain_style chain_style;
	// Holds for events that set none. It becomes 0, for unknown, once a longer chain disproves it.
	uint32_t kernel_limit;
	// How many records the processor has. Unless the recording says, it is 8, 16 or 32, and no less than
	// the most that were seen.
	size_t lbr_limit, most_calls;
	struct arena arena;
};

// The new frame becomes the innermost.
static void add_leaf(struct recorded_stacks_filter *self, struct stack *stack, struct frame leaf)
{
	struct frame *frames = arena_take(&self->arena, (stack->depth + 1) * sizeof(*frames));
	frames[0] = leaf;
	if (stack->depth)
		memcpy(frames + 1, stack->frames, stack->depth * sizeof(*frames));
	stack->frames = frames;
	stack->depth++;
}

// The records are the calls that have not returned yet, the latest first.
static void take_lbr_callers(struct recorded_stacks_filter *self, struct sample *sample)
{
	struct cursor in = cursor_over(sample->opaque.branches.start, sample->opaque.branches.size);
	const size_t count = cursor_u64(&in);
	if (!count)
		return;
	if (sample->event->attr.branch_sample_type & BRANCH_HARDWARE_INDEX)
		cursor_u64(&in);
	const uint8_t *calls = cursor_take(&in, count, BRANCH_RECORD_BYTES);
	struct stack *stack = &sample->stack;
	uint32_t depth = stack_first_user_frame(stack);
	struct frame *frames = arena_take(&self->arena, (depth + 1 + count) * sizeof(*frames));
	if (depth)
		memcpy(frames, stack->frames, depth * sizeof(*frames));
	// If nothing says where the kernel was entered, the start of the last callee stands for that.
	const uint64_t leaf = depth < stack->depth              ? stack->frames[depth].address
			      : sample->ip_kind == FRAME_NATIVE ? sample->ip
								: load_u64(calls + sizeof(uint64_t));
	frames[depth++] = (struct frame){ leaf, FRAME_NATIVE };
	for (size_t i = 0; i < count; i++)
		frames[depth++] = (struct frame){ load_u64(calls + i * BRANCH_RECORD_BYTES), FRAME_NATIVE };
	self->most_calls = MAX(self->most_calls, count);
	bool is_full = self->lbr_limit
			       ? count >= self->lbr_limit
			       : count == self->most_calls && (count == 8 || count == 16 || count == 32);
	*stack = (struct stack){ frames, depth, .end = is_full ? END_DEPTH_LIMIT : END_KERNEL_WALKED,
				 .is_unwound = true };
	sample->deferred_cookie = 0;
}

// The sample is taken in the thread that leaves the CPU, and the payload describes the one that comes back.
static void take_off_cpu_payload(struct recorded_stacks_filter *self, struct sample *sample)
{
	struct cursor in = cursor_over(sample->payload.start, sample->payload.size);
	const uint32_t pid = cursor_u32(&in), tid = cursor_u32(&in);
	const uint64_t period = cursor_u64(&in), depth = cursor_u64(&in);
	const struct chain chain = { cursor_take(&in, depth, sizeof(uint64_t)), depth };
	if (in.overrun)
		return;
	sample->pid = pid;
	sample->tid = tid;
	sample->period = period;
	sample->stack = (struct stack){ 0 };
	chain_decode(chain, FRAME_NATIVE, self->chain_style, &self->arena, &sample->stack);
	sample->stack.end = stack_implied_end(&sample->stack);
	sample->ip = sample->stack.depth ? sample->stack.frames->address : 0;
}

static bool is_cut_by_kernel(struct recorded_stacks_filter *self, const struct sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	const struct stack *stack = &sample->stack;
	const uint32_t walked = stack->is_unwound ? stack_first_user_frame(stack) : stack->depth;
	// On arm64 a worker may have added the leaf's caller.
	const uint32_t slack = (attr->sample_regs_user & ARM64_LINK_REGISTER_BIT) != 0;
	if (!attr->sample_max_stack && walked > self->kernel_limit + slack)
		self->kernel_limit = 0;
	const uint32_t limit = attr->sample_max_stack ?: self->kernel_limit;
	return limit && walked >= limit && !stack_end_is_incomplete(stack->end);
}

// The kernel gives no chain for a sample that interrupts the making of another.
static bool lacks_kernel_frames(const struct sample *sample)
{
	const struct stack *stack = &sample->stack;
	return sample->ip_kind == FRAME_KERNEL && sample->ip &&
	       !sample->event->attr.exclude_callchain_kernel &&
	       (!stack->depth || stack->frames->kind != FRAME_KERNEL);
}

static void complete_stack(struct recorded_stacks_filter *self, struct item *item)
{
	const struct sample *sample = &item->sample;
	arena_reset(&self->arena);
	if (event_has_off_cpu_payload(sample->event)) {
		take_off_cpu_payload(self, item_change_sample(item));
		return;
	}
	if (event_has_lbr_stacks(sample->event) && !sample->stack.is_unwound)
		take_lbr_callers(self, item_change_sample(item));
	if (is_cut_by_kernel(self, sample))
		item_change_sample(item)->stack.end = END_DEPTH_LIMIT;
	if (lacks_kernel_frames(sample))
		add_leaf(self, &item_change_sample(item)->stack, (struct frame){ sample->ip, FRAME_KERNEL });
}

static void recorded_stacks_write(struct filter *filter, struct item *item)
{
	if (item->kind == ITEM_SAMPLE && item->sample.event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		complete_stack((struct recorded_stacks_filter *)filter, item);
	filter_pass(filter, item);
}

static void recorded_stacks_finish(struct filter *filter)
{
	arena_deinit(&((struct recorded_stacks_filter *)filter)->arena);
	free(filter);
}

// The feature is a count, then each capability's name and value.
static uint32_t lbr_limit_of(const struct recording *recording)
{
	struct cursor in = feature_cursor(recording, FEATURE_CPU_PMU_CAPS);
	for (uint32_t left = cursor_u32(&in); left && !in.overrun; left--) {
		const char *name = feature_take_string(&in), *value = feature_take_string(&in);
		if (!strcmp(name, "branches"))
			return (uint32_t)strtoul(value, NULL, 10);
	}
	return 0;
}

struct filter *recorded_stacks_filter_create(const struct recording *recording, struct filter *next)
{
	const uint32_t limit =
		recording_is_from_this_kernel(recording) ? perf_max_stack() : PERF_MAX_STACK_DEPTH;
	return &NEW(struct recorded_stacks_filter, { recorded_stacks_write, recorded_stacks_finish, next },
		    recording->chain_style, limit, lbr_limit_of(recording))
			->filter;
}

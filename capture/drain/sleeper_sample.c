#include "capture/drain/sleeper_sample.h"

#include <errno.h>

#include "capture/bpf/put_copy.h"
#include "capture/bpf/sleeper_copy.h"
#include "capture/perf/registers.h"
#include "capture/tasks/asleep.h"
#include "common/stream/warnings.h"

enum { SAMPLED_REGISTERS = __builtin_popcountll(USER_REGISTERS) };

// Where struct pt_regs keeps the register that a sample has at this index.
static size_t saved_index(size_t sampled_index)
{
#ifdef __aarch64__
	return sampled_index;
#else
	// ax, bx, cx, dx, si, di, bp, sp, ip, flags, cs, ss, and r8 to r15.
	static const uint8_t indexes[] = { 10, 5,  11, 12, 13, 14, 4, 19, 16, 18,
					   17, 20, 9,  8,  7,  6,  3, 2,  1,  0 };
	return indexes[sampled_index];
#endif
}

static bool is_asleep(uint32_t tid, uint64_t *sp, uint64_t *ip)
{
	enum sleep_state state = asleep_read_place(tid, sp, ip);
	struct proc_status status;
	if (state == SLEEP_HIDDEN && proc_read_status(tid, &status) && !status.is_runnable &&
	    !status.is_zombie)
		warning_raise(
			WARNING_SLEEPERS_LEFT_OUT,
			"the waits of threads that were already asleep are left out, since reading their "
			"stacks needs CAP_SYS_PTRACE; run as root");
	return state == SLEEP_SOUND;
}

bool sleeper_read_from_proc(uint32_t tid, struct sleeping_thread *out)
{
	uint64_t switches, sp, ip;
	if (!asleep_read_switches(tid, &switches) || !is_asleep(tid, &sp, &ip) || !sp)
		return false;
	*out = (struct sleeping_thread){ tid, .switches = switches, .clues.sp = sp };
	// This register holds a system call's result. The unwinder would take 0 for a new thread's return
	// from clone.
	out->registers[saved_index(0)] = -ENOSYS;
	out->registers[saved_index(SP_REGISTER_INDEX)] = sp;
	out->registers[saved_index(IP_REGISTER_INDEX)] = ip;
	return true;
}

// Whether the thread has not run since it was read. If it had, it would still be on a CPU, or its count of
// switches would have risen.
static bool has_slept_on(const struct sleeping_thread *thread)
{
	uint64_t switches, sp, ip;
	return is_asleep(thread->tid, &sp, &ip) && asleep_read_switches(thread->tid, &switches) &&
	       switches == thread->switches;
}

// The sample points into this.
struct sleeper_fields {
	uint64_t registers[SAMPLED_REGISTERS];
	struct frame frames[MOST_KERNEL_FRAMES + 1];
};

static void set_stack(struct sample *sample, const struct sleeping_thread *thread, bool has_user_mode,
		      struct sleeper_fields *fields)
{
	struct stack *stack = &sample->stack;
	*stack = (struct stack){ fields->frames, .end = END_NO_USER_STACK };
	for (; stack->depth < thread->kernel_depth; stack->depth++)
		stack->frames[stack->depth] =
			(struct frame){ thread->kernel_frames[stack->depth], FRAME_KERNEL };
	for (size_t i = 0; i < SAMPLED_REGISTERS; i++)
		fields->registers[i] = thread->registers[saved_index(i)];
	const struct frame innermost = { fields->registers[IP_REGISTER_INDEX], FRAME_NATIVE };
	sample->ip = stack->depth ? stack->frames->address : innermost.address;
	sample->opaque.misc = stack->depth ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	if (has_user_mode && event_has_dumps(sample->event)) {
		sample->user.registers =
			(struct bytes){ (uint8_t *)fields->registers, sizeof(fields->registers) };
	} else if (has_user_mode && !sample->event->attr.exclude_callchain_user) {
		// /proc does not show the frame pointer, from which the kernel would have walked.
		stack->frames[stack->depth++] = innermost;
		stack->end = END_NO_UNWIND_INFO;
	}
}

static struct stack_copy *copy_user_stack(const struct sampler *sampler, const struct proc_status *status,
					  struct sleeping_thread *thread)
{
	const struct data_source *source = sampler->source;
	struct stack_clues *clues = &thread->clues;
	clues->start_stack = status->start_stack;
	clues->most_bytes = source->bpf.most_bytes ?: sampler->attrs->sample_stack_user;
	clues->most_fiber_bytes = source->bpf.most_bytes ? most_fiber_bytes(source) : clues->most_bytes;
	return copy_sleeper(sampler->copier, thread,
			    &(struct image_key){ status->start_code, status->end_code, status->start_stack });
}

static bool put(struct nonblocking_writer *writer, const struct recording *recording,
		const struct sample *sample, struct stack_copy *copy)
{
	if (copy)
		put_code_names(writer, copy);
	if (writer_pressure(writer) >= PRESSURE_NO_SAMPLES)
		return false;
	SCOPED_BUFFER struct buffer encoded = { 0 };
	sample_encode(sample, &encoded);
	const struct record record = record_view(encoded.bytes, encoded.size);
	struct sample_layout layout;
	struct error cannot_fail;
	if (copy && sample_scan(recording, &record, &layout, &cannot_fail))
		put_with_copy(writer, &layout, sample->tid, copy);
	else
		writer_put(writer, record.bytes, record.size);
	return true;
}

bool sleeper_put_sample(struct sample_filter *filter, const struct sampler *sampler, uint32_t pid,
			struct sleeping_thread *thread)
{
	const struct session *session = filter->tracker->session;
	const struct event *event = &session->recording.events.items[sampler->first_event];
	struct proc_status status;
	if (!proc_read_status(thread->tid, &status) || status.is_zombie || status.is_runnable)
		return false;
	struct sample sample = { event,
				 session_now(session),
				 .pid = pid,
				 .tid = thread->tid,
				 .cpu = status.cpu,
				 .user.is_32_bit = status.start_stack <= UINT32_MAX,
				 .opaque.id = event_first_id(event) };
	if (sample_filter_apply(filter, &sample) != FILTER_KEEP)
		return false;
	// The workers of io_uring belong to a process, but their registers are zeros.
	bool has_user_mode = !status.is_kernel_thread && thread->clues.sp;
	struct sleeper_fields fields;
	set_stack(&sample, thread, has_user_mode, &fields);
	struct stack_copy *copy =
		sample.user.registers.size ? copy_user_stack(sampler, &status, thread) : NULL;
	return has_slept_on(thread) &&
	       put(filter->tracker->describer.writer, &session->recording, &sample, copy);
}

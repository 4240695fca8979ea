#include "capture/bpf/stack_copier.h"

#include <errno.h>

#include "capture/perf/registers.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/stream/warnings.h"
#include "common/system/finding.h"

#define USUAL_COPY_BYTES MIB
// perf makes a dump at every wake-up on the machine, ours or not, and a waker's innermost frames matter most.
#define USUAL_WAKER_DUMP_BYTES (8 * KIB)

static bool wants_stacks(const struct data_source *source, const struct member *member)
{
	return member_triggers(member) && member_user_stacks(source, member) == CALL_GRAPH_DWARF;
}

static uint32_t given_size(const struct data_source *source, const struct member *member)
{
	return member->call_graph.dump_bytes ?: source->dump_bytes;
}

// On a tracepoint the program runs at every hit, also at those that a period or a cgroup leaves without a
// sample. That could cost far more than the dumps of the few that are sampled.
static bool skips_most_hits(const struct data_source *source, const struct member *member,
			    const struct target *target)
{
	return member->tracepoint &&
	       (member->period != 1 || (target->cgroup_fd >= 0 && !source_watches_all_tasks(source)));
}

// Sets the most that is copied, which stays 0 if no member wants stacks. Returns whether BPF would be
// wasteful.
static bool choose_for(struct data_source *source, const struct target *target)
{
	bool is_wasteful = false;
	ARRAY_EACH (member, &source->members) {
		if (!wants_stacks(source, member))
			continue;
		uint32_t given = given_size(source, member);
		source->bpf.most_bytes = MAX(source->bpf.most_bytes, given ?: USUAL_COPY_BYTES);
		source->bpf.has_given_size |= given != 0;
		is_wasteful |= skips_most_hits(source, member, target);
	}
	return is_wasteful;
}

static struct program_shape shape_for(const source_list *sources, const struct target *target,
				      const copy_ring_list *rings, uint32_t block_count)
{
	struct program_shape shape = { (uint32_t)rings->count, block_count };
	ARRAY_EACH (source, sources) {
		if (!(*source)->bpf.most_bytes)
			continue;
		shape.lists_sleepers |= (*source)->role == ROLE_OFF_CPU && target_may_be_asleep(target);
		ARRAY_EACH (member, &(*source)->members) {
			if (!wants_stacks(*source, member))
				continue;
			shape.has_probes |= member->is_probe;
			shape.has_tracepoints |= member->tracepoint && !member->is_probe;
			shape.has_other_events |= !member->tracepoint;
		}
	}
	return shape;
}

static bool load(struct stack_copier *copier, const source_list *sources, const struct target *target,
		 struct system_finding *obstacle)
{
	copy_ring_list rings = { 0 };
	uint32_t block_count = plan_copy_rings(sources, target, &rings);
	const struct program_shape shape = shape_for(sources, target, &rings, block_count);
	if (rings.count && (copier->program = program_load(&shape, obstacle))) {
		memcpy(program_rings(copier->program), rings.items, rings.count * sizeof(*rings.items));
		copier->ring_count = rings.count;
		copier->readers = xcalloc(rings.count, sizeof(*copier->readers));
	}
	bool is_loaded = copier->program || !rings.count;
	ARRAY_DEINIT(&rings);
	return is_loaded;
}

// Returns the member that failed, or NULL.
static const struct member *attach_to_tracepoints(struct stack_copier *copier,
						  const struct data_source *source)
{
	ARRAY_EACH (member, &source->members)
		if (source->bpf.most_bytes && member->tracepoint && wants_stacks(source, member) &&
		    !program_attach_to_tracepoint(copier->program, member->attr.config, member->is_probe,
						  source->bpf.first_ring))
			return member;
	return NULL;
}

// A source whose tracepoint takes no program keeps its dumps, and so do those that share its rings.
static bool attach_or_fall_back(struct stack_copier *copier, const source_list *sources,
				struct system_finding *obstacle)
{
	bool has_all = true;
	ARRAY_EACH (source, sources) {
		const struct member *refused = attach_to_tracepoints(copier, *source);
		if (!refused)
			continue;
		// The user may record the tracepoint of wake-ups too, and is not to blame for our second use.
		if ((*source)->role == ROLE_WAKING) {
			(*source)->bpf.most_bytes = 0;
			continue;
		}
		has_all = false;
		found(obstacle, errno == EEXIST ? "record it only once" : NULL,
		      "the BPF program cannot be attached to %s (%s)", refused->tracepoint, strerror(errno));
		ARRAY_EACH (other, sources)
			if ((*other)->bpf.first_ring == (*source)->bpf.first_ring)
				(*other)->bpf.most_bytes = 0;
	}
	return has_all;
}

// Returns whether every source that copies stacks does so with BPF.
static bool use_where_possible(struct stack_copier *copier, const source_list *sources,
			       const struct target *target, struct system_finding *obstacle)
{
	enum stack_copy_mode mode = target->options->stack_copy;
	bool has_all = true;
	ARRAY_EACH (each, sources) {
		struct data_source *source = *each;
		bool is_wasteful = choose_for(source, target) && mode == STACK_COPY_AUTO;
		if (!source->bpf.most_bytes || !(is_wasteful || mode == STACK_COPY_DUMP))
			continue;
		source->bpf.most_bytes = 0;
		has_all = false;
		found(obstacle, "give --stack-copy bpf", "%s",
		      is_wasteful ? "a tracepoint with a period, a frequency or -G has perf's dump by default"
				  : "perf's dump was asked for");
	}
	if (load(copier, sources, target, obstacle))
		return attach_or_fall_back(copier, sources, obstacle) && has_all;
	ARRAY_EACH (source, sources)
		(*source)->bpf.most_bytes = 0;
	return false;
}

static bool has_frame_pointer_stacks(const source_list *sources)
{
	ARRAY_EACH (source, sources)
		ARRAY_EACH (member, &(*source)->members)
			if (member_triggers(member) &&
			    member_user_stacks(*source, member) == CALL_GRAPH_FRAME_POINTER)
				return true;
	return false;
}

// Returns whether a size had to be lowered.
static bool fit_sizes_to_dumps(struct data_source *source)
{
	bool was_larger = false;
	ARRAY_EACH (member, &source->members) {
		was_larger |= wants_stacks(source, member) && given_size(source, member) > 64 * KIB;
		member->call_graph.dump_bytes = MIN(member->call_graph.dump_bytes, RECORD_MAX_BYTES);
	}
	source->dump_bytes = MIN(source->dump_bytes, RECORD_MAX_BYTES);
	if (source->role == ROLE_WAKING && !source->bpf.most_bytes)
		source->dump_bytes = source->dump_bytes ?: USUAL_WAKER_DUMP_BYTES;
	return was_larger && !source->bpf.most_bytes && source->role != ROLE_WAKING;
}

bool stack_copier_open(struct stack_copier *copier, const source_list *sources, const struct target *target,
		       struct error *err)
{
	const struct capture_options *options = target->options;
	struct system_finding obstacle = { 0 };
	struct error why = { 0 };
	bool has_all = use_where_possible(copier, sources, target, &obstacle), was_lowered = false;
	fail_with_finding(&why, &obstacle);
	if (!has_all && options->stack_copy == STACK_COPY_BPF)
		return fail(err, "--stack-copy bpf: %s", why.message);
	ARRAY_EACH (source, sources)
		was_lowered |= fit_sizes_to_dumps(*source);
	if (was_lowered && options->stack_copy == STACK_COPY_DUMP)
		return fail_misuse(err,
				   "perf's dump holds at most 64K; give a smaller size, or --stack-copy bpf");
	if (was_lowered)
		warning_raise(WARNING_DUMP_LOWERED,
			      "stacks are copied only up to 64K, the most of perf's dump: %s", why.message);
	if (!has_all)
		log_detail("copying stacks with perf's dump: %s", why.message);
	error_prefix(&why, "they need stacks that are copied by BPF");
	const char *no_frames = !has_all                            ? why.message
				: has_frame_pointer_stacks(sources) ? "they need --call-graph dwarf"
								    : NULL;
	if (!options->no_python && (copier->program || no_frames))
		copier->watch = interpreter_watch_create(copier->program, no_frames);
	return true;
}

void stack_copier_close(struct stack_copier *copier)
{
	interpreter_watch_destroy(copier->watch);
	program_close(copier->program);
	free(copier->readers);
	code_table_deinit(&copier->codes);
	stack_copy_deinit(&copier->copy);
	buffer_deinit(&copier->pieces);
	*copier = (struct stack_copier){ 0 };
}

static bool connect_ring(struct stack_copier *copier, uint32_t index, struct ring *ring)
{
	struct copy_ring *shared = &program_rings(copier->program)[index];
	ring->copies = &copier->readers[index];
	*ring->copies = (struct copy_reader){ shared, program_blocks(copier->program) + shared->first_block };
	return program_connect(copier->program, index, ring->fd);
}

bool stack_copier_attach(struct stack_copier *copier, const struct data_source *source,
			 const struct member *member, int event_fd, struct ring *ring, struct error *err)
{
	if (!source->bpf.most_bytes || !wants_stacks(source, member))
		return true;
	// Only tasks that start afterwards inherit the program. So the event of an offline CPU gets it at
	// once, and has it already when its ring is opened.
	if ((!ring_is_open(ring) || ring->copies ||
	     connect_ring(copier, source->bpf.first_ring + ring->cpu, ring)) &&
	    (member->tracepoint || program_attach_to_event(copier->program, event_fd) || errno == EEXIST))
		return true;
	return fail(err, "the BPF program cannot be attached to it (%s); try --stack-copy dump",
		    strerror(errno));
}

int stack_copier_fd(const struct stack_copier *copier)
{
	return copier->program ? program_doorbell(copier->program) : -1;
}

void stack_copier_begin_pass(struct stack_copier *copier)
{
	const char *problem = copier->watch ? interpreter_watch_take_problem(copier->watch) : NULL;
	if (problem)
		warning_raise(WARNING_NO_INTERPRETED_FRAMES, "%s", problem);
	if (copier->program)
		program_answer_doorbell(copier->program);
}

struct stack_copy *stack_copier_take(struct stack_copier *copier, const struct ring *ring,
				     const struct sample *sample, size_t record_size)
{
	struct copy_key key = { .position = ring->tail - record_size, .tid = sample->tid };
	bool has_registers = sample->user.registers.size;
	if (has_registers) {
		key.sp = load_u64(sample->user.registers.start + SP_REGISTER_INDEX * sizeof(uint64_t));
		key.ip = load_u64(sample->user.registers.start + IP_REGISTER_INDEX * sizeof(uint64_t));
	}
	struct stack_copy *copy = &copier->copy;
	if (!has_registers || !copy_reader_find(ring->copies, &key, &copier->codes, copy)) {
		copy->header =
			(struct copy_header){ .is_shed = has_registers, .has_no_memory = !has_registers };
		copy->pages.count = copy->frames.count = 0;
	}
	return copy;
}

void stack_copier_end_ring(struct stack_copier *copier, const struct ring *ring)
{
	if (!ring->copies)
		return;
	copy_reader_pass(ring->copies, ring->tail, &copier->codes, &copier->copy);
	for (size_t i = 0; i < copier->ring_count && copier->told_epoch != copier->codes.epoch; i++)
		program_rings(copier->program)[i].code_epoch = copier->codes.epoch;
	copier->told_epoch = copier->codes.epoch;
}

#include "unwind/worker/code.h"

#include "common/base/table.h"

// In instructions. Unrolled cryptography has the longest functions.
enum { LONGEST_WAY_OUT = 4096, LARGEST_REACH = 32768 };
enum { SHORTEST_CALL = 2, LONGEST_CALL = 7 }; // In bytes, prefixes aside.

static struct instruction instruction_at(const struct unwind_module *image, uint64_t address)
{
	size_t size = 0;
	const uint8_t *code = elf_file_bytes_at(&image->file, address, &size);
	return image->arch->decode(code, size);
}

static bool is_call(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static bool has_target(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static bool goes_on(const struct unwind_module *image, const struct instruction *instruction,
		    uint64_t address)
{
	struct fde fde;
	if (is_call(instruction)) // One that ends its function does not return.
		return !fde_index_find(&image->functions, address, &fde) ||
		       address + instruction->size < fde.end;
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH;
}

// Returns false if it has been there before.
static bool visit(struct table *visited, uint64_t address)
{
	return !table_put(visited, address)->number++;
}

// A value in terms of the registers at the start: one of them plus an offset, or the word stored there.
struct value {
	enum { VALUE_UNKNOWN, VALUE_SUM, VALUE_WORD } kind;
	enum frame_register base;
	int64_t offset;
};

struct code_path {
	uint64_t address;
	struct value registers[FRAME_REGISTER_COUNT];
	struct {
		struct value slot, value;
	} saves[FRAME_REGISTER_COUNT]; // Where the path first stored each register.
	struct value sp_at_call;       // At the last call that it passed.
};

static struct value value_plus(struct value value, int64_t amount)
{
	value.offset += amount;
	return value.kind == VALUE_SUM ? value : (struct value){ VALUE_UNKNOWN };
}

static bool is_same(struct value a, struct value b)
{
	return a.kind != VALUE_UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value load(const struct code_path *path, struct value slot)
{
	for (int i = 0; i < FRAME_REGISTER_COUNT; i++)
		if (is_same(path->saves[i].slot, slot))
			return path->saves[i].value;
	if (slot.kind == VALUE_SUM)
		slot.kind = VALUE_WORD;
	return slot;
}

static void apply(struct code_path *path, const struct effect *effect)
{
	struct value *subject = &path->registers[effect->subject];
	struct value sum = value_plus(path->registers[effect->base], effect->amount);
	if (effect->kind == EFFECT_STORE && path->saves[effect->subject].slot.kind == VALUE_UNKNOWN) {
		path->saves[effect->subject].slot = sum;
		path->saves[effect->subject].value = *subject;
	} else if (effect->kind == EFFECT_LOAD) {
		*subject = load(path, sum);
	} else if (effect->kind != EFFECT_STORE) {
		*subject = effect->kind == EFFECT_ADD ? sum : (struct value){ VALUE_UNKNOWN };
	}
}

static void pass_call(struct code_path *path)
{
	path->sp_at_call = path->registers[FRAME_SP];
	path->registers[FRAME_LINK].kind = VALUE_UNKNOWN;
}

// Gives 0 for a register that has kept its value.
static bool offset_from_cfa(const struct code_path *path, enum frame_register number, int16_t *out)
{
	struct value value = path->registers[number], cfa = path->registers[FRAME_SP];
	*out = 0;
	if (is_same(value, (struct value){ VALUE_SUM, number }))
		return true;
	int64_t offset = value.offset - cfa.offset;
	*out = (int16_t)offset;
	return value.kind == VALUE_WORD && value.base == cfa.base && offset < 0 && offset >= INT16_MIN;
}

static bool rule_at_end_of(const struct code_path *path, const struct architecture *arch, struct rule *out)
{
	struct value cfa = path->registers[FRAME_SP];
	// A function that calls has a frame. If this one has none, the call did not return, and the path has
	// run on into the next function.
	bool has_strayed = !arch->link && is_same(value_plus(path->sp_at_call, arch->word_size), cfa);
	*out = (struct rule){ .kind = cfa.base == FRAME_SP ? RULE_FROM_SP : RULE_FROM_FP,
			      .cfa_offset = (int)cfa.offset };
	return cfa.kind == VALUE_SUM && cfa.offset >= 0 && cfa.offset <= LARGEST_CFA_OFFSET && !has_strayed &&
	       offset_from_cfa(path, FRAME_LINK, &out->return_offset) &&
	       offset_from_cfa(path, FRAME_FP, &out->fp_offset);
}

struct search {
	const struct unwind_module *image;
	enum jump_reading reading;
	struct table visited;
	ARRAY(struct code_path) paths;
	struct rule found;
};

// A PLT passes the dynamic linker two words on the stack, which the linker removes.
static void drop_linker_arguments(const struct unwind_module *image, struct code_path *path)
{
	const struct architecture *arch = image->arch;
	struct instruction push = instruction_at(image, path->address - arch->plt_push.distance);
	if (push.may_push_for_linker && push.size == arch->plt_push.size)
		path->registers[FRAME_SP] = value_plus(path->registers[FRAME_SP], 2 * arch->word_size);
}

static void follow_path(struct search *search, struct code_path path)
{
	while (search->visited.count < LONGEST_WAY_OUT && visit(&search->visited, path.address)) {
		struct instruction instruction = instruction_at(search->image, path.address);
		if (instruction.flow == FLOW_INDIRECT_JUMP && search->reading == JUMP_STAYS)
			instruction = (struct instruction){ .size = instruction.size, .flow = FLOW_NEXT };
		if (instruction.flow == FLOW_INDIRECT_TAIL_CALL)
			drop_linker_arguments(search->image, &path);
		for (size_t i = 0; i < instruction.effect_count; i++)
			apply(&path, &instruction.effects[i]);
		if (is_call(&instruction))
			pass_call(&path);
		if (has_target(&instruction)) {
			ARRAY_PUSH(&search->paths, path);
			search->paths.items[search->paths.count - 1].address += instruction.distance;
		}
		bool is_doubtful = instruction.flow == FLOW_INDIRECT_JUMP;

		struct rule rule;
		if (may_leave(&instruction) && (!is_doubtful || search->found.kind == RULE_NO_CFI) &&
		    rule_at_end_of(&path, search->image->arch, &rule)) {
			search->found = rule;
			search->found.is_doubtful = is_doubtful;
		}
		if (!goes_on(search->image, &instruction, path.address))
			return;
		path.address += instruction.size;
	}
}

struct rule code_find_way_out(const struct unwind_module *image, uint64_t pc, bool is_return,
			      enum jump_reading reading)
{
	struct code_path start = { .address = pc };
	for (enum frame_register number = 0; number < FRAME_REGISTER_COUNT; number++)
		start.registers[number] = (struct value){ VALUE_SUM, number };
	if (is_return)
		pass_call(&start);
	struct search search = { .image = image, .reading = reading, .found.kind = RULE_NO_CFI };
	ARRAY_PUSH(&search.paths, start);
	for (size_t i = 0;
	     i < search.paths.count && (search.found.kind == RULE_NO_CFI || search.found.is_doubtful); i++)
		follow_path(&search, search.paths.items[i]);
	table_deinit(&search.visited);
	ARRAY_DEINIT(&search.paths);
	return search.found;
}

static int64_t least_frame_size_after(const struct instruction *instruction, int64_t size)
{
	for (const struct effect *effect = instruction->effects;
	     effect < instruction->effects + instruction->effect_count; effect++) {
		if (effect->subject != FRAME_SP || effect->kind == EFFECT_STORE ||
		    effect->kind == EFFECT_LOWER)
			continue;
		size = effect->kind == EFFECT_ADD && effect->base == FRAME_SP ? size - effect->amount : 0;
	}
	return size;
}

static void open_stretch(struct reach *reach, const struct table *visited, uint64_t address, int64_t size)
{
	if (!table_find(visited, address))
		ARRAY_PUSH(&reach->stretches, { { address, address }, size });
}

// Extends a stretch while the code runs straight on in a frame of one size, and opens those that follow.
static void extend_stretch(const struct unwind_module *image, struct reach *reach, size_t index,
			   struct table *visited)
{
	const int64_t size = reach->stretches.items[index].least_frame_size;
	for (uint64_t address = reach->stretches.items[index].code.start; visit(visited, address);) {
		struct instruction instruction = instruction_at(image, address);
		uint64_t next = reach->stretches.items[index].code.end = address + instruction.size;
		reach->is_open |= (may_leave(&instruction) && instruction.flow != FLOW_RETURN) ||
				  instruction.flow == FLOW_UNKNOWN;
		if (has_target(&instruction))
			open_stretch(reach, visited, address + instruction.distance, size);
		if (!goes_on(image, &instruction, address))
			return;
		int64_t next_size = least_frame_size_after(&instruction, size);
		if (next_size != size || visited->count >= LARGEST_REACH) {
			open_stretch(reach, visited, next, next_size);
			return;
		}
		address = next;
	}
}

static struct reach reach_from(const struct unwind_module *image, uint64_t entry)
{
	struct reach reach = { 0 };
	struct table visited = { 0 };
	open_stretch(&reach, &visited, entry, 0);
	for (size_t i = 0; i < reach.stretches.count && visited.count < LARGEST_REACH; i++)
		extend_stretch(image, &reach, i, &visited);
	reach.is_open |= visited.count >= LARGEST_REACH;
	table_deinit(&visited);
	return reach;
}

static bool is_code(const struct unwind_module *image, uint64_t address)
{
	ARRAY_EACH (segment, &image->file.segments)
		if (segment->is_executable && address - segment->address < segment->file_size)
			return true;
	return false;
}

struct reach code_find_reach(const struct unwind_module *image, uint64_t return_address)
{
	// x86 cannot be read backwards for sure. A direct call to real code is the least likely accident.
	bool follows_indirect_call = false;
	for (uint64_t size = SHORTEST_CALL; size <= LONGEST_CALL; size++) {
		uint64_t address = return_address - size;
		struct instruction call = instruction_at(image, address);
		if (call.size == size && call.flow == FLOW_CALL && is_code(image, address + call.distance))
			return reach_from(image, address + call.distance);
		follows_indirect_call |= call.size == size && call.flow == FLOW_INDIRECT_CALL;
	}
	return (struct reach){ .is_open = follows_indirect_call };
}

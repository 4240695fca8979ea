#include "mux/formats/perfetto/interning.h"

#include <stdio.h>

enum interned_kind { FUNCTION_NAME, SOURCE_PATH, MAPPING_PATH, MAPPING, FRAME, CALLSTACK };

// The definitions that one new callstack needs. Every message in `data` is on the heap, as is what it holds.
struct definitions {
	struct packet_sequence *sequence;
	const struct tables *tables;
	Perfetto__InternedData *data;
};

// A label is a frame that stands for no code. It is numbered by the stack_end that it tells of, and the rows
// of the tables come after the labels, since iids count from 1.
static uint64_t iid_of_label(enum stack_end end)
{
	return 1 + (uint64_t)end;
}

static uint64_t iid_of_row(uint32_t row)
{
	return iid_of_label(STACK_END_COUNT) + row;
}

void packet_sequence_clear(struct packet_sequence *sequence)
{
	table_deinit(&sequence->defined);
	intern_deinit(&sequence->path_parts);
}

static bool is_first_use(struct packet_sequence *sequence, enum interned_kind kind, uint64_t number)
{
	uint64_t *bits = &table_put(&sequence->defined, key_pair(kind, (uint32_t)(number / 64)))->number;
	uint64_t before = *bits;
	*bits |= UINT64_C(1) << number % 64;
	return *bits != before;
}

// Takes over the bytes.
static Perfetto__InternedString *string_create(uint64_t iid, void *bytes, size_t size)
{
	return NEW_MESSAGE(perfetto__interned_string, WITH(iid, iid), WITH(str, { size, bytes }));
}

static uint64_t define_text(struct definitions *out, enum interned_kind kind, uint64_t iid, const char *raw)
{
	if (!is_first_use(out->sequence, kind, iid))
		return iid;
	char *text = trace_text(raw);
	Perfetto__InternedString *string = string_create(iid, text, strlen(text));
	if (kind == FUNCTION_NAME)
		PUSH_FIELD(out->data, function_names, string);
	else if (kind == SOURCE_PATH)
		PUSH_FIELD(out->data, source_paths, string);
	else
		PUSH_FIELD(out->data, mapping_paths, string);
	return iid;
}

static uint64_t define_string(struct definitions *out, enum interned_kind kind, uint32_t row)
{
	return define_text(out, kind, iid_of_row(row), tables_text(out->tables, row));
}

static void define_path(struct definitions *out, const char *path, Perfetto__Mapping *mapping)
{
	SCOPED_FREE char *copy = xstrdup(path);
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));)
		if (*part)
			PUSH_FIELD(mapping, path_string_ids,
				   define_text(out, MAPPING_PATH,
					       1 + intern_text(&out->sequence->path_parts, part), part));
}

// A module has one mapping, the first that was met, so that all processes share its frames.
static uint64_t define_mapping(struct definitions *out, const struct node_row *node)
{
	const struct location_row *location = &out->tables->locations.items[node->location];
	uint64_t iid = iid_of_row(location->module);
	if (!is_first_use(out->sequence, MAPPING, iid))
		return iid;
	const struct module_row *module = &out->tables->modules.items[location->module];
	Perfetto__Mapping *mapping = NEW_MESSAGE(perfetto__mapping, WITH(iid, iid));
	PUSH_FIELD(out->data, mappings, mapping);
	// Perfetto knows the kernel by this name and by the lack of all else.
	define_path(out, module->kind == MODULE_KERNEL ? "kernel" : tables_text(out->tables, module->path),
		    mapping);
	if (module->kind == MODULE_KERNEL || module->kind == MODULE_UNKNOWN)
		return iid;
	const struct mapping_row *place = &out->tables->mappings.items[node->mapping];
	SET(mapping, start, place->start);
	SET(mapping, end, MAX(place->start, place->end));
	SET(mapping, exact_offset, place->file_offset);
	if (location->address > location->file_offset)
		SET(mapping, load_bias, location->address - location->file_offset);
	const struct build_id *id = &module->build_id;
	if (id->size) {
		SET(mapping, build_id, iid);
		PUSH_FIELD(out->data, build_ids, string_create(iid, xmemdup(id->bytes, id->size), id->size));
	}
	return iid;
}

// Returns a frame that has its iid and mapping, or NULL if the sequence knows it already.
static Perfetto__Frame *begin_frame(struct definitions *out, uint64_t iid, const struct node_row *node)
{
	if (!is_first_use(out->sequence, FRAME, iid))
		return NULL;
	Perfetto__Frame *frame = NEW_MESSAGE(perfetto__frame, WITH(iid, iid));
	PUSH_FIELD(out->data, frames, frame);
	SET(frame, mapping_id, define_mapping(out, node));
	return frame;
}

// `row` is one of the lines of the node's location.
static uint64_t define_frame(struct definitions *out, const struct node_row *node, uint32_t row)
{
	Perfetto__Frame *frame = begin_frame(out, iid_of_row(row), node);
	if (!frame)
		return iid_of_row(row);
	const struct location_row *location = &out->tables->locations.items[node->location];
	const struct line_row *line = &out->tables->lines.items[row];
	SET(frame, function_name_id, define_string(out, FUNCTION_NAME, line->name));
	// Traces get shared, and kernel addresses would give away where the kernel lies.
	if (out->tables->modules.items[location->module].kind != MODULE_KERNEL)
		SET(frame, rel_pc, location->address);
	if (line->file)
		SET(frame, source_path_iid, define_string(out, SOURCE_PATH, line->file));
	if (line->line)
		SET(frame, line_number, line->line);
	return frame->iid;
}

static uint64_t define_label(struct definitions *out, enum stack_end end)
{
	Perfetto__Frame *frame = begin_frame(out, iid_of_label(end), &out->tables->nodes.items[0]);
	if (!frame)
		return iid_of_label(end);
	char name[64] = "[no stack]";
	if (stack_end_is_incomplete(end))
		snprintf(name, sizeof(name), "[incomplete:%s]", stack_end_name(end));
	SET(frame, function_name_id, define_text(out, FUNCTION_NAME, frame->iid, name));
	SET(frame, rel_pc, 0);
	return frame->iid;
}

// Perfetto wants the outermost frame first. Version 47 drops a sample whose stack is empty, so that gets a
// label.
static void define_callstack(struct definitions *out, uint64_t iid, uint32_t leaf, enum stack_end end)
{
	const struct node_row *nodes = out->tables->nodes.items;
	const struct location_row *locations = out->tables->locations.items;
	Perfetto__Callstack *stack = NEW_MESSAGE(perfetto__callstack, WITH(iid, iid));
	PUSH_FIELD(out->data, callstacks, stack);
	size_t depth = !leaf || stack_end_is_incomplete(end);
	for (uint32_t node = leaf; node; node = nodes[node].caller)
		depth += locations[nodes[node].location].line_count;
	stack->n_frame_ids = depth;
	stack->frame_ids = xcalloc(depth, sizeof(*stack->frame_ids));
	for (uint32_t node = leaf; node; node = nodes[node].caller) {
		const struct location_row *location = &locations[nodes[node].location];
		for (uint32_t level = 0; level < location->line_count; level++)
			stack->frame_ids[--depth] =
				define_frame(out, &nodes[node], location->first_line + level);
	}
	if (depth)
		stack->frame_ids[0] = define_label(out, end);
}

uint64_t intern_callstack(struct trace *trace, struct packet_sequence *sequence, const struct stack *stack)
{
	enum stack_end end = stack_end_is_incomplete(stack->end) ? stack->end : END_ROOT;
	uint64_t iid = 1 + (uint64_t)stack->node * STACK_END_COUNT + end;
	if (!is_first_use(sequence, CALLSTACK, key_pair(end, stack->node))) // These lie closer than the iids.
		return iid;
	struct definitions out = { sequence, &trace->context->profile->tables,
				   NEW_MESSAGE(perfetto__interned_data) };
	define_callstack(&out, iid, stack->node, end);
	Perfetto__TracePacket packet =
		MESSAGE(perfetto__trace_packet, WITH(sequence_flags, SEQUENCE_NEEDS_STATE),
			.interned_data = out.data);
	trace_write(trace, sequence->id, &packet);
	perfetto__interned_data__free_unpacked(out.data, NULL);
	return iid;
}

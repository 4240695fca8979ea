#include "mux/formats/perfetto/interning.h"

enum interned_kind { FUNCTION_NAME, SOURCE_PATH, MAPPING_PATH, MAPPING, FRAME, CALLSTACK };

// The definitions that one new callstack needs. Every message in `data` is on the heap, as is what it holds.
struct definitions {
	struct packet_sequence *sequence;
	struct call_tree *tree;
	Perfetto__InternedData *data;
};

#define APPEND(message, field, value)                                                                      \
	do {                                                                                               \
		__typeof__(*(message)->field) value_ = value;                                              \
		size_t count_ = (message)->n_##field++;                                                    \
		if (!(count_ & (count_ - 1))) /* The capacity is the next power of two. */                 \
			(message)->field = xrealloc((message)->field, MAX(2 * count_, 1), sizeof(value_)); \
		(message)->field[count_] = value_;                                                         \
	} while (0)

#define CREATE(type, initializer) ((type *)xmemdup(&(type)initializer, sizeof(type)))

// The tree counts from 0, and iids from 1.
static uint64_t iid_of(uint32_t number)
{
	return (uint64_t)number + 1;
}

static bool is_first_use(struct packet_sequence *sequence, enum interned_kind kind, uint32_t number)
{
	return !table_put(&sequence->defined, key_pair(kind, number))->number++;
}

// Takes over the bytes.
static Perfetto__InternedString *string_create(uint32_t number, void *bytes, size_t size)
{
	Perfetto__InternedString *string = CREATE(Perfetto__InternedString, PERFETTO__INTERNED_STRING__INIT);
	SET(string, iid, iid_of(number));
	SET(string, str, ((ProtobufCBinaryData){ size, bytes }));
	return string;
}

static uint64_t define_text(struct definitions *out, enum interned_kind kind, uint32_t number)
{
	if (!is_first_use(out->sequence, kind, number))
		return iid_of(number);
	char *text = trace_text(call_tree_text(out->tree, number));
	Perfetto__InternedString *string = string_create(number, text, strlen(text));
	if (kind == FUNCTION_NAME)
		APPEND(out->data, function_names, string);
	else if (kind == SOURCE_PATH)
		APPEND(out->data, source_paths, string);
	else
		APPEND(out->data, mapping_paths, string);
	return iid_of(number);
}

static void define_path(struct definitions *out, const char *path, Perfetto__Mapping *mapping)
{
	SCOPED_FREE char *copy = xstrdup(path);
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));)
		if (*part)
			APPEND(mapping, path_string_ids,
			       define_text(out, MAPPING_PATH, intern_text(&out->tree->strings, part)));
}

// A module has one mapping, the first that was met, so that all processes share its frames.
static uint64_t define_mapping(struct definitions *out, const struct tree_frame *frame)
{
	if (!is_first_use(out->sequence, MAPPING, frame->module))
		return iid_of(frame->module);
	const struct tree_module *module = &out->tree->modules.items[frame->module];
	Perfetto__Mapping *mapping = CREATE(Perfetto__Mapping, PERFETTO__MAPPING__INIT);
	APPEND(out->data, mappings, mapping);
	SET(mapping, iid, iid_of(frame->module));
	// Perfetto knows the kernel by this name and by the lack of all else.
	define_path(out, module->kind == MODULE_KERNEL ? "kernel" : call_tree_text(out->tree, module->path),
		    mapping);
	if (module->kind == MODULE_KERNEL || module->kind == MODULE_UNKNOWN)
		return mapping->iid;
	SET(mapping, start, module->start);
	SET(mapping, end, MAX(module->start, module->end));
	SET(mapping, exact_offset, module->file_offset);
	if (frame->address > frame->file_offset)
		SET(mapping, load_bias, frame->address - frame->file_offset);
	const struct build_id *id = &module->build_id;
	if (id->size) {
		SET(mapping, build_id, mapping->iid);
		APPEND(out->data, build_ids,
		       string_create(frame->module, xmemdup(id->bytes, id->size), id->size));
	}
	return mapping->iid;
}

static uint64_t define_frame(struct definitions *out, uint32_t number)
{
	if (!is_first_use(out->sequence, FRAME, number))
		return iid_of(number);
	const struct tree_frame *source = call_tree_frame(out->tree, number);
	Perfetto__Frame *frame = CREATE(Perfetto__Frame, PERFETTO__FRAME__INIT);
	APPEND(out->data, frames, frame);
	SET(frame, iid, iid_of(number));
	SET(frame, function_name_id, define_text(out, FUNCTION_NAME, source->name));
	SET(frame, mapping_id, define_mapping(out, source));
	// Traces get shared, and kernel addresses would give away where the kernel lies.
	if (out->tree->modules.items[source->module].kind != MODULE_KERNEL)
		SET(frame, rel_pc, source->address);
	if (source->file)
		SET(frame, source_path_iid, define_text(out, SOURCE_PATH, source->file));
	if (source->line)
		SET(frame, line_number, source->line);
	return frame->iid;
}

static void define_callstack(struct definitions *out, uint32_t leaf)
{
	const struct tree_node *nodes = out->tree->nodes.items;
	Perfetto__Callstack *stack = CREATE(Perfetto__Callstack, PERFETTO__CALLSTACK__INIT);
	APPEND(out->data, callstacks, stack);
	SET(stack, iid, iid_of(leaf));
	for (uint32_t node = leaf; node != TREE_ROOT; node = nodes[node].parent)
		stack->n_frame_ids++;
	stack->frame_ids = xcalloc(stack->n_frame_ids, sizeof(*stack->frame_ids));
	uint32_t node = leaf;
	for (size_t depth = stack->n_frame_ids; depth--; node = nodes[node].parent)
		stack->frame_ids[depth] = define_frame(out, nodes[node].frame);
}

uint64_t intern_callstack(struct trace *trace, struct packet_sequence *sequence, struct call_tree *tree,
			  uint32_t node)
{
	if (!is_first_use(sequence, CALLSTACK, node))
		return iid_of(node);
	struct definitions out = { sequence, tree,
				   CREATE(Perfetto__InternedData, PERFETTO__INTERNED_DATA__INIT) };
	define_callstack(&out, node);
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
	SET(&packet, sequence_flags, SEQUENCE_NEEDS_STATE);
	packet.interned_data = out.data;
	trace_write(trace, sequence->id, &packet);
	perfetto__interned_data__free_unpacked(out.data, NULL);
	return iid_of(node);
}

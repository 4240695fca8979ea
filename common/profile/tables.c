#include "common/profile/tables.h"

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/protobuf.h"
#include "common/base/text.h"
#include "common/perf/abi.h"
#include "protos/definitions.pb-c.h"

typedef Unspool__Definitions Definitions;

enum {
	RECORD_HEAD_BYTES = 16,
	MAX_ROWS = 1 << 26, // Far above the size at which the symbolize head restarts its tables.
};

void tables_init(struct tables *tables)
{
	*tables = (struct tables){ 0 };
	intern_text(&tables->strings, "");
	ARRAY_PUSH(&tables->modules, { 0 });
	ARRAY_PUSH(&tables->mappings, { 0 });
	ARRAY_PUSH(&tables->lines, { 0 });
	ARRAY_PUSH(&tables->locations, { .line_count = 1 });
	ARRAY_PUSH(&tables->nodes, { 0 });
}

void tables_deinit(struct tables *tables)
{
	intern_deinit(&tables->strings);
	ARRAY_DEINIT(&tables->modules);
	ARRAY_DEINIT(&tables->mappings);
	ARRAY_DEINIT(&tables->lines);
	ARRAY_DEINIT(&tables->locations);
	ARRAY_DEINIT(&tables->nodes);
}

struct tables_mark tables_mark(const struct tables *tables)
{
	return (struct tables_mark){ tables->strings.entries.count,
				     tables->modules.count,
				     tables->mappings.count,
				     tables->forgotten_lines + tables->lines.count,
				     tables->forgotten_locations + tables->locations.count,
				     tables->nodes.count };
}

void tables_forget_locations(struct tables *tables)
{
	tables->forgotten_lines += tables->lines.count;
	tables->forgotten_locations += tables->locations.count;
	tables->lines.count = tables->locations.count = 0;
}

// The two codes that protos/definitions.proto describes.

static uint64_t encode_difference(uint64_t value, uint64_t predicted)
{
	uint64_t difference = value - predicted;
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t decode_difference(uint64_t code, uint64_t predicted)
{
	return predicted + (code >> 1 ^ -(code & 1));
}

static uint64_t encode_reference(uint64_t row, uint64_t predicted, uint64_t *highest)
{
	if (row <= *highest)
		return 2 * encode_difference(row, predicted);
	uint64_t step = row - *highest;
	*highest = row;
	return 2 * step - 1;
}

static uint64_t decode_reference(uint64_t code, uint64_t predicted, uint64_t *highest)
{
	return code & 1 ? *highest += code / 2 + 1 : decode_difference(code / 2, predicted);
}

static void encode_module(struct module_row row, Definitions *out)
{
	PUSH_FIELD(out, module_path, row.path);
	PUSH_FIELD(out, module_kind, row.kind);
	PUSH_FIELD(out, module_state, row.state);
	const ProtobufCBinaryData id = { row.build_id.size, xmemdup(row.build_id.bytes, row.build_id.size) };
	PUSH_FIELD(out, module_build_id, id);
}

static void encode_mapping(struct mapping_row row, Definitions *out)
{
	PUSH_FIELD(out, mapping_start, row.start);
	PUSH_FIELD(out, mapping_size, row.end - row.start);
	PUSH_FIELD(out, mapping_file_offset, row.file_offset);
	PUSH_FIELD(out, mapping_module, row.module);
	PUSH_FIELD(out, mapping_context, -(uint64_t)row.context);
}

static void encode_lines(const struct tables *tables, const struct tables_mark *from, uint32_t until,
			 Definitions *out)
{
	uint64_t highest_name = from->strings - 1, highest_file = highest_name;
	for (uint32_t i = from->lines; i < until; i++) {
		const struct line_row *row = &tables->lines.items[i - tables->forgotten_lines];
		PUSH_FIELD(out, line_name, encode_reference(row->name, 0, &highest_name));
		PUSH_FIELD(out, line_linkage_name,
			   row->linkage_name ? 1 + encode_difference(row->linkage_name, row->name) : 0);
		PUSH_FIELD(out, line_file, encode_reference(row->file, 0, &highest_file));
		PUSH_FIELD(out, line_number, row->line);
	}
}

static void encode_locations(const struct tables *tables, const struct tables_mark *from, uint32_t until,
			     Definitions *out)
{
	uint64_t start = 0, bias = 0;
	for (uint32_t i = from->locations; i < until; i++) {
		const struct location_row *row = &tables->locations.items[i - tables->forgotten_locations];
		PUSH_FIELD(out, location_start,
			   encode_difference(row->file_offset - row->symbol_offset, start));
		start = row->file_offset - row->symbol_offset;
		PUSH_FIELD(out, location_bias, encode_difference(row->address - row->file_offset, bias));
		bias = row->address - row->file_offset;
		PUSH_FIELD(out, location_symbol_offset, row->symbol_offset);
		PUSH_FIELD(out, location_module, row->module);
		PUSH_FIELD(out, location_line_count, row->line_count);
		PUSH_FIELD(out, location_problem, row->problem);
		if (row->problem)
			PUSH_FIELD(out, location_problem_kind, row->problem_kind);
	}
}

// Returns where it stopped.
static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out = (uint8_t)value;
	return out + 1;
}

static void encode_nodes(const struct tables *tables, const struct tables_mark *from, uint32_t until,
			 Definitions *out)
{
	enum { CELL_BYTES = 5 };  // For 35 bits.
	enum { LOOK_AHEAD = 64 }; // A stack's first new node has an old caller, which is seldom in a cache.
	const size_t count = until - from->nodes;
	uint8_t *callers = out->node_caller.data = xrealloc(NULL, count, CELL_BYTES);
	uint8_t *locations = out->node_location.data = xrealloc(NULL, count, CELL_BYTES);
	uint8_t *mappings = out->node_mapping.data = xrealloc(NULL, count, CELL_BYTES);
	const struct node_row *nodes = tables->nodes.items;
	uint64_t highest_location = from->locations - 1;
	for (uint32_t number = from->nodes; number < until; number++) {
		const struct node_row row = nodes[number], caller = nodes[row.caller];
		prefetch(&nodes[nodes[MIN(number + LOOK_AHEAD, until - 1)].caller]);
		callers = put_varint(callers, number - 1 - row.caller);
		locations = put_varint(locations,
				       encode_reference(row.location, caller.location, &highest_location));
		mappings = put_varint(mappings, 2 * encode_difference(row.mapping, caller.mapping) +
							row.is_return_address);
	}
	out->has_node_caller = out->has_node_location = out->has_node_mapping = count > 0;
	out->node_caller.len = (size_t)(callers - out->node_caller.data);
	out->node_location.len = (size_t)(locations - out->node_location.data);
	out->node_mapping.len = (size_t)(mappings - out->node_mapping.data);
}

void tables_encode(const struct tables *tables, const struct tables_mark *from, const struct tables_mark *to,
		   struct buffer *out)
{
	if (!memcmp(from, to, sizeof(*from)))
		return;
	struct buffer strings = { 0 };
	for (uint32_t i = from->strings; i < to->strings; i++)
		buffer_append(&strings, tables_text(tables, i), strlen(tables_text(tables, i)) + 1);
	Definitions *message = NEW_MESSAGE(unspool__definitions, .has_strings = strings.size > 0,
					   .strings = { strings.size, strings.bytes });
	for (uint32_t i = from->modules; i < to->modules; i++)
		encode_module(tables->modules.items[i], message);
	for (uint32_t i = from->mappings; i < to->mappings; i++)
		encode_mapping(tables->mappings.items[i], message);
	encode_lines(tables, from, to->lines, message);
	encode_locations(tables, from, to->locations, message);
	encode_nodes(tables, from, to->nodes, message);

	size_t size = unspool__definitions__get_packed_size(message);
	struct perf_event_header header = { .type = RECORD_DEFINITIONS, .size = RECORD_HEAD_BYTES };
	buffer_append(out, &header, sizeof(header));
	buffer_append_u64(out, size);
	unspool__definitions__pack(message, buffer_extend(out, size));
	unspool__definitions__free_unpacked(message, NULL);
}

// Whether the columns of a table are of one length, and the table has room for that many more rows.
static bool columns_fit(size_t rows, const size_t *lengths, size_t column_count)
{
	for (size_t i = 1; i < column_count; i++)
		if (lengths[i] != lengths[0])
			return false;
	return lengths[0] <= MAX_ROWS - rows;
}

#define COLUMNS_FIT(table, ...) \
	columns_fit((table).count, (size_t[]){ __VA_ARGS__ }, COUNT_OF(((size_t[]){ __VA_ARGS__ })))

static bool decode_strings(struct tables *tables, const Definitions *in)
{
	const char *text = (const char *)in->strings.data;
	if (in->strings.len && text[in->strings.len - 1])
		return false;
	for (size_t at = 0; at < in->strings.len; at += strlen(text + at) + 1) {
		size_t expected = tables->strings.entries.count;
		if (expected == MAX_ROWS || intern_text(&tables->strings, text + at) != expected)
			return false;
	}
	return true;
}

static bool decode_modules(struct tables *tables, const Definitions *in)
{
	if (!COLUMNS_FIT(tables->modules, in->n_module_path, in->n_module_kind, in->n_module_state,
			 in->n_module_build_id))
		return false;
	for (size_t i = 0; i < in->n_module_path; i++) {
		if (in->module_path[i] >= tables->strings.entries.count ||
		    in->module_kind[i] > MODULE_KERNEL || in->module_state[i] > MODULE_MISMATCHED)
			return false;
		struct module_row row = { in->module_path[i], in->module_kind[i], in->module_state[i] };
		if (in->module_build_id[i].len)
			row.build_id = build_id_from(in->module_build_id[i].data, in->module_build_id[i].len);
		ARRAY_PUSH(&tables->modules, row);
	}
	return true;
}

static bool decode_mappings(struct tables *tables, const Definitions *in)
{
	if (!COLUMNS_FIT(tables->mappings, in->n_mapping_start, in->n_mapping_size, in->n_mapping_file_offset,
			 in->n_mapping_module, in->n_mapping_context))
		return false;
	for (size_t i = 0; i < in->n_mapping_start; i++) {
		uint64_t context = -in->mapping_context[i];
		if (in->mapping_module[i] >= tables->modules.count ||
		    (context && !is_context_marker(context)))
			return false;
		ARRAY_PUSH(&tables->mappings,
			   { in->mapping_start[i], in->mapping_start[i] + in->mapping_size[i],
			     in->mapping_file_offset[i], in->mapping_module[i], (int32_t)context });
	}
	return true;
}

static bool decode_lines(struct tables *tables, const Definitions *in, const struct tables_mark *before)
{
	if (!COLUMNS_FIT(tables->lines, in->n_line_name, in->n_line_linkage_name, in->n_line_file,
			 in->n_line_number))
		return false;
	uint64_t highest_name = before->strings - 1, highest_file = highest_name;
	for (size_t i = 0; i < in->n_line_name; i++) {
		uint64_t name = decode_reference(in->line_name[i], 0, &highest_name);
		uint64_t linkage_code = in->line_linkage_name[i];
		uint64_t linkage_name = linkage_code ? decode_difference(linkage_code - 1, name) : 0;
		uint64_t file = decode_reference(in->line_file[i], 0, &highest_file);
		if (!name || MAX(name, MAX(linkage_name, file)) >= tables->strings.entries.count ||
		    in->line_number[i] > UINT32_MAX)
			return false;
		ARRAY_PUSH(&tables->lines, { name, linkage_name, file, in->line_number[i] });
	}
	return true;
}

// Release 0.1 stored only a problem's text, and its words can no longer change.
static enum problem_kind decode_problem_kind(const Definitions *in, size_t index, const char *text)
{
	if (index >= in->n_location_problem_kind)
		return starts_with(text, "no debug file ") ? PROBLEM_NO_DEBUG_FILE : PROBLEM_OTHER;
	return in->location_problem_kind[index] < PROBLEM_KIND_COUNT ? in->location_problem_kind[index]
								     : PROBLEM_OTHER;
}

static bool decode_locations(struct tables *tables, const Definitions *in)
{
	if (!COLUMNS_FIT(tables->locations, in->n_location_start, in->n_location_symbol_offset,
			 in->n_location_bias, in->n_location_module, in->n_location_line_count,
			 in->n_location_problem))
		return false;
	uint64_t start = 0, bias = 0;
	for (size_t i = 0, problems = 0; i < in->n_location_start; i++) {
		const struct location_row *previous = &tables->locations.items[tables->locations.count - 1];
		uint32_t first_line = previous->first_line + previous->line_count;
		uint64_t line_count = in->location_line_count[i];
		if (!line_count || line_count > tables->lines.count - first_line ||
		    in->location_module[i] >= tables->modules.count ||
		    in->location_problem[i] >= tables->strings.entries.count)
			return false;
		start = decode_difference(in->location_start[i], start);
		bias = decode_difference(in->location_bias[i], bias);
		uint64_t file_offset = start + in->location_symbol_offset[i];
		uint32_t problem = in->location_problem[i];
		ARRAY_PUSH(&tables->locations,
			   { file_offset, file_offset + bias, in->location_symbol_offset[i],
			     in->location_module[i], first_line, line_count, problem,
			     problem ? decode_problem_kind(in, problems++, tables_text(tables, problem))
				     : PROBLEM_OTHER });
	}
	return true;
}

static bool decode_nodes(struct tables *tables, const Definitions *in, const struct tables_mark *before)
{
	struct cursor callers = cursor_over(in->node_caller.data, in->node_caller.len);
	struct cursor locations = cursor_over(in->node_location.data, in->node_location.len);
	struct cursor mappings = cursor_over(in->node_mapping.data, in->node_mapping.len);
	uint64_t highest_location = before->locations - 1;
	while (callers.left) {
		uint64_t distance = cursor_uleb(&callers), mapping_code = cursor_uleb(&mappings);
		if (distance >= tables->nodes.count || tables->nodes.count == MAX_ROWS)
			return false;
		uint32_t caller_number = tables->nodes.count - 1 - distance;
		const struct node_row *caller = &tables->nodes.items[caller_number];
		uint64_t location =
			decode_reference(cursor_uleb(&locations), caller->location, &highest_location);
		uint64_t mapping = decode_difference(mapping_code / 2, caller->mapping);
		if (!location || location >= tables->locations.count || mapping >= tables->mappings.count)
			return false;
		ARRAY_PUSH(&tables->nodes, { caller_number, location, mapping, mapping_code & 1 });
	}
	return !callers.overrun && !locations.overrun && !mappings.overrun && !locations.left &&
	       !mappings.left;
}

// Returns the kind of row that is bad, or NULL.
static const char *decode_rows(struct tables *tables, const Definitions *in)
{
	struct tables_mark before = tables_mark(tables);
	if (!decode_strings(tables, in))
		return "name";
	if (!decode_modules(tables, in))
		return "module";
	if (!decode_mappings(tables, in))
		return "mapping";
	if (!decode_lines(tables, in, &before))
		return "source line";
	if (!decode_locations(tables, in))
		return "location";
	return decode_nodes(tables, in, &before) ? NULL : "stack";
}

bool tables_decode(struct tables *tables, const uint8_t *record, size_t size, struct error *err)
{
	Definitions *in = size < RECORD_HEAD_BYTES
				  ? NULL
				  : unspool__definitions__unpack(NULL, size - RECORD_HEAD_BYTES,
								 record + RECORD_HEAD_BYTES);
	if (!in)
		return fail_damaged(err, "unreadable definitions");
	const char *bad_row = decode_rows(tables, in);
	unspool__definitions__free_unpacked(in, NULL);
	return !bad_row || fail_damaged(err, "bad definition of a %s", bad_row);
}

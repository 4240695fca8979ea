#include "symbolize/worker/line_table.h"

#include <dwarf.h>

#include "common/base/buffer.h"

struct path_entry {
	const char *name; // NULL for number 0 before DWARF 5.
	uint64_t directory;
	char *full_path; // Joined on first use.
};

typedef ARRAY(struct path_entry) path_list;

struct row {
	uint32_t offset; // From the start of its sequence.
	uint32_t file, line;
};

// A run of rows with rising addresses.
struct line_sequence {
	uint64_t start;
	size_t first_row, row_count;
};

struct line_table {
	const char *unit_directory;
	path_list directories, files;
	ARRAY(struct row) rows;
	ARRAY(struct line_sequence) sequences;
	struct range_map ranges; // To sequences.
};

struct header {
	const struct line_sections *sections;
	size_t offset_size;
	uint16_t version;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; // Of the standard opcodes, from 1.
};

// The registers of the line program, and the sequence that it is in.
struct line_machine {
	uint64_t address;
	uint32_t file, line;
	struct line_sequence sequence;
};

static void discard_unfinished(struct line_table *table)
{
	ARRAY_DEINIT(&table->directories);
	ARRAY_DEINIT(&table->files);
	ARRAY_DEINIT(&table->rows);
	ARRAY_DEINIT(&table->sequences);
	range_map_deinit(&table->ranges);
	free(table);
}

static const char *text_at(struct cursor section, uint64_t offset)
{
	cursor_take(&section, offset, 1);
	return cursor_text(&section);
}

struct field {
	const char *text;
	uint64_t number;
};

static struct field read_field(struct cursor *in, uint64_t form, const struct header *header)
{
	switch (form) {
	case DW_FORM_string:
		return (struct field){ .text = cursor_text(in) };
	case DW_FORM_line_strp:
		return (struct field){ text_at(header->sections->line_strings,
					       cursor_number(in, header->offset_size)) };
	case DW_FORM_strp:
		return (struct field){ text_at(header->sections->strings,
					       cursor_number(in, header->offset_size)) };
	case DW_FORM_udata:
		return (struct field){ .number = cursor_uleb(in) };
	case DW_FORM_data1:
		return (struct field){ .number = cursor_u8(in) };
	case DW_FORM_data2:
		return (struct field){ .number = cursor_u16(in) };
	case DW_FORM_data4:
		return (struct field){ .number = cursor_u32(in) };
	case DW_FORM_data8:
		return (struct field){ .number = cursor_u64(in) };
	case DW_FORM_data16:
		cursor_take(in, 16, 1);
		break;
	case DW_FORM_block:
		cursor_take(in, cursor_uleb(in), 1);
		break;
	default:
		in->overrun = true;
	}
	return (struct field){ 0 };
}

static void read_version_5_paths(struct cursor *in, const struct header *header, path_list *out)
{
	uint8_t field_count = cursor_u8(in);
	struct cursor format = *in;
	for (int i = 0; i < 2 * field_count; i++)
		cursor_uleb(in);
	for (uint64_t left = cursor_uleb(in); left && field_count && !in->overrun; left--) {
		struct path_entry entry = { 0 };
		struct cursor fields = format;
		for (int i = 0; i < field_count; i++) {
			uint64_t meaning = cursor_uleb(&fields);
			struct field field = read_field(in, cursor_uleb(&fields), header);
			if (meaning == DW_LNCT_path)
				entry.name = field.text;
			else if (meaning == DW_LNCT_directory_index)
				entry.directory = field.number;
		}
		ARRAY_PUSH(out, entry);
	}
}

static void read_older_paths(struct cursor *in, struct line_table *table)
{
	ARRAY_PUSH(&table->directories, { .name = table->unit_directory });
	for (const char *name; *(name = cursor_text(in));)
		ARRAY_PUSH(&table->directories, { .name = name });
	ARRAY_PUSH(&table->files, { 0 });
	for (const char *name; *(name = cursor_text(in));) {
		ARRAY_PUSH(&table->files, { .name = name, .directory = cursor_uleb(in) });
		cursor_uleb(in); // Time.
		cursor_uleb(in); // Size.
	}
}

// Leaves *unit at the line program.
static bool read_header(struct cursor *unit, struct header *header, struct line_table *table)
{
	header->version = cursor_u16(unit);
	if (header->version >= 5)
		cursor_take(unit, 2, 1); // Sizes of an address and a segment selector.
	struct cursor in = cursor_split(unit, cursor_number(unit, header->offset_size));
	header->instruction_size = cursor_u8(&in);
	cursor_take(&in, header->version >= 4 ? 2 : 1, 1); // Operations per instruction, and default_is_stmt.
	header->line_base = (int8_t)cursor_u8(&in);
	header->line_range = cursor_u8(&in);
	header->opcode_base = cursor_u8(&in);
	if (header->version < 2 || header->version > 5 || !header->line_range || !header->opcode_base)
		return false;
	header->operand_counts = cursor_take(&in, header->opcode_base - 1, 1);
	if (header->version >= 5) {
		read_version_5_paths(&in, header, &table->directories);
		read_version_5_paths(&in, header, &table->files);
	} else {
		read_older_paths(&in, table);
	}
	return !in.overrun;
}

// Of several rows at one address the last counts, and a row that changes nothing is left out.
static inline void add_row(struct line_table *table, struct line_machine *machine)
{
	struct line_sequence *sequence = &machine->sequence;
	if (table->rows.count == sequence->first_row)
		sequence->start = machine->address;
	struct row row = { (uint32_t)(machine->address - sequence->start), machine->file, machine->line };
	if (table->rows.count > sequence->first_row) {
		struct row *last = &table->rows.items[table->rows.count - 1];
		if (last->offset == row.offset)
			*last = row;
		if (last->line == row.line && last->file == row.file)
			return;
	}
	ARRAY_PUSH(&table->rows, row);
}

static struct line_machine start_sequence(const struct line_table *table)
{
	return (struct line_machine){ .file = 1, .line = 1, .sequence.first_row = table->rows.count };
}

static void end_sequence(struct line_table *table, struct line_machine *machine,
			 const struct code_layout *layout)
{
	struct line_sequence *sequence = &machine->sequence;
	sequence->row_count = table->rows.count - sequence->first_row;
	if (sequence->row_count && layout_is_code(layout, sequence->start)) {
		range_map_add(&table->ranges, (struct range){ sequence->start, machine->address,
							      (uint32_t)table->sequences.count });
		ARRAY_PUSH(&table->sequences, *sequence);
	} else {
		table->rows.count = sequence->first_row;
	}
	*machine = start_sequence(table);
}

static inline void run_standard_opcode(struct cursor *in, uint8_t opcode, const struct header *header,
				       struct line_machine *machine)
{
	switch (opcode) {
	case DW_LNS_advance_pc:
		machine->address += cursor_uleb(in) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		machine->line += (uint32_t)cursor_sleb(in);
		break;
	case DW_LNS_set_file:
		machine->file = (uint32_t)cursor_uleb(in);
		break;
	case DW_LNS_const_add_pc:
		machine->address +=
			(255U - header->opcode_base) / header->line_range * header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += cursor_u16(in);
		break;
	default:
		for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
			cursor_uleb(in);
	}
}

static bool run_program(struct cursor in, const struct header *header, struct line_table *table,
			const struct code_layout *layout)
{
	struct line_machine machine = start_sequence(table);
	while (in.left) {
		uint8_t opcode = cursor_u8(&in);
		if (opcode >= header->opcode_base) {
			unsigned step = opcode - header->opcode_base;
			machine.address += step / header->line_range * header->instruction_size;
			machine.line += (uint32_t)header->line_base + step % header->line_range;
			add_row(table, &machine);
		} else if (opcode == DW_LNS_copy) {
			add_row(table, &machine);
		} else if (opcode) {
			run_standard_opcode(&in, opcode, header, &machine);
		} else {
			struct cursor operands = cursor_split(&in, cursor_uleb(&in));
			uint8_t extended = cursor_u8(&operands);
			if (extended == DW_LNE_set_address)
				machine.address = cursor_number(&operands, operands.left);
			else if (extended == DW_LNE_end_sequence)
				end_sequence(table, &machine, layout);
		}
	}
	range_map_finish(&table->ranges);
	return !in.overrun;
}

struct line_table *line_table_read(const struct line_sections *sections, uint64_t offset,
				   const char *directory, const struct code_layout *layout)
{
	struct line_table *table = NEW(struct line_table, .unit_directory = directory);
	struct header header = { .sections = sections, .offset_size = 4 };
	struct cursor in = sections->line;
	cursor_take(&in, offset, 1);
	uint64_t size = cursor_u32(&in);
	if (size == DWARF3_LENGTH_64_BIT) {
		header.offset_size = 8;
		size = cursor_u64(&in);
	}
	struct cursor unit = cursor_split(&in, size);
	if (read_header(&unit, &header, table) && run_program(unit, &header, table, layout))
		return table;
	discard_unfinished(table);
	return NULL;
}

static void append_path(struct buffer *path, const char *part)
{
	if (!part || !*part)
		return;
	if (*part == '/')
		path->size = 0;
	if (path->size && path->bytes[path->size - 1] != '/')
		buffer_append_u8(path, '/');
	buffer_append_text(path, part);
}

const char *line_table_file(struct line_table *table, uint64_t number)
{
	struct path_entry *file = number < table->files.count ? &table->files.items[number] : NULL;
	if (!file || !file->name || !*file->name)
		return NULL;
	if (!file->full_path) {
		SCOPED_BUFFER struct buffer path = { 0 };
		if (file->directory) // Directory 0 is the unit's own.
			append_path(&path, table->unit_directory);
		if (file->directory < table->directories.count)
			append_path(&path, table->directories.items[file->directory].name);
		append_path(&path, file->name);
		file->full_path = xstrdup(buffer_text(&path));
	}
	return file->full_path;
}

struct source_position line_table_find(struct line_table *table, uint64_t address)
{
	const struct range *range = range_map_find(&table->ranges, address);
	if (!range)
		return (struct source_position){ 0 };
	const struct line_sequence *sequence = &table->sequences.items[range->value];
	const struct row *row = &table->rows.items[sequence->first_row];
	for (size_t count = sequence->row_count; count > 1;) {
		size_t half = count / 2;
		if (row[half].offset <= address - sequence->start)
			row += half;
		count -= half;
	}
	return (struct source_position){ line_table_file(table, row->file), row->line };
}

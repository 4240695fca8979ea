// The structures are pcHeader, moduledata, _func and inlinedCall in Go's src/runtime.
#include "common/elf/pclntab.h"

#include <gelf.h>

#include "common/elf/elf_tables.h"

// What Go 1.20 moved. Offsets are in bytes.
struct pclntab_layout {
	uint32_t magic;
	uint8_t function_size; // Its last four bytes are funcID, flag, padding and nfuncdata.
	uint8_t call_size, call_name, call_parent_pc;
};

static const struct pclntab_layout layouts[] = {
	{ 0xfffffff0, .function_size = 40, .call_size = 20, .call_name = 12, .call_parent_pc = 16 },
	{ 0xfffffff1, .function_size = 44, .call_size = 16, .call_name = 4, .call_parent_pc = 8 },
};

// Offsets in a function's record. Its table of values by address, then its funcdata, follow the record.
enum { FUNC_NAME = 4, FUNC_PCSP = 16, FUNC_PCFILE = 20, FUNC_PCLINE = 24, FUNC_NPCDATA = 28, FUNC_UNIT = 32 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };

// Positions among the words of moduledata. That of gofunc changes with releases that keep the table's magic.
enum {
	MODULE_HEADER,
	MODULE_NAMES,
	MODULE_MAX_PC = 21,
	MODULE_TEXT,
	MODULE_FIRST_GOFUNC = 38,
	MODULE_WORDS = 48
};

enum { FUNCTAB_ROW_BYTES = 8 }; // The function's offset in the text, then that of its record.

static struct cursor skipping(struct cursor in, uint64_t bytes)
{
	cursor_take(&in, bytes, 1);
	return in;
}

// Yields 0 beyond the end.
static uint32_t u32_at(struct cursor in, uint64_t offset)
{
	in = skipping(in, offset);
	return cursor_u32(&in);
}

static const char *text_at(struct cursor in, uint64_t offset)
{
	in = skipping(in, offset);
	return cursor_text(&in);
}

// A table is a run of pairs: a change of the value, and for how many instructions the new value holds.
// Returns -1 where there is no value.
static int32_t value_at(const struct pclntab *table, uint32_t offset, uint64_t into_function)
{
	struct cursor in = skipping(table->values, offset);
	uint32_t value = UINT32_MAX;
	for (uint64_t covered = 0; offset;) {
		uint32_t zigzag = (uint32_t)cursor_uleb(&in);
		if (in.overrun || (!zigzag && covered))
			break;
		value += (zigzag >> 1) ^ -(zigzag & 1);
		covered += cursor_uleb(&in) * table->instruction_size;
		if (into_function < covered)
			return (int32_t)value;
	}
	return -1;
}

static int32_t field_value_at(const struct pclntab *table, const struct go_function *function, size_t field,
			      uint64_t address)
{
	return value_at(table, u32_at(function->record, field), address - function->start);
}

static uint64_t function_start(const struct pclntab *table, size_t index)
{
	return table->text + u32_at(table->functions, index * FUNCTAB_ROW_BYTES);
}

static struct go_function function_at(const struct pclntab *table, size_t index)
{
	struct cursor record =
		skipping(table->functions, u32_at(table->functions, index * FUNCTAB_ROW_BYTES + 4));
	uint8_t flags = u32_at(record, table->layout->function_size - 4) >> 8;
	return (struct go_function){ function_start(table, index),
				     text_at(table->names, u32_at(record, FUNC_NAME)), flags & FLAG_TOP_FRAME,
				     flags & FLAG_WRITES_SP, record };
}

// Gives where the function's inlined calls are listed, relative to the table's funcdata.
static bool inline_tree_of(const struct pclntab *table, const struct go_function *function, uint32_t *out)
{
	uint64_t size = table->layout->function_size, pcdata_count = u32_at(function->record, FUNC_NPCDATA);
	uint32_t funcdata_count = u32_at(function->record, size - 4) >> 24;
	*out = u32_at(function->record, size + (pcdata_count + FUNCDATA_INLINE_TREE) * sizeof(uint32_t));
	return pcdata_count > PCDATA_INLINE_INDEX && funcdata_count > FUNCDATA_INLINE_TREE &&
	       *out != UINT32_MAX;
}

// Whether, reckoned from this address, the first few trees start with a real name and a call in their
// function.
static bool is_funcdata(const struct pclntab *table, uint64_t address)
{
	enum { TREES_CHECKED = 8 };
	size_t checked = 0;
	for (size_t i = 0; i < table->function_count && checked < TREES_CHECKED; i++) {
		struct go_function function = function_at(table, i);
		uint32_t tree;
		if (!inline_tree_of(table, &function, &tree))
			continue;
		struct cursor call = elf_file_cursor_at(table->file, address + tree);
		uint32_t name = u32_at(call, table->layout->call_name);
		if (!call.left || name >= table->names.left || (name && table->names.next[name - 1]) ||
		    function.start + u32_at(call, table->layout->call_parent_pc) >=
			    function_start(table, i + 1))
			return false;
		checked += name != 0;
	}
	return checked;
}

static const struct pclntab_layout *layout_at(const struct elf_file *file, uint64_t address)
{
	struct cursor header = elf_file_cursor_at(file, address);
	uint32_t magic = cursor_u32(&header);
	if (cursor_u16(&header) || !cursor_u8(&header) || cursor_u8(&header) != elf_word_size(file))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].magic == magic)
			return &layouts[i];
	return NULL;
}

// In a position-independent file, some linkers leave an address only in the relocation of its word.
static void read_module(const struct elf_file *file, uint64_t address, uint64_t words[MODULE_WORDS])
{
	struct cursor in = elf_file_cursor_at(file, address);
	for (size_t i = 0; i < MODULE_WORDS; i++)
		words[i] = cursor_number(&in, elf_word_size(file));
	if (words[MODULE_HEADER])
		return;
	const struct relocation_list relocations = relocation_list_other(file);
	for (size_t i = 0; i < relocations.count; i++) {
		struct relocation relocation = relocation_list_at(&relocations, i);
		uint64_t index = (relocation.slot - address) / elf_word_size(file);
		if (index < MODULE_WORDS && !relocation.symbol)
			words[index] = relocation.addend;
	}
}

// Fills in the table if the runtime's moduledata is at this address.
static bool try_module(struct pclntab *out, const struct elf_file *file, uint64_t address)
{
	uint64_t module[MODULE_WORDS];
	read_module(file, address, module);
	struct pclntab table = { file, layout_at(file, module[MODULE_HEADER]), .text = module[MODULE_TEXT] };
	if (!table.layout)
		return false;
	const struct cursor whole = elf_file_cursor_at(file, module[MODULE_HEADER]);
	struct cursor header = skipping(whole, 6);
	table.instruction_size = (uint8_t)cursor_u16(&header);
	table.function_count = cursor_number(&header, elf_word_size(file));
	cursor_take(&header, 2,
		    elf_word_size(file)); // The count of files, and a copy of `text` until Go 1.25.
	struct cursor *parts[] = { &table.names, &table.units, &table.files, &table.values,
				   &table.functions };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = skipping(whole, cursor_number(&header, elf_word_size(file)));
	// The ends disagree if another linker has put code of its own between Go's functions.
	if (table.function_count >= table.functions.left / FUNCTAB_ROW_BYTES ||
	    function_start(&table, table.function_count) != module[MODULE_MAX_PC])
		return false;
	for (size_t i = MODULE_FIRST_GOFUNC; i < MODULE_WORDS && !table.funcdata; i++)
		if (is_funcdata(&table, module[i]))
			table.funcdata = module[i];
	*out = table;
	return true;
}

// moduledata starts with the addresses of the table's header and of the names, which closely follow that.
static bool search_segment(struct pclntab *table, const struct elf_file *file,
			   const struct elf_segment *segment)
{
	enum { LARGEST_HEADER = 256 };
	const size_t word = elf_word_size(file);
	uint64_t address = ALIGN_UP(segment->address, word);
	struct cursor in = elf_file_cursor_at(file, address);
	for (uint64_t header = cursor_number(&in, word), names; in.left; header = names, address += word) {
		names = cursor_number(&in, word);
		if (names > header && names - header <= LARGEST_HEADER && layout_at(file, header) &&
		    try_module(table, file, address))
			return true;
	}
	return false;
}

static void search_relocations(struct pclntab *table, const struct elf_file *file)
{
	enum { MOST_CANDIDATES = 8 }; // Each costs a pass over the relocations.
	const struct relocation_list relocations = relocation_list_other(file);
	for (size_t i = 0, tried = 0; i < relocations.count && tried < MOST_CANDIDATES; i++) {
		struct relocation relocation = relocation_list_at(&relocations, i);
		if (!layout_at(file, relocation.addend))
			continue;
		if (try_module(table, file, relocation.slot))
			return;
		tried++;
	}
}

static bool may_be_go(const struct elf_file *file)
{
	return elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab") ||
	       !elf_nextscn(file->elf, NULL);
}

// The table is found through moduledata, because it has no section of its own in a position-independent file
// that a C linker made, and because since Go 1.26 only moduledata says where the text starts.
void pclntab_init(struct pclntab *table, const struct elf_file *file)
{
	*table = (struct pclntab){ 0 };
	if (!may_be_go(file))
		return;
	// Writable data is in the last segments.
	for (size_t i = file->segments.count; i-- && !file->segments.items[i].is_executable;)
		if (search_segment(table, file, &file->segments.items[i]))
			return;
	search_relocations(table, file);
}

bool pclntab_function_at(const struct pclntab *table, size_t index, struct go_function *out)
{
	*out = function_at(table, index);
	// Go's linker also lists the C functions that it links itself, but has no tables for them.
	return *out->name && u32_at(out->record, FUNC_PCSP);
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *out)
{
	size_t started = PARTITION_POINT(i, table->function_count, function_start(table, i) <= address);
	return started && address < function_start(table, started) &&
	       pclntab_function_at(table, started - 1, out);
}

bool pclntab_frame_size(const struct pclntab *table, const struct go_function *function, uint64_t address,
			uint32_t *out)
{
	int32_t size = field_value_at(table, function, FUNC_PCSP, address);
	*out = (uint32_t)size;
	return size >= 0;
}

static const char *file_at(const struct pclntab *table, const struct go_function *function, uint64_t address)
{
	int32_t number = field_value_at(table, function, FUNC_PCFILE, address);
	uint64_t index = (uint64_t)u32_at(function->record, FUNC_UNIT) + (uint32_t)number;
	const char *path =
		number < 0 ? "" : text_at(table->files, u32_at(table->units, index * sizeof(uint32_t)));
	return *path ? path : NULL;
}

bool pclntab_source_frame(const struct pclntab *table, const struct go_function *function, uint64_t *address,
			  struct go_frame *out)
{
	const struct pclntab_layout *layout = table->layout;
	int32_t line = field_value_at(table, function, FUNC_PCLINE, *address);
	*out = (struct go_frame){ function->name, file_at(table, function, *address),
				  (uint32_t)MAX(line, 0) };
	uint32_t tree;
	if (!table->funcdata || !inline_tree_of(table, function, &tree))
		return false;
	int32_t index = field_value_at(
		table, function, layout->function_size + PCDATA_INLINE_INDEX * sizeof(uint32_t), *address);
	if (index < 0)
		return false;
	struct cursor call =
		elf_file_cursor_at(table->file, table->funcdata + tree + (uint64_t)index * layout->call_size);
	if (call.left < layout->call_size)
		return false;
	out->name = text_at(table->names, u32_at(call, layout->call_name));
	*address = function->start + u32_at(call, layout->call_parent_pc);
	return true;
}

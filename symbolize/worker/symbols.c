#include "symbolize/worker/symbols.h"

#include "common/base/text.h"
#include "common/pool/worker.h"

struct candidate {
	struct elf_symbol symbol;
	uint8_t table;
};

struct index_builder {
	const struct symbols *symbols;
	const struct code_layout *layout;
	ARRAY(struct candidate) candidates;
	ARRAY(struct code_symbol) index;
	struct range_map sized, labels;
};

// The ranges of the two maps follow this, and then the symbols.
struct symbol_index_header {
	size_t sized_count, label_count;
	size_t name_bytes[SYMBOL_TABLE_COUNT];
};

static bool may_name_code(const struct elf_symbol *symbol)
{
	if (!symbol->is_defined)
		return false;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
		return symbol->name[0];
	// Not arm64's $x and $d, nor the marks that assemblers, annobin and linkers leave.
	return symbol->type == STT_NOTYPE && !strchr("$.", symbol->name[0]) &&
	       !starts_with(symbol->name, "__start_") && !starts_with(symbol->name, "__stop_");
}

static void add_table(struct index_builder *builder, uint8_t table)
{
	const struct symbol_list *list = &builder->symbols->tables[table];
	for (size_t i = 0; i < list->count; i++) {
		struct elf_symbol symbol = symbol_list_at(list, i);
		if (may_name_code(&symbol) && layout_is_code(builder->layout, symbol.address))
			ARRAY_PUSH(&builder->candidates, { symbol, table });
	}
	worker_progress();
}

// Returns where the function leads if it is a single jump, perhaps after a landing pad; else 0.
static uint64_t only_jump_of(const struct elf_symbol *function, const struct elf_file *file)
{
	enum {
		X86_JUMP = 0xe9,
		X86_JUMP_SIZE = 5,
		ARM64_JUMP = 0x5,
		ARM64_JUMP_SIZE = 4,
		LANDING_PAD_SIZE = 4
	};
	bool is_arm64 = file->machine == EM_AARCH64;
	uint64_t jump_size = is_arm64 ? ARM64_JUMP_SIZE : X86_JUMP_SIZE,
		 end = function->address + function->size;
	size_t size;
	const uint8_t *jump = elf_file_bytes_at(file, end - jump_size, &size);
	if (!jump || size < jump_size ||
	    (function->size != jump_size && function->size != LANDING_PAD_SIZE + jump_size))
		return 0;
	if (is_arm64) // The low 26 bits count instructions, and are signed.
		return load_u32(jump) >> 26 == ARM64_JUMP
			       ? end - jump_size + (uint64_t)((int32_t)(load_u32(jump) << 6) / 16)
			       : 0;
	bool is_x86 = file->machine == EM_X86_64 || file->machine == EM_386;
	return is_x86 && jump[0] == X86_JUMP ? end + (uint64_t)(int32_t)load_u32(jump + 1) : 0;
}

static void follow_jumps(struct index_builder *builder)
{
	enum { NOP_SIZE = 4 };
	const struct elf_file *file = builder->layout->file;
	for (size_t i = 0, count = builder->candidates.count; i < count; i++) {
		struct candidate more = builder->candidates.items[i];
		struct elf_symbol *symbol = &more.symbol;
		bool is_trampoline =
			file->machine == EM_AARCH64 && starts_with(symbol->name, "__kernel_rt_sigreturn");
		symbol->address = is_trampoline ? symbol->address - NOP_SIZE : only_jump_of(symbol, file);
		symbol->size = is_trampoline ? NOP_SIZE : 0;
		if (layout_is_code(builder->layout, symbol->address))
			ARRAY_PUSH(&builder->candidates, more);
	}
}

static bool is_old_version(const struct elf_symbol *symbol)
{
	const char *version = strchr(symbol->name, '@');
	return symbol->is_old_version || (version && version[1] != '@');
}

static size_t reserved_prefix_length(const char *name)
{
	// The vDSO's own spelling tells its frames from those of libc's wrappers.
	return starts_with(name, "__vdso_") ? 0 : strspn(name, "_");
}

// Orders aliases so that the name which programmers write comes first: malloc, not __libc_malloc.
static int compare_aliases(const struct elf_symbol *a, const struct elf_symbol *b)
{
	return COMPARE(!a->size, !b->size) ?:
	       COMPARE(a->type != STT_GNU_IFUNC, b->type != STT_GNU_IFUNC) ?:
	       COMPARE(a->type == STT_NOTYPE, b->type == STT_NOTYPE) ?:
	       COMPARE(is_old_version(a), is_old_version(b)) ?:
	       COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL) ?:
	       COMPARE(reserved_prefix_length(a->name), reserved_prefix_length(b->name)) ?:
	       COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK) ?:
	       COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")) ?: strcmp(a->name, b->name);
}

static void index_symbol(struct index_builder *builder, const struct candidate *candidate, bool follows_alias)
{
	const struct elf_symbol *symbol = &candidate->symbol;
	const char *names = (const char *)builder->symbols->tables[candidate->table].names.next;
	ARRAY_PUSH(&builder->index, { symbol->address, (uint32_t)(symbol->name - names), candidate->table,
				      symbol->binding == STB_WEAK, symbol->size > 0, follows_alias });
}

// Indexes the candidates at one address, the best last. Returns the next range, which is of another address.
static const struct range *index_address(struct index_builder *builder, const struct range *range,
					 const struct range *end)
{
	const uint64_t address = range->start;
	const size_t first = builder->index.count;
	struct candidate kept = builder->candidates.items[range->value];
	while (++range < end && range->start == address) {
		const struct candidate *other = &builder->candidates.items[range->value];
		int order = compare_aliases(&other->symbol, &kept.symbol);
		const struct candidate *loser = order < 0 ? &kept : other;
		uint64_t size = MAX(kept.symbol.size, other->symbol.size);
		if (order && size && other->symbol.size == kept.symbol.size && loser->symbol.type == STT_FUNC)
			index_symbol(builder, loser, builder->index.count > first);
		if (order < 0)
			kept = *other;
		kept.symbol.size = size;
	}
	const uint64_t size = kept.symbol.size,
		       room = range_map_find(&builder->layout->code, address)->end - address;
	range_map_add(
		size ? &builder->sized : &builder->labels,
		(struct range){ address, address + MIN(size ?: room, room), (uint32_t)builder->index.count });
	index_symbol(builder, &kept, builder->index.count > first);
	return range;
}

static void index_candidates(struct index_builder *builder)
{
	SCOPED(range_map_deinit) struct range_map order = { 0 };
	for (uint32_t i = 0; i < builder->candidates.count; i++)
		ARRAY_PUSH(&order.ranges, { builder->candidates.items[i].symbol.address, .value = i });
	range_map_sort(&order);
	const struct range *range = order.ranges.items, *end = range + order.ranges.count;
	while (range < end)
		range = index_address(builder, range, end);
	ARRAY_DEINIT(&builder->candidates);
	range_map_finish(&builder->sized);
	range_map_finish(&builder->labels);
	worker_progress();
}

static struct buffer build_index(const struct symbols *symbols, const struct code_layout *layout)
{
	struct index_builder builder = { symbols, layout };
	for (size_t table = 0; table < SYMBOL_TABLE_COUNT; table++)
		add_table(&builder, (uint8_t)table);
	if (symbols->is_vdso)
		follow_jumps(&builder);
	index_candidates(&builder);
	struct symbol_index_header header = { builder.sized.ranges.count, builder.labels.ranges.count };
	for (size_t table = 0; table < SYMBOL_TABLE_COUNT; table++)
		header.name_bytes[table] = symbols->tables[table].names.left;
	struct buffer out = { 0 };
	buffer_append(&out, &header, sizeof(header));
	range_map_pack(&builder.sized, &out);
	range_map_pack(&builder.labels, &out);
	buffer_append(&out, builder.index.items, builder.index.count * sizeof(struct code_symbol));
	ARRAY_DEINIT(&builder.index);
	return out;
}

// Another worker has other tables if a download brought the debug file for only one of the two.
static bool is_of_these_tables(const struct symbol_index_header *header, const struct symbols *symbols)
{
	for (size_t table = 0; table < SYMBOL_TABLE_COUNT; table++)
		if (header->name_bytes[table] != symbols->tables[table].names.left)
			return false;
	return true;
}

void symbols_load(struct symbols *symbols, const struct code_layout *layout, struct shared_part part)
{
	enum { FEW_SYMBOLS = 2000 }; // Indexing them is quicker than asking the head for an index.
	size_t count = 0;
	for (size_t table = 0; table < SYMBOL_TABLE_COUNT; table++)
		count += symbols->tables[table].count;
	if (count >= FEW_SYMBOLS && !shared_part_find(&part))
		shared_part_publish(&part, build_index(symbols, layout));
	if (!part.bytes || !is_of_these_tables(part.bytes, symbols))
		part.bytes = build_index(symbols, layout).bytes;
	symbols->header = part.bytes;
	const void *next = symbols->header + 1;
	symbols->sized = range_map_unpack(&next, symbols->header->sized_count);
	symbols->labels = range_map_unpack(&next, symbols->header->label_count);
	symbols->index = next;
}

// Whether no other function begins, and the label's own does not end, between it and the address.
static bool label_reaches(const struct symbols *symbols, struct code_layout *layout, uint64_t label,
			  uint64_t address)
{
	const struct range *symbol = range_map_find_from(&symbols->sized, label);
	if (symbol && symbol->start <= address)
		return false;
	const struct fde_index *functions = layout_functions(layout);
	struct fde own;
	return address <
	       (fde_index_find(functions, label, &own) ? own.end : fde_index_next_start(functions, label));
}

const struct code_symbol *symbols_find(const struct symbols *symbols, struct code_layout *layout,
				       uint64_t address)
{
	const struct range *range =
		range_map_find(&symbols->sized, address) ?: range_map_find(&symbols->labels, address);
	const struct code_symbol *symbol = range ? &symbols->index[range->value] : NULL;
	return symbol && (symbol->has_size || label_reaches(symbols, layout, symbol->address, address))
		       ? symbol
		       : NULL;
}

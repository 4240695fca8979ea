#include "symbolize/worker/symbols.h"

#include "common/base/text.h"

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

void symbols_add(struct symbols *symbols, struct symbol_list list, const struct code_layout *layout)
{
	for (size_t i = 0; i < list.count; i++) {
		struct elf_symbol symbol = symbol_list_at(&list, i);
		if (may_name_code(&symbol) && layout_is_code(layout, symbol.address))
			ARRAY_PUSH(&symbols->entries, symbol);
	}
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

void symbols_follow_jumps(struct symbols *symbols, const struct code_layout *layout)
{
	enum { NOP_SIZE = 4 };
	for (size_t i = 0, count = symbols->entries.count; i < count; i++) {
		struct elf_symbol more = symbols->entries.items[i];
		bool is_trampoline = layout->file->machine == EM_AARCH64 &&
				     starts_with(more.name, "__kernel_rt_sigreturn");
		more.address = is_trampoline ? more.address - NOP_SIZE : only_jump_of(&more, layout->file);
		more.size = is_trampoline ? NOP_SIZE : 0;
		if (more.address && layout_is_code(layout, more.address))
			ARRAY_PUSH(&symbols->entries, more);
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

static void keep_alias(struct symbols *symbols, const struct elf_symbol *symbol)
{
	if (symbol->type != STT_FUNC || !symbol->size)
		return;
	struct table_entry *first = table_put(&symbols->first_alias, symbol->address);
	ARRAY_PUSH(&symbols->aliases, { *symbol, (uint32_t)first->number });
	first->number = symbols->aliases.count;
}

static void merge_aliases(struct symbols *symbols)
{
	SCOPED(table_deinit) struct table kept_at = { 0 }; // An index plus one, by address.
	table_reserve(&kept_at, symbols->entries.count);
	size_t count = 0;
	ARRAY_EACH (symbol, &symbols->entries) {
		struct table_entry *entry = table_put(&kept_at, symbol->address);
		if (!entry->number) {
			symbols->entries.items[count++] = *symbol;
			entry->number = count;
			continue;
		}
		struct elf_symbol *kept = &symbols->entries.items[entry->number - 1];
		uint64_t size = MAX(kept->size, symbol->size);
		int order = compare_aliases(symbol, kept);
		if (order && symbol->size == kept->size)
			keep_alias(symbols, order < 0 ? kept : symbol);
		if (order < 0)
			*kept = *symbol;
		kept->size = size;
	}
	symbols->entries.count = count;
}

void symbols_finish(struct symbols *symbols, const struct code_layout *layout)
{
	merge_aliases(symbols);
	for (uint32_t i = 0; i < symbols->entries.count; i++) {
		const struct elf_symbol *symbol = &symbols->entries.items[i];
		uint64_t room = range_map_find(&layout->code, symbol->address)->end - symbol->address;
		range_map_add(symbol->size ? &symbols->sized : &symbols->labels,
			      (struct range){ symbol->address,
					      symbol->address + MIN(symbol->size ?: room, room), i });
	}
	range_map_finish(&symbols->sized);
	range_map_finish(&symbols->labels);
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

const struct elf_symbol *symbols_find(const struct symbols *symbols, struct code_layout *layout,
				      uint64_t address)
{
	const struct range *range =
		range_map_find(&symbols->sized, address) ?: range_map_find(&symbols->labels, address);
	const struct elf_symbol *symbol = range ? &symbols->entries.items[range->value] : NULL;
	return symbol && (symbol->size || label_reaches(symbols, layout, symbol->address, address)) ? symbol
												    : NULL;
}

const struct symbol_alias *symbols_first_alias(const struct symbols *symbols, const struct elf_symbol *symbol)
{
	const struct table_entry *first = table_find(&symbols->first_alias, symbol->address);
	return first ? &symbols->aliases.items[first->number - 1] : NULL;
}

const struct symbol_alias *symbols_next_alias(const struct symbols *symbols, const struct symbol_alias *alias)
{
	return alias->next ? &symbols->aliases.items[alias->next - 1] : NULL;
}

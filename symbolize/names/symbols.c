#include "symbolize/names/symbols.h"

#include "common/base/table.h"
#include "common/base/text.h"

void symbols_deinit(struct symbols *symbols)
{
	ARRAY_DEINIT(&symbols->entries);
	range_map_deinit(&symbols->ranges);
}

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

void symbols_add(struct symbols *symbols, struct symbol_list list, const struct layout *layout)
{
	for (size_t i = 0; i < list.count; i++) {
		struct elf_symbol symbol = symbol_list_at(&list, i);
		if (may_name_code(&symbol) && layout_is_code(layout, symbol.address))
			ARRAY_PUSH(&symbols->entries, symbol);
	}
}

void symbols_follow_jumps(struct symbols *symbols, const struct layout *layout)
{
	enum { JUMP = 0xe9, JUMP_SIZE = 5, ENDBR_SIZE = 4 };
	if (layout->file->machine != EM_X86_64 && layout->file->machine != EM_386)
		return;
	for (size_t i = 0, count = symbols->entries.count; i < count; i++) {
		struct elf_symbol body = symbols->entries.items[i];
		if (body.size != JUMP_SIZE && body.size != ENDBR_SIZE + JUMP_SIZE)
			continue;
		uint64_t end = body.address + body.size;
		size_t size;
		const uint8_t *jump = elf_file_bytes_at(layout->file, end - JUMP_SIZE, &size);
		if (!jump || size < JUMP_SIZE || jump[0] != JUMP)
			continue;
		body.address = end + (uint64_t)(int32_t)load_u32(jump + 1);
		body.size = 0;
		if (layout_is_code(layout, body.address))
			ARRAY_PUSH(&symbols->entries, body);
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

static void merge_aliases(struct symbols *symbols)
{
	SCOPED(table_deinit) struct table kept_at = { 0 }; // An index plus one, by address.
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
		if (compare_aliases(symbol, kept) < 0)
			*kept = *symbol;
		kept->size = size;
	}
	symbols->entries.count = count;
}

// A label's range is cut where the next symbol starts by the rules of the range map.
static uint64_t label_end(const struct range_map *sized, struct layout *layout, uint64_t address)
{
	const struct range *symbol = range_map_find_from(sized, address);
	if (symbol && symbol->start <= address)
		return address; // It only marks a place in that function.
	uint64_t end = symbol ? symbol->start : UINT64_MAX;
	const struct range *function = range_map_find_from(layout_functions(layout), address);
	if (function)
		end = MIN(end, function->start <= address ? function->end : function->start);
	return end;
}

static struct range range_of(const struct symbols *symbols, const struct elf_symbol *symbol,
			     const struct layout *layout, uint64_t size)
{
	uint64_t room = range_map_find(&layout->code, symbol->address)->end - symbol->address;
	return (struct range){ symbol->address, symbol->address + MIN(size, room),
			       (uint32_t)(symbol - symbols->entries.items) };
}

void symbols_finish(struct symbols *symbols, struct layout *layout)
{
	merge_aliases(symbols);
	ARRAY_EACH (symbol, &symbols->entries)
		range_map_add(&symbols->ranges, range_of(symbols, symbol, layout, symbol->size));
	range_map_finish(&symbols->ranges);

	SCOPED(range_map_deinit) struct range_map labels = { 0 };
	ARRAY_EACH (symbol, &symbols->entries) {
		if (symbol->size)
			continue;
		uint64_t end = label_end(&symbols->ranges, layout, symbol->address);
		range_map_add(&labels, range_of(symbols, symbol, layout, end - symbol->address));
	}
	ARRAY_EACH (label, &labels.ranges)
		range_map_add(&symbols->ranges, *label);
	range_map_finish(&symbols->ranges);
}

const struct elf_symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const struct range *range = range_map_find(&symbols->ranges, address);
	return range ? &symbols->entries.items[range->value] : NULL;
}

#include "symbolize/worker/kallsyms.h"

#include <ctype.h>

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/base/units.h"
#include "common/pool/cache_entry.h"
#include "common/pool/worker.h"

#define MAX_FILE_BYTES (256 * MIB)
enum {
	READ_BYTES = 64 * 1024,
	MAX_LINE_BYTES = 4096,
	PAGE_BYTES = 4096,
	MAX_MODULE_FUNCTION_BYTES = 64 * 1024
};

struct symbol {
	uint64_t address;
	uint32_t name;  // Its offset in `names`, which also gives the order in the file.
	uint16_t owner; // 0 for the image; it changes with the module.
	bool is_code;   // Other symbols only mark where the code before them ends.
};

// Sorted by address. In the cache it is the count, the symbols and the names.
struct kernel_symbol_list {
	const struct symbol *items;
	size_t count;
	const char *names;
};

struct kallsyms {
	int fd; // -1 once everything is read and sorted.
	uint64_t bytes_read;
	struct buffer unparsed;
	ARRAY(struct symbol) list;
	struct buffer names;
	char *module; // The latest one named.
	uint16_t module_count;
	uint64_t image_start; // Of its first function.
	bool is_hidden;

	const struct cache_key *key; // NULL if the list is not cached.
	struct kernel_symbol_list cached;
	size_t checked_count,
		stored_count; // The length of `list`, and the number in the cache, at the last update.
};

static uint16_t owner_number(struct kallsyms *symbols, const char *module)
{
	if (!*module)
		return 0;
	if (!symbols->module || strcmp(symbols->module, module) != 0) {
		free(symbols->module);
		symbols->module = xstrdup(module);
		symbols->module_count = symbols->module_count % UINT16_MAX + 1;
	}
	return symbols->module_count;
}

// Several times quicker than strtoull, which was a fifth of the cost of reading the list.
static uint64_t parse_address(char *text, char **rest)
{
	uint64_t address = 0;
	for (*rest = text; isxdigit((unsigned char)**rest); ++*rest)
		address = address << 4 | ((**rest & 0xf) + (**rest > '9' ? 9 : 0));
	return address;
}

static bool marks_end_of_code(const char *name)
{
	return name[0] == '_' && name[1] == 'e' && (!strcmp(name, "_etext") || !strcmp(name, "_einittext"));
}

static void parse_line(struct kallsyms *symbols, char *line)
{
	char *rest;
	uint64_t address = parse_address(line, &rest);
	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;
	bool is_code = tolower(rest[1]) == 't' || tolower(rest[1]) == 'w';
	if (!address) {
		symbols->is_hidden |= is_code;
		return;
	}
	char *name = rest + 3, *name_end = name + strcspn(name, " \t\r");
	uint16_t owner = *name_end ? owner_number(symbols, name_end + strspn(name_end, " \t\r")) : 0;
	*name_end = '\0';
	is_code = is_code && *name && !marks_end_of_code(name);
	if (is_code && !symbols->image_start)
		symbols->image_start = address;
	ARRAY_PUSH(&symbols->list, { address, (uint32_t)symbols->names.size, owner, is_code });
	buffer_append(&symbols->names, name, (size_t)(name_end - name) + 1);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

static void read_more(struct kallsyms *symbols)
{
	struct buffer *text = &symbols->unparsed;
	buffer_reserve(text, READ_BYTES);
	ssize_t got = read(symbols->fd, text->bytes + text->size, READ_BYTES);
	text->size += (size_t)MAX(got, 0);
	symbols->bytes_read += (uint64_t)MAX(got, 0);
	if (got <= 0)
		buffer_append_u8(text, '\n');
	char *line = (char *)text->bytes, *end = line + text->size;
	for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
		*newline = '\0';
		parse_line(symbols, line);
	}
	buffer_discard(text, (size_t)(line - (char *)text->bytes));
	worker_progress();
	if (got <= 0 || text->size > MAX_LINE_BYTES || symbols->bytes_read > MAX_FILE_BYTES ||
	    (symbols->is_hidden && !symbols->list.count)) {
		close(fd_take(&symbols->fd));
		ARRAY_SORT(&symbols->list, compare_symbols);
	}
}

// Whether what is still unread cannot change the answer for this address.
static bool has_read_past(const struct kallsyms *symbols, uint64_t address)
{
	if (symbols->fd < 0)
		return true;
	const struct symbol *last = &symbols->list.items[symbols->list.count - 1];
	return !symbols->module_count && address >= symbols->image_start && address < last->address;
}

struct kallsyms *kallsyms_create(int fd, bool is_the_kernels_own)
{
	struct kallsyms *symbols = xcalloc(1, sizeof(*symbols));
	symbols->fd = fd;
	while (symbols->fd >= 0 && !(is_the_kernels_own && symbols->image_start))
		read_more(symbols);
	return symbols;
}

void kallsyms_destroy(struct kallsyms *symbols)
{
	if (!symbols)
		return;
	fd_release(&symbols->fd);
	buffer_deinit(&symbols->unparsed);
	ARRAY_DEINIT(&symbols->list);
	buffer_deinit(&symbols->names);
	free(symbols->module);
	free(symbols);
}

bool kallsyms_has_addresses(const struct kallsyms *symbols)
{
	return symbols->list.count;
}

static const char *name_of(const struct kallsyms *symbols, const struct symbol *symbol)
{
	return (const char *)symbols->names.bytes + symbol->name;
}

uint64_t kallsyms_address_of(struct kallsyms *symbols, const char *name)
{
	for (size_t next = 0;; read_more(symbols)) {
		for (next = symbols->fd < 0 ? 0 : next; next < symbols->list.count; next++)
			if (!symbols->list.items[next].owner &&
			    !strcmp(name_of(symbols, &symbols->list.items[next]), name))
				return symbols->list.items[next].address;
		if (symbols->fd < 0)
			return 0;
	}
}

static bool find_in(const struct kernel_symbol_list *symbols, uint64_t address, struct kernel_symbol *out)
{
	const struct symbol *list = symbols->items;
	size_t low = PARTITION_POINT(i, symbols->count, list[i].address <= address);
	if (!low || !list[low - 1].is_code)
		return false;
	const struct symbol *symbol = &list[low - 1]; // Of several at one address, the last, as in perf.
	// The list has no sizes. Where no symbol of the same owner follows closely, a page is the best guess.
	bool is_bounded =
		low < symbols->count && list[low].owner == symbol->owner &&
		(!symbol->owner || list[low].address - symbol->address <= MAX_MODULE_FUNCTION_BYTES);
	*out = (struct kernel_symbol){ symbols->names + symbol->name, address - symbol->address,
				       !symbol->owner };
	return is_bounded || out->offset < PAGE_BYTES;
}

bool kallsyms_find(struct kallsyms *symbols, uint64_t address, struct kernel_symbol *out)
{
	const struct kernel_symbol_list *cached = &symbols->cached;
	if (cached->count && address >= symbols->image_start &&
	    address < cached->items[cached->count - 1].address)
		return find_in(cached, address, out);
	while (!has_read_past(symbols, address))
		read_more(symbols);
	return find_in(&(struct kernel_symbol_list){ symbols->list.items, symbols->list.count,
						     (const char *)symbols->names.bytes },
		       address, out);
}

void kallsyms_use_cache(struct kallsyms *symbols, const struct cache_key *key)
{
	size_t size;
	const uint64_t *count = cache_entry_map(symbols->key = key, &size);
	if (!count)
		return;
	const struct symbol *items = (const void *)(count + 1);
	symbols->cached = (struct kernel_symbol_list){ items, *count, (const char *)(items + *count) };
	symbols->stored_count = *count;
}

void kallsyms_update_cache(struct kallsyms *symbols)
{
	if (!symbols->key || symbols->list.count == symbols->checked_count)
		return;
	symbols->checked_count = symbols->list.count;
	uint64_t count = 0;
	ARRAY_EACH (symbol, &symbols->list)
		count += !symbol->owner;
	if (count <= symbols->stored_count)
		return;
	SCOPED_BUFFER struct buffer entry = { 0 };
	buffer_reserve(&entry, sizeof(count) + count * sizeof(struct symbol) + symbols->names.size);
	buffer_append_u64(&entry, symbols->stored_count = count);
	ARRAY_EACH (symbol, &symbols->list)
		if (!symbol->owner)
			buffer_append(&entry, symbol, sizeof(*symbol));
	buffer_append(&entry, symbols->names.bytes, symbols->names.size);
	cache_entry_store(symbols->key, entry.bytes, entry.size);
}

#include "symbolize/worker/probe_sites.h"

#include <elf.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/elf/elf_tables.h"
#include "common/elf/pclntab.h"
#include "common/ipc/probe_site.h"
#include "common/system/confinement.h"
#include "symbolize/worker/demangle.h"

// Gives 0, which lies in the ELF header and so is no site, for an address that the file does not hold.
static uint64_t offset_of(const struct elf_file *file, uint64_t address)
{
	size_t size;
	const uint8_t *bytes = elf_file_bytes_at(file, address, &size);
	return bytes ? (uint64_t)(bytes - file->bytes) : 0;
}

static void put_site(struct buffer *reply, struct site site)
{
	if (site.offset)
		site_encode(&site, reply);
}

// A piece or a specialised copy of a function is not entered as the function is, so it keeps its suffix.
static const char *clone_suffix(const char *symbol)
{
	static const char *const marks[] = { ".cold", ".part.", ".isra.", ".constprop." };
	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < COUNT_OF(marks); i++)
			if (starts_with(dot, marks[i]) && (dot == symbol || dot[-1] != '.'))
				return dot;
	return "";
}

static enum site_kind kind_of(const struct pclntab *go, struct elf_symbol symbol)
{
	struct go_function unused;
	return symbol.type == STT_GNU_IFUNC                ? SITE_RESOLVER
	       : pclntab_find(go, symbol.address, &unused) ? SITE_GO_FUNCTION
							   : SITE_FUNCTION;
}

static void put_symbols(struct buffer *reply, const struct elf_file *file, const struct pclntab *go,
			struct symbol_list symbols)
{
	SCOPED_BUFFER struct buffer readable = { 0 };
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = symbol_list_at(&symbols, i);
		const char *version = strchrnul(symbol.name, '@');
		if (!symbol.is_defined || (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC) ||
		    symbol.is_old_version || (*version && version[1] != '@'))
			continue;
		SCOPED_FREE char *plain = xstrndup(symbol.name, (size_t)(version - symbol.name));
		readable.size = 0;
		bool is_mangled = demangle(plain, &readable);
		buffer_append_text(&readable, is_mangled ? clone_suffix(plain) : plain);
		put_site(reply, (struct site){ kind_of(go, symbol), offset_of(file, symbol.address), 0,
					       buffer_text(&readable), is_mangled ? plain : "", "" });
	}
}

static void put_functions(struct buffer *reply, const struct elf_file *file, const struct elf_file *debug)
{
	struct pclntab go;
	pclntab_init(&go, file);
	put_symbols(reply, file, &go, symbol_list_exported(file));
	put_symbols(reply, file, &go, symbol_list_static(file));
	if (debug)
		put_symbols(reply, file, &go, symbol_list_static(debug));
	if (symbol_list_static(file).count)
		return;
	struct go_function function;
	for (size_t i = 0; i < go.function_count; i++)
		if (pclntab_function_at(&go, i, &function))
			put_site(reply, (struct site){ SITE_GO_FUNCTION, offset_of(file, function.start), 0,
						       function.name, "", "" });
}

// A marker's note holds three addresses: its own, one that only prelinking needed, and its semaphore's.
static void put_marker(struct buffer *reply, const struct elf_file *file, struct cursor note)
{
	size_t word = file->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
	uint64_t address = cursor_number(&note, word);
	cursor_number(&note, word);
	uint64_t semaphore = cursor_number(&note, word);
	const char *provider = cursor_text(&note), *name = cursor_text(&note), *operands = cursor_text(&note);
	SCOPED_FREE char *full_name = xasprintf("%s:%s", provider, name);
	if (!note.overrun)
		put_site(reply, (struct site){ SITE_MARKER, offset_of(file, address),
					       semaphore ? offset_of(file, semaphore) : 0, full_name, "",
					       operands });
}

static void put_markers(struct buffer *reply, const struct elf_file *file)
{
	enum { NOTE_OF_MARKER = 3 };
	struct cursor notes = elf_section_contents(elf_file_section(file, ".note.stapsdt"));
	while (notes.left) {
		uint64_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes),
			 type = cursor_u32(&notes);
		cursor_take(&notes, ALIGN_UP(owner_size, 4), 1);
		struct cursor note = cursor_split(&notes, ALIGN_UP(size, 4));
		if (type == NOTE_OF_MARKER)
			put_marker(reply, file, note);
	}
}

int probe_sites_main(bool wants_markers)
{
	struct error unused;
	confine_worker(&unused); // Where that fails, the workers of the same run say so.
	SCOPED(elf_file_deinit) struct elf_file file = { 0 };
	SCOPED(elf_file_deinit) struct elf_file debug = { 0 };
	if (!elf_file_open(&file, STDIN_FILENO, &unused))
		return EXIT_FAILED;
	SCOPED_BUFFER struct buffer reply = { 0 };
	buffer_append_u32(&reply, file.machine);
	buffer_append_u8(&reply, elf_file_section(&file, ".go.buildinfo") != NULL);
	if (wants_markers)
		put_markers(&reply, &file);
	else
		put_functions(&reply, &file,
			      elf_file_open(&debug, PROBE_DEBUG_FILE_FD, &unused) ? &debug : NULL);
	return write_all(STDOUT_FILENO, reply.bytes, reply.size) ? EXIT_OK : EXIT_FAILED;
}

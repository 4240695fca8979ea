#include "symbolize/worker/resolver.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/intern.h"
#include "common/base/text.h"
#include "common/pool/worker.h"
#include "symbolize/worker/debug_info.h"
#include "symbolize/worker/demangle.h"
#include "symbolize/worker/plt.h"
#include "symbolize/worker/symbols.h"
#include "symbolize/worker/unpack.h"

struct resolver {
	struct module module;
	struct resolver_options options;
	bool is_loaded;

	struct elf_file mapped, debug, shared_part;
	struct unpacked mini_debug_info;
	struct code_layout layout;
	struct symbols symbols;
	struct plt plt;
	struct debug_info *debug_info; // NULL if there is none to use.
	char *problem;                 // Concerns every address.
	char *nameless_problem;        // Concerns those that have no name.

	struct intern texts;
	struct table spellings; // By the address of a name in one of the files: two numbers in texts.
	struct buffer scratch;

	// The latest answer.
	source_chain chain;
	ARRAY(struct resolved_line) lines;
};

// The function that an address is in, inlining aside.
struct owner {
	uint64_t start;
	const char *name, *linkage_name; // NULL if it has none.
};

struct resolver *resolver_create(const struct module *module, int fd, const struct resolver_options *options)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	resolver->module = *module;
	resolver->module.path = xstrdup(module->path);
	resolver->options = *options;
	struct error err;
	if (!elf_file_open(&resolver->mapped, fd, &err))
		resolver->problem = xasprintf("%s: pass a good copy with --symfs", err.message);
	fd_release(&fd);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	debug_info_destroy(resolver->debug_info);
	plt_deinit(&resolver->plt);
	symbols_deinit(&resolver->symbols);
	layout_deinit(&resolver->layout);
	unpacked_deinit(&resolver->mini_debug_info);
	elf_file_deinit(&resolver->shared_part);
	elf_file_deinit(&resolver->debug);
	elf_file_deinit(&resolver->mapped);
	intern_deinit(&resolver->texts);
	table_deinit(&resolver->spellings);
	buffer_deinit(&resolver->scratch);
	ARRAY_DEINIT(&resolver->chain);
	ARRAY_DEINIT(&resolver->lines);
	free(resolver->problem);
	free(resolver->nameless_problem);
	free(resolver->module.path);
	free(resolver);
}

static void keep_first(char **problem, const char *text)
{
	if (!*problem)
		*problem = xstrdup(text);
}

// Returns the path of the separate debug file, if one was found.
static char *find_debug_file(struct resolver *resolver)
{
	char *path = NULL;
	struct error err;
	if (debug_file_open(&resolver->module, &resolver->mapped, &resolver->options.search, &resolver->debug,
			    &path, &err))
		return path;
	if (err.kind == ERROR_DAMAGED)
		keep_first(&resolver->problem, err.message);
	else if (resolver->module.kind == MODULE_VDSO)
		keep_first(&resolver->nameless_problem,
			   "the kernel does not name this code: install its debug package");
	else if (!elf_file_section(&resolver->mapped, ".symtab"))
		keep_first(&resolver->nameless_problem, err.message);
	return NULL;
}

static void load_symbols(struct resolver *resolver)
{
	struct symbols *symbols = &resolver->symbols;
	struct symbol_list full = symbol_list_static(&resolver->debug);
	struct error err;
	if (!full.count && !unpack_mini_debug_info(&resolver->mapped, &resolver->mini_debug_info, &err))
		keep_first(&resolver->problem, err.message);
	symbols_add(symbols, full, &resolver->layout);
	symbols_add(symbols, symbol_list_static(&resolver->mini_debug_info.file), &resolver->layout);
	symbols_add(symbols, symbol_list_static(&resolver->mapped), &resolver->layout);
	symbols_add(symbols, symbol_list_exported(&resolver->mapped), &resolver->layout);
	if (resolver->module.kind == MODULE_VDSO)
		symbols_follow_jumps(symbols, &resolver->layout);
	worker_progress();
	symbols_finish(symbols, &resolver->layout);
	worker_progress();
}

static void load_debug_info(struct resolver *resolver, const struct elf_file *file, const char *path)
{
	if (resolver->options.symbols_only || !has_dwarf(file))
		return;
	struct error err;
	if (debug_file_open_shared_part(&resolver->module, file, path, &resolver->options.search,
					&resolver->shared_part, &err))
		resolver->debug_info = debug_info_open(file, &resolver->shared_part, &resolver->layout, &err);
	if (!resolver->debug_info)
		keep_first(&resolver->problem, err.message);
}

static void load(struct resolver *resolver)
{
	resolver->is_loaded = true;
	if (!resolver->mapped.bytes)
		return;
	layout_init(&resolver->layout, &resolver->mapped);
	plt_init(&resolver->plt, &resolver->mapped);
	SCOPED_FREE char *debug_path = has_dwarf(&resolver->mapped) ? NULL : find_debug_file(resolver);
	load_symbols(resolver);
	if (debug_path)
		load_debug_info(resolver, &resolver->debug, debug_path);
	else
		load_debug_info(resolver, &resolver->mapped, resolver->module.path);
	keep_first(&resolver->nameless_problem,
		   "no symbol covers some of its code: build it with -g, and do not strip it");
}

static const char *keep_scratch(struct resolver *resolver)
{
	const char *text =
		intern_at(&resolver->texts, intern_text(&resolver->texts, buffer_text(&resolver->scratch)));
	resolver->scratch.size = 0;
	return text;
}

// Takes the version off a name in one of the files and demangles it, once. If it is not mangled, both
// names are the same pointer.
static struct resolved_line spell(struct resolver *resolver, const char *name)
{
	struct intern *texts = &resolver->texts;
	struct table_entry *entry = table_find(&resolver->spellings, (uintptr_t)name);
	if (!entry) {
		uint32_t plain = intern_bytes(texts, name, 1 + strcspn(name + 1, "@")), readable = plain;
		if (demangle(intern_at(texts, plain), &resolver->scratch))
			readable = intern_text(texts, buffer_text(&resolver->scratch));
		resolver->scratch.size = 0;
		entry = table_put(&resolver->spellings, (uintptr_t)name);
		entry->number = key_pair(readable, plain);
	}
	return (struct resolved_line){ intern_at(texts, (uint32_t)(entry->number >> 32)),
				       intern_at(texts, (uint32_t)entry->number) };
}

static const char *name_by_address(struct resolver *resolver, uint64_t address)
{
	buffer_printf(&resolver->scratch, "%s+0x%" PRIx64, base_name(resolver->module.path), address);
	return keep_scratch(resolver);
}

static const char *with_plt_suffix(struct resolver *resolver, const char *name)
{
	buffer_printf(&resolver->scratch, "%s@plt", name);
	return keep_scratch(resolver);
}

static struct owner stub_owner(struct resolver *resolver, const struct plt_target *target)
{
	const struct elf_symbol *chooser =
		target->name ? NULL : symbols_find(&resolver->symbols, &resolver->layout, target->resolver);
	const char *name = chooser ? chooser->name : target->name;
	if (!name)
		return (struct owner){ target->stub_start,
				       with_plt_suffix(resolver,
						       name_by_address(resolver, target->resolver)) };
	struct resolved_line spelled = spell(resolver, name);
	return (struct owner){ target->stub_start, with_plt_suffix(resolver, spelled.name),
			       with_plt_suffix(resolver, spelled.linkage_name) };
}

static struct owner symbol_owner(struct resolver *resolver, const char *name, uint64_t start)
{
	struct resolved_line spelled = spell(resolver, name);
	return (struct owner){ start, spelled.name, spelled.linkage_name };
}

static struct owner find_owner(struct resolver *resolver, uint64_t address)
{
	const struct elf_symbol *symbol = symbols_find(&resolver->symbols, &resolver->layout, address);
	const struct range *plt_section = range_map_find(&resolver->plt.sections, address);
	struct plt_target target;
	if (plt_section && plt_find(&resolver->plt, address, &target))
		return stub_owner(resolver, &target);
	if (plt_section) // The code that all stubs share.
		return (struct owner){ plt_section->start, ".plt" };
	if (symbol)
		return symbol_owner(resolver, symbol->name, symbol->address);
	struct fde function;
	bool has_fde = fde_index_find(layout_functions(&resolver->layout), address, &function);
	if (!resolver->plt.has_section_headers && plt_find(&resolver->plt, address, &target) &&
	    (!has_fde || function.start <= target.stub_start))
		return stub_owner(resolver, &target);
	// A signal trampoline's CFI starts with an instruction of padding, which is where callers point.
	bool is_padding = has_fde && address - function.start < 4 && address + 1 < function.end;
	if (is_padding && (symbol = symbols_find(&resolver->symbols, &resolver->layout, address + 1)))
		return symbol_owner(resolver, symbol->name, address);
	return (struct owner){ has_fde ? function.start : address };
}

static struct resolved_line line_of(struct resolver *resolver, const struct source_frame *frame)
{
	struct resolved_line line = { frame->name, frame->name };
	if (frame->linkage_name) {
		line = spell(resolver, frame->linkage_name);
		if (line.name == line.linkage_name && frame->name) // An assembler label, such as __GI_memcpy.
			line.name = frame->name;
	}
	line.file = frame->position.file;
	line.line = frame->position.line;
	return line;
}

static void add_inlined_lines(struct resolver *resolver)
{
	for (size_t i = 0; i + 1 < resolver->chain.count; i++) {
		struct resolved_line line = line_of(resolver, &resolver->chain.items[i]);
		line.name = line.name ?: "[inlined]";
		ARRAY_PUSH(&resolver->lines, line);
	}
}

// The symbol's name wins over DWARF's, as in perf and llvm-symbolizer. Returns false if there is neither.
static bool add_outermost_line(struct resolver *resolver, const struct owner *owner)
{
	struct source_frame frame = { 0 };
	if (resolver->chain.count)
		frame = resolver->chain.items[resolver->chain.count - 1];
	struct resolved_line line = { owner->name, owner->linkage_name, frame.position.file,
				      frame.position.line };
	if (!line.name)
		line = line_of(resolver, &frame);
	bool is_named = line.name;
	if (!is_named)
		line.name = name_by_address(resolver, owner->start);
	ARRAY_PUSH(&resolver->lines, line);
	return is_named;
}

struct resolved resolver_lookup(struct resolver *resolver, uint64_t file_offset)
{
	if (!resolver->is_loaded)
		load(resolver);
	resolver->chain.count = resolver->lines.count = 0;
	struct resolved out = { .address = file_offset, .problem = resolver->problem };
	struct owner owner = { .start = file_offset };
	if (elf_file_address(&resolver->mapped, file_offset, &out.address)) {
		owner = find_owner(resolver, out.address);
		if (resolver->debug_info)
			out.problem = debug_info_find(resolver->debug_info, out.address, &resolver->chain)
					      ?: out.problem;
	} else if (!out.problem) {
		out.problem = "the file is cut short or is not the one that ran: pass that one with --symfs";
	}
	if (!resolver->options.no_inline)
		add_inlined_lines(resolver);
	if (!add_outermost_line(resolver, &owner) && !out.problem)
		out.problem = resolver->nameless_problem;
	out.symbol_offset = out.address - owner.start;
	out.lines = resolver->lines.items;
	out.line_count = resolver->lines.count;
	return out;
}

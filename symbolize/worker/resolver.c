#include "symbolize/worker/resolver.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/intern.h"
#include "common/base/text.h"
#include "common/elf/debug_file.h"
#include "common/elf/pclntab.h"
#include "symbolize/worker/debug_info.h"
#include "symbolize/worker/demangle.h"
#include "symbolize/worker/module_parts.h"
#include "symbolize/worker/plt.h"
#include "symbolize/worker/symbols.h"
#include "symbolize/worker/twins.h"
#include "symbolize/worker/unpack.h"

struct problem {
	enum problem_kind kind;
	char *text; // NULL if there is none.
};

struct resolver {
	struct module module;
	struct resolver_options options;
	bool has_read_pclntab, is_loaded;

	struct elf_file mapped;
	struct pclntab pclntab;
	struct debug_file debug, dwz;
	struct unpacked mini_debug_info;
	struct code_layout layout;
	struct symbols symbols;
	struct plt plt;
	struct debug_info *debug_info;   // NULL if there is none to use.
	struct problem problem;          // Concerns every address.
	struct problem nameless_problem; // Concerns those that have no name.

	struct intern texts;
	struct table demangled;    // By the address of a name in one of the files: two numbers in texts.
	struct table merged_names; // By a function's address: its name if it has twins, else NULL.
	struct buffer scratch;

	// The latest answer.
	source_chain chain;
	ARRAY(struct resolved_line) lines;
};

// The function that an address is in, inlining aside.
struct outer_function {
	uint64_t start;
	const char *name, *linkage_name; // NULL if it has none.
	bool is_merged;
};

struct resolver *resolver_create(const struct module *module, int fd, const struct resolver_options *options)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	resolver->module = *module;
	resolver->module.path = xstrdup(module->path);
	resolver->options = *options;
	struct error err;
	if (!elf_file_open_at(&resolver->mapped, fd, module->elf_offset, &err))
		resolver->problem.text = xasprintf("%s: pass a good copy with --symfs", err.message);
	fd_release(&fd);
	return resolver;
}

static void keep_first(struct problem *problem, enum problem_kind kind, const char *text)
{
	if (!problem->text)
		*problem = (struct problem){ kind, xstrdup(text) };
}

// A missing debug file is a problem only where it leaves code without a name.
static void find_debug_file(struct resolver *resolver)
{
	struct debug_file *debug = &resolver->debug;
	if (debug_file_open(&resolver->module, &resolver->mapped, debug))
		return;
	if (debug->problem_kind == PROBLEM_UNUSABLE_DEBUG_FILE)
		keep_first(&resolver->problem, debug->problem_kind, debug->problem);
	else if (resolver->module.kind == MODULE_VDSO)
		keep_first(&resolver->nameless_problem, PROBLEM_OTHER,
			   "the kernel does not name this code: install its debug package");
	else if (!elf_file_section(&resolver->mapped, ".symtab"))
		keep_first(&resolver->nameless_problem, debug->problem_kind, debug->problem);
}

static void load_symbols(struct resolver *resolver)
{
	struct symbols *symbols = &resolver->symbols;
	struct symbol_list full = symbol_list_static(&resolver->debug.file);
	struct error err;
	if (!full.count && !unpack_mini_debug_info(&resolver->mapped, &resolver->mini_debug_info, &err))
		keep_first(&resolver->problem, PROBLEM_OTHER, err.message);
	*symbols = (struct symbols){ { full, symbol_list_static(&resolver->mini_debug_info.file),
				       symbol_list_static(&resolver->mapped),
				       symbol_list_exported(&resolver->mapped) },
				     resolver->module.kind == MODULE_VDSO };
	symbols_load(symbols, &resolver->layout,
		     module_part(PART_SYMBOL_INDEX, resolver->module.number, &resolver->mapped,
				 &resolver->debug.file));
}

static void load_debug_info(struct resolver *resolver, const struct elf_file *file, const char *path)
{
	if (resolver->options.symbols_only || !has_dwarf(file))
		return;
	struct error err;
	struct debug_file *dwz = &resolver->dwz;
	if (!debug_file_open_dwz(&resolver->module, file, path, dwz))
		keep_first(&resolver->problem, dwz->problem_kind, dwz->problem);
	else if (!(resolver->debug_info = debug_info_open(resolver->module.number, file, &dwz->file,
							  &resolver->layout, &err)))
		keep_first(&resolver->problem, PROBLEM_OTHER, err.message);
}

static void load(struct resolver *resolver)
{
	resolver->is_loaded = true;
	if (!resolver->mapped.bytes)
		return;
	layout_init(&resolver->layout, &resolver->mapped);
	plt_init(&resolver->plt, &resolver->mapped);
	if (!has_dwarf(&resolver->mapped))
		find_debug_file(resolver);
	load_symbols(resolver);
	if (resolver->debug.path)
		load_debug_info(resolver, &resolver->debug.file, resolver->debug.path);
	else
		load_debug_info(resolver, &resolver->mapped, resolver->module.path);
	keep_first(&resolver->nameless_problem, PROBLEM_OTHER,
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
static struct resolved_line demangle_once(struct resolver *resolver, const char *name)
{
	struct intern *texts = &resolver->texts;
	struct table_entry *entry = table_find(&resolver->demangled, (uintptr_t)name);
	if (!entry) {
		uint32_t plain = intern_bytes(texts, name, 1 + strcspn(name + 1, "@")), readable = plain;
		if (demangle(intern_at(texts, plain), &resolver->scratch))
			readable = intern_text(texts, buffer_text(&resolver->scratch));
		resolver->scratch.size = 0;
		entry = table_put(&resolver->demangled, (uintptr_t)name);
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

static struct outer_function function_of_stub(struct resolver *resolver, const struct plt_target *target)
{
	const struct code_symbol *ifunc =
		target->name ? NULL : symbols_find(&resolver->symbols, &resolver->layout, target->resolver);
	const char *name = ifunc ? symbols_name(&resolver->symbols, ifunc) : target->name;
	if (!name)
		return (struct outer_function){
			target->stub_start,
			with_plt_suffix(resolver, name_by_address(resolver, target->resolver))
		};
	struct resolved_line names = demangle_once(resolver, name);
	return (struct outer_function){ target->stub_start, with_plt_suffix(resolver, names.name),
					with_plt_suffix(resolver, names.linkage_name) };
}

static struct outer_function function_of_symbol(struct resolver *resolver, const char *name, uint64_t start)
{
	struct resolved_line names = demangle_once(resolver, name);
	return (struct outer_function){ start, names.name, names.linkage_name };
}

// A function that was merged with others shows them in its name, since any of them may be the one that was
// called.
static struct outer_function function_with_twins(struct resolver *resolver, const struct code_symbol *symbol)
{
	struct outer_function function =
		function_of_symbol(resolver, symbols_name(&resolver->symbols, symbol), symbol->address);
	if (!symbol_next_alias(symbol))
		return function;
	struct table_entry *merged = table_find(&resolver->merged_names, symbol->address);
	if (!merged) {
		const struct twin_evidence evidence = { &resolver->symbols, resolver->debug_info,
							linker_may_merge(&resolver->mapped) };
		merged = table_put(&resolver->merged_names, symbol->address);
		buffer_append_text(&resolver->scratch, function.name);
		if (twins_describe(&evidence, symbol, &resolver->scratch))
			merged->pointer = (void *)keep_scratch(resolver);
		resolver->scratch.size = 0;
	}
	function.is_merged = merged->pointer;
	function.name = merged->pointer ?: function.name;
	return function;
}

static struct outer_function find_function(struct resolver *resolver, uint64_t address)
{
	const struct code_symbol *symbol = symbols_find(&resolver->symbols, &resolver->layout, address);
	const struct range *plt_section = range_map_find(&resolver->plt.sections, address);
	struct plt_target target;
	if (plt_section && plt_find(&resolver->plt, address, &target))
		return function_of_stub(resolver, &target);
	if (plt_section) // The code that all stubs share.
		return (struct outer_function){ plt_section->start, ".plt" };
	if (symbol)
		return function_with_twins(resolver, symbol);
	struct fde fde;
	bool has_fde = fde_index_find(layout_functions(&resolver->layout), address, &fde);
	if (!resolver->plt.has_section_headers && plt_find(&resolver->plt, address, &target) &&
	    (!has_fde || fde.start <= target.stub_start))
		return function_of_stub(resolver, &target);
	// A signal trampoline's CFI starts with an instruction of padding, which is where callers point.
	bool is_padding = has_fde && address - fde.start < 4 && address + 1 < fde.end;
	if (is_padding && (symbol = symbols_find(&resolver->symbols, &resolver->layout, address + 1)))
		return function_of_symbol(resolver, symbols_name(&resolver->symbols, symbol), address);
	return (struct outer_function){ has_fde ? fde.start : address };
}

static struct resolved_line line_of(struct resolver *resolver, const struct source_frame *frame)
{
	struct resolved_line line = { frame->name, frame->name };
	if (frame->linkage_name) {
		line = demangle_once(resolver, frame->linkage_name);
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
static bool add_outermost_line(struct resolver *resolver, const struct outer_function *function)
{
	struct source_frame frame = { 0 };
	if (resolver->chain.count)
		frame = resolver->chain.items[resolver->chain.count - 1];
	struct resolved_line line = { function->name, function->linkage_name, frame.position.file,
				      frame.position.line };
	if (!line.name)
		line = line_of(resolver, &frame);
	bool is_named = line.name;
	if (!is_named)
		line.name = name_by_address(resolver, function->start);
	ARRAY_PUSH(&resolver->lines, line);
	return is_named;
}

// Go's own table is used even beside DWARF. It needs no unpacking, and a stripped build then has the same
// names.
static bool look_up_go(struct resolver *resolver, uint64_t file_offset, struct resolved *out)
{
	enum { MAX_INLINE_DEPTH = 256 };
	if (!resolver->has_read_pclntab && resolver->mapped.bytes)
		pclntab_init(&resolver->pclntab, &resolver->mapped);
	resolver->has_read_pclntab = true;
	uint64_t address;
	struct go_function function;
	if (!resolver->pclntab.function_count ||
	    !elf_file_address(&resolver->mapped, file_offset, &address) ||
	    !pclntab_find(&resolver->pclntab, address, &function))
		return false;
	*out = (struct resolved){ address, address - function.start };
	struct go_frame frame;
	for (int depth = 0; pclntab_source_frame(&resolver->pclntab, &function, &address, &frame) &&
			    depth < MAX_INLINE_DEPTH;
	     depth++)
		if (!resolver->options.no_inline)
			ARRAY_PUSH(&resolver->lines, { frame.name, frame.name, frame.file, frame.line });
	ARRAY_PUSH(&resolver->lines, { function.name, function.name, frame.file, frame.line });
	out->lines = resolver->lines.items;
	out->line_count = resolver->lines.count;
	return true;
}

struct resolved resolver_lookup(struct resolver *resolver, uint64_t file_offset)
{
	resolver->chain.count = resolver->lines.count = 0;
	struct resolved out = { .address = file_offset };
	if (look_up_go(resolver, file_offset, &out))
		return out;
	if (!resolver->is_loaded)
		load(resolver);
	struct outer_function function = { .start = file_offset };
	if (elf_file_address(&resolver->mapped, file_offset, &out.address)) {
		function = find_function(resolver, out.address);
		// The lines and inlined calls of merged code are those of whichever twin was kept.
		if (resolver->debug_info && !function.is_merged)
			out.problem = debug_info_find(resolver->debug_info, out.address, &resolver->chain);
	} else if (!resolver->problem.text) {
		out.problem = "the file is cut short or is not the one that ran: pass that one with --symfs";
	}
	if (!resolver->options.no_inline)
		add_inlined_lines(resolver);
	bool is_named = add_outermost_line(resolver, &function);
	if (!out.problem) {
		const struct problem *general =
			resolver->problem.text || is_named ? &resolver->problem : &resolver->nameless_problem;
		out.problem = general->text;
		out.problem_kind = general->kind;
	}
	out.symbol_offset = out.address - function.start;
	out.lines = resolver->lines.items;
	out.line_count = resolver->lines.count;
	return out;
}

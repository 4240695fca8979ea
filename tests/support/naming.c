#include "tests/support/naming.h"

#include <gelf.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "tests/support/head.h"

// Resolvers are never freed, so this keeps them from counting as leaks.
static ARRAY(struct resolver *) resolvers;

static const char *full_path(const char *name)
{
	return !name || name[0] == '/' ? name : scratch_path(name);
}

void named_module_open(struct named_module *module, struct naming naming)
{
	*module = (struct named_module){ .paths.symfs = full_path(naming.symfs) };
	if (naming.debug_dir)
		ARRAY_PUSH(&module->paths.debug_dirs, full_path(naming.debug_dir));
	int fd = open_regular(full_path(naming.file));
	cr_assert_geq(fd, 0, "cannot open %s", naming.file);
	struct error err;
	elf_file_open(&module->file, fd, &err); // A damaged file is for the resolver to report.
	module->is_live = naming.is_live;
	module->recorded = (struct module){ .kind = naming.is_vdso ? MODULE_VDSO : MODULE_FILE,
					    .viewer_pid = naming.viewer_pid,
					    .path = (char *)full_path(naming.recorded_path ?: naming.file) };
	struct resolver_options options = { naming.no_inline, naming.symbols_only };
	module->resolver = resolver_create(&module->recorded, fd, &options);
	ARRAY_PUSH(&resolvers, module->resolver);
	head_serve_files(&module->recorded, &module->paths, module->is_live);
}

void named_module_close(struct named_module *module)
{
	elf_file_deinit(&module->file);
	ARRAY_DEINIT(&module->paths.debug_dirs);
}

struct resolved named_module_lookup(struct named_module *module, uint64_t address)
{
	head_serve_files(&module->recorded, &module->paths, module->is_live);
	size_t size;
	const uint8_t *bytes = elf_file_bytes_at(&module->file, address, &size);
	return resolver_lookup(module->resolver, bytes ? (uint64_t)(bytes - module->file.bytes) : address);
}

const char *describe_address(struct naming naming, uint64_t address)
{
	SCOPED(named_module_close) struct named_module module;
	named_module_open(&module, naming);
	struct resolved resolved = named_module_lookup(&module, address);
	SCOPED_BUFFER struct buffer text = { 0 };
	for (size_t i = resolved.line_count; i--;) {
		const struct resolved_line *line = &resolved.lines[i];
		buffer_append_text(&text, line->name);
		if (line->file)
			buffer_printf(&text, " %s:%u", base_name(line->file), line->line);
		buffer_append_text(&text, i ? ";" : "");
	}
	if (resolved.problem)
		buffer_printf(&text, " ! %s", resolved.problem);
	return text_of("%s", buffer_text(&text));
}

uint64_t address_of(const char *file, const char *symbol)
{
	const char *found = run_ok("nm '%s' | awk '$3 == \"%s\" { print $1 }'", file, symbol);
	cr_assert_eq(count_lines(found), 1, "%s is in %s %zu times", symbol, file, count_lines(found));
	return strtoull(found, NULL, 16);
}

uint64_t build_chain(const char *compiler)
{
	run_ok("%s -O2 -Wl,--build-id \"$SOURCE/tests/fixtures/names/chain.c\" -o chain", compiler);
	return address_of("chain", "mark");
}

void split_chain(void)
{
	run_ok("objcopy --only-keep-debug chain chain.debug && strip chain");
}

const char *build_id_path(const char *file)
{
	return run_ok(
		"readelf -n %s 2>/dev/null | awk '/Build ID/ { printf \"%%s/%%s\", substr($3, 1, 2), substr($3, 3) }'",
		file);
}

// The disassembler supplies only the targets' addresses, since it cannot name every kind of stub.
static void check_calls(struct named_module *module, const char *objdump)
{
	static const char *const callees[] = { "first@plt", "second@plt", "chosen@plt" };
	const char *targets = run_ok("%s -d --no-show-raw-insn --disassemble=main stubs | "
				     "awk '$2 ~ /^(call|bl)/ && !/get_pc_thunk/ { print $3 }'",
				     objdump);
	cr_assert_eq(count_lines(targets), COUNT_OF(callees), "%s", targets);
	for (size_t i = 0; i < COUNT_OF(callees); i++) {
		struct resolved stub = named_module_lookup(module, strtoull(targets, (char **)&targets, 16));
		cr_expect_str_eq(stub.lines[0].name, callees[i]);
		cr_expect_eq(stub.symbol_offset, 0);
	}
}

const char *name_stubs(const char *compiler, const char *objdump)
{
	static const char *const sections[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	run_ok("%s -O1 -fPIC -shared -nostdlib \"$SOURCE/tests/fixtures/names/stubs.c\" -o stubs", compiler);
	SCOPED(named_module_close) struct named_module module;
	named_module_open(&module, (struct naming){ "stubs" });
	check_calls(&module, objdump);
	SCOPED_BUFFER struct buffer names = { 0 };
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		GElf_Shdr header = { 0 };
		gelf_getshdr(elf_file_section(&module.file, sections[i]), &header);
		for (uint64_t address = header.sh_addr; address < header.sh_addr + header.sh_size;
		     address++) {
			struct resolved stub = named_module_lookup(&module, address);
			cr_assert_null(stub.problem, "%s", stub.problem);
			// Shared code comes before the stubs, so later bytes without a stub's name are a
			// fault.
			bool is_gap = !ends_with(stub.lines[0].name, "@plt") && stub.symbol_offset >= 48;
			buffer_printf(&names, "%s\n", is_gap ? "gap" : stub.lines[0].name);
		}
	}
	scratch_write("names", names.bytes, names.size);
	return run_ok("LC_ALL=C sort -u names");
}

#include "symbolize/worker/plt.h"

#include <gelf.h>

#include "symbolize/worker/plt_stub.h"

void plt_init(struct plt *plt, const struct elf_file *file)
{
	static const struct plt_architecture *const architectures[] = { &plt_x86_64, &plt_i386, &plt_arm64 };
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec", ".plt.bnd", ".iplt" };
	*plt = (struct plt){ .file = file, .has_section_headers = elf_nextscn(file->elf, NULL) };
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (architectures[i]->machine == file->machine)
			plt->architecture = architectures[i];
	GElf_Shdr header;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (gelf_getshdr(elf_file_section(file, names[i]), &header))
			range_map_add(&plt->sections,
				      (struct range){ header.sh_addr, header.sh_addr + header.sh_size });
	range_map_finish(&plt->sections);
}

static void read_relocations(struct plt *plt, struct relocation_list list)
{
	const struct plt_architecture *known = plt->architecture;
	for (size_t i = 0; i < list.count; i++) {
		struct relocation entry = relocation_list_at(&list, i);
		if (entry.type != known->jump_slot && entry.type != known->global_data &&
		    entry.type != known->indirect)
			continue;
		table_put(&plt->by_slot, entry.slot)->number = plt->relocations.count;
		ARRAY_PUSH(&plt->relocations, entry);
	}
}

static uint64_t section_address(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	return gelf_getshdr(elf_file_section(file, name), &header) ? header.sh_addr : 0;
}

static uint64_t slot_of(const struct plt *plt, const struct plt_stub *stub)
{
	if (stub->kind == STUB_JUMPS_THROUGH_SLOT)
		return stub->operand;
	if (stub->kind == STUB_JUMPS_THROUGH_GOT)
		return section_address(plt->file, ".got") + stub->operand;
	if (stub->kind == STUB_JUMPS_THROUGH_GOT_PLT)
		return (dynamic_value(plt->file, DT_PLTGOT) ?: section_address(plt->file, ".got.plt")) +
		       stub->operand;
	struct relocation_list list = relocation_list_plt(plt->file);
	uint64_t index = stub->kind == STUB_PUSHES_INDEX ? stub->operand : stub->operand / list.entry_size;
	return index < list.count ? relocation_list_at(&list, index).slot : 0;
}

static bool follow_stub(struct plt *plt, const struct plt_stub *stub, struct plt_target *out)
{
	if (!plt->relocations_are_read) {
		read_relocations(plt, relocation_list_other(plt->file));
		read_relocations(plt, relocation_list_plt(plt->file));
		plt->relocations_are_read = true;
	}
	const struct table_entry *entry = table_find(&plt->by_slot, slot_of(plt, stub));
	if (!entry)
		return false;
	const struct relocation *relocation = &plt->relocations.items[entry->number];
	if (relocation->type == plt->architecture->indirect) {
		struct cursor slot = elf_file_cursor_at(plt->file, relocation->slot);
		*out = (struct plt_target){ .resolver = plt->file->is_64_bit ? relocation->addend
									     : cursor_u32(&slot) };
		return true;
	}
	struct symbol_list imports = symbol_list_imported(plt->file);
	*out = (struct plt_target){ .name = symbol_list_at(&imports, relocation->symbol).name };
	return out->name[0];
}

bool plt_find(struct plt *plt, uint64_t address, struct plt_target *out)
{
	if (!plt->architecture)
		return false;
	// The farthest start is tried first, because the tail of a stub can look like a shorter one.
	const struct range *section = range_map_find(&plt->sections, address);
	uint64_t origin = section ? section->start : 0, step = plt->architecture->alignment;
	uint64_t nearest = (address - origin) / step * step;
	for (uint64_t back = MIN(nearest / step + 1, MAX_STUB_BYTES / step); back--;) {
		struct plt_stub stub;
		uint64_t start = origin + nearest - back * step;
		if (plt->architecture->decode(elf_file_cursor_at(plt->file, start), start, &stub) &&
		    address - start < stub.size && follow_stub(plt, &stub, out)) {
			out->stub_start = start;
			return true;
		}
	}
	return false;
}

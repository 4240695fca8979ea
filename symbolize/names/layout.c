#include "symbolize/names/layout.h"

#include <dwarf.h>
#include <gelf.h>

#include "common/base/table.h"

// Part of the file's contents, with the address that pc-relative pointers in it count from.
struct region {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	size_t pointer_size;
};

void layout_init(struct layout *layout, const struct elf_file *file)
{
	*layout = (struct layout){ .file = file };
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			range_map_add(&layout->code,
				      (struct range){ header.sh_addr, header.sh_addr + header.sh_size });
	if (!layout->code.ranges.count) {
		ARRAY_EACH (segment, &file->segments)
			if (segment->is_executable)
				range_map_add(&layout->code,
					      (struct range){ segment->address,
							      segment->address + segment->file_size });
	}
	range_map_finish(&layout->code);
}

void layout_deinit(struct layout *layout)
{
	range_map_deinit(&layout->code);
	range_map_deinit(&layout->functions);
}

bool layout_is_code(const struct layout *layout, uint64_t address)
{
	return address && range_map_find(&layout->code, address);
}

static struct region region_at(const struct elf_file *file, uint64_t address)
{
	struct region region = { .address = address, .pointer_size = file->is_64_bit ? 8 : 4 };
	region.bytes = elf_file_bytes_at(file, address, &region.size);
	return region;
}

static uint64_t read_value(struct cursor *in, uint8_t encoding, size_t pointer_size)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(in);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_sleb(in);
	case DW_EH_PE_udata2:
		return cursor_u16(in);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(in);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		return cursor_number(in, pointer_size);
	}
}

static uint64_t read_pointer(struct cursor *in, uint8_t encoding, const struct region *region)
{
	uint64_t here = region->address + (uint64_t)(in->next - region->bytes);
	uint64_t value = read_value(in, encoding, region->pointer_size);
	return (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static struct region find_eh_frame(const struct elf_file *file)
{
	GElf_Shdr section;
	if (gelf_getshdr(elf_file_section(file, ".eh_frame"), &section)) {
		struct region region = region_at(file, section.sh_addr);
		region.size = MIN(region.size, section.sh_size);
		return region;
	}
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;
		struct region header = region_at(file, segment.p_vaddr);
		struct cursor in = cursor_over(header.bytes, header.size);
		const uint8_t *version_and_encodings = cursor_take(&in, 4, 1);
		if (version_and_encodings)
			return region_at(file, read_pointer(&in, version_and_encodings[1], &header));
	}
	return (struct region){ 0 };
}

// Returns how the FDEs of a CIE encode their addresses.
static uint8_t read_cie(struct cursor in, size_t pointer_size)
{
	uint8_t version = cursor_u8(&in);
	const char *augmentation = cursor_text(&in);
	if (augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	cursor_uleb(&in);                                         // Code alignment.
	cursor_sleb(&in);                                         // Data alignment.
	(void)(version == 1 ? cursor_u8(&in) : cursor_uleb(&in)); // Return address register.
	cursor_uleb(&in);                                         // Size of the augmentation's data.
	for (const char *letter = augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&in);
		if (*letter == 'L')
			cursor_u8(&in);
		if (*letter == 'P')
			read_value(&in, cursor_u8(&in), pointer_size);
	}
	return DW_EH_PE_absptr;
}

static void read_functions(struct layout *layout)
{
	struct region region = find_eh_frame(layout->file);
	SCOPED(table_deinit) struct table encodings = { 0 }; // By the offset of a CIE.
	for (struct cursor in = cursor_over(region.bytes, region.size); in.left;) {
		uint64_t offset = region.size - in.left;
		struct cursor entry = cursor_split(&in, cursor_u32(&in));
		uint32_t cie_distance = cursor_u32(&entry);
		if (entry.overrun) // Also at the terminator.
			break;
		if (!cie_distance) {
			table_put(&encodings, offset)->number = read_cie(entry, region.pointer_size);
			continue;
		}
		const struct table_entry *cie =
			table_find(&encodings, offset + sizeof(uint32_t) - cie_distance);
		if (!cie)
			continue;
		uint64_t start = read_pointer(&entry, (uint8_t)cie->number, &region);
		uint64_t size = read_value(&entry, (uint8_t)cie->number, region.pointer_size);
		if (!entry.overrun && layout_is_code(layout, start))
			range_map_add(&layout->functions, (struct range){ start, start + size });
	}
	range_map_finish(&layout->functions);
}

const struct range_map *layout_functions(struct layout *layout)
{
	if (!layout->functions_are_read)
		read_functions(layout);
	layout->functions_are_read = true;
	return &layout->functions;
}

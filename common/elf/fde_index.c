#include "common/elf/fde_index.h"

#include <dwarf.h>
#include <gelf.h>

struct table_row {
	int32_t start, entry;
};

// A cursor that knows the address of its bytes, for pointers relative to themselves.
struct reader {
	struct cursor in;
	uint64_t end_address;
	bool is_64_bit;
};

static struct reader reader_at(const struct elf_file *file, uint64_t address)
{
	struct cursor in = elf_file_cursor_at(file, address);
	return (struct reader){ in, address + in.left, file->is_64_bit };
}

static uint64_t reader_address(const struct reader *reader)
{
	return reader->end_address - reader->in.left;
}

static uint64_t read_number(struct reader *reader, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return reader->is_64_bit ? cursor_u64(&reader->in) : cursor_u32(&reader->in);
	case DW_EH_PE_udata4:
		return cursor_u32(&reader->in);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(&reader->in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(&reader->in);
	default:
		reader->in.overrun = true;
		return 0;
	}
}

// Reads the length that every entry starts with, and goes no further than that.
static struct reader reader_of_entry(const struct elf_file *file, uint64_t address)
{
	struct reader reader = reader_at(file, address);
	uint32_t length = cursor_u32(&reader.in);
	reader.in = cursor_split(&reader.in, length);
	reader.end_address = address + sizeof(length) + length;
	return reader;
}

// Returns how its FDEs encode their addresses, or DW_EH_PE_omit.
static uint8_t read_cie(const struct elf_file *file, uint64_t address, struct cie *out)
{
	struct reader reader = reader_of_entry(file, address);
	cursor_take(&reader.in, 5, 1); // Id and version.
	const char *augmentation = cursor_text(&reader.in);
	out->code_alignment = cursor_uleb(&reader.in);
	out->data_alignment = cursor_sleb(&reader.in);
	out->return_column = cursor_uleb(&reader.in);
	out->is_plain = *augmentation == 'z';
	uint64_t data_size = out->is_plain ? cursor_uleb(&reader.in) : 0;
	out->instructions = reader.in;
	cursor_take(&out->instructions, data_size, 1);

	uint8_t encoding = DW_EH_PE_absptr;
	for (; *augmentation; augmentation++) {
		if (*augmentation == 'R')
			encoding = cursor_u8(&reader.in);
		else if (*augmentation == 'P')
			read_number(&reader, cursor_u8(&reader.in));
		else if (*augmentation == 'L')
			cursor_u8(&reader.in);
		else if (*augmentation != 'z')
			out->is_plain = false;
	}
	return reader.in.overrun ? DW_EH_PE_omit : encoding;
}

static bool read_fde(const struct elf_file *file, uint64_t address, struct fde *out)
{
	struct reader reader = reader_of_entry(file, address);
	uint32_t back_to_cie = cursor_u32(&reader.in);
	if (!back_to_cie)
		return false;
	uint8_t encoding = read_cie(file, address + sizeof(uint32_t) - back_to_cie, &out->cie);
	out->address = address;
	out->start = (encoding & 0x70) == DW_EH_PE_pcrel ? reader_address(&reader) : 0;
	out->start += read_number(&reader, encoding);
	out->end = out->start + read_number(&reader, encoding);
	out->instructions = reader.in;
	if (out->cie.is_plain)
		cursor_take(&out->instructions, cursor_uleb(&out->instructions), 1);
	return !reader.in.overrun && out->start < out->end;
}

static bool use_header_table(struct fde_index *index, uint64_t address)
{
	struct reader reader = reader_at(index->file, address);
	uint8_t version = cursor_u8(&reader.in);
	uint8_t section_encoding = cursor_u8(&reader.in);
	uint8_t count_encoding = cursor_u8(&reader.in);
	uint8_t table_encoding = cursor_u8(&reader.in);
	read_number(&reader, section_encoding);
	uint64_t count = read_number(&reader, count_encoding);
	const uint8_t *table = cursor_take(&reader.in, count, sizeof(struct table_row));
	if (reader.in.overrun || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	*index = (struct fde_index){ .file = index->file, .base = address, .table = table, .count = count };
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct table_row *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->entry, b->entry);
}

static void build_table(struct fde_index *index)
{
	GElf_Shdr section;
	if (!gelf_getshdr(elf_file_section(index->file, ".eh_frame"), &section))
		return;
	ARRAY(struct table_row) rows = { 0 };
	struct reader reader = reader_at(index->file, section.sh_addr);
	for (uint64_t offset = 0; offset < section.sh_size && !reader.in.overrun;
	     offset = reader_address(&reader) - section.sh_addr) {
		uint32_t length = cursor_u32(&reader.in);
		struct fde fde;
		if (length && cursor_take(&reader.in, length, 1) &&
		    read_fde(index->file, section.sh_addr + offset, &fde))
			ARRAY_PUSH(&rows, { (int32_t)(fde.start - section.sh_addr), (int32_t)offset });
	}
	ARRAY_SORT(&rows, compare_rows);
	index->base = section.sh_addr;
	index->table = index->built_table = rows.items;
	index->count = rows.count;
}

void fde_index_init(struct fde_index *index, const struct elf_file *file)
{
	*index = (struct fde_index){ .file = file };
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_GNU_EH_FRAME && use_header_table(index, header.p_vaddr))
			return;
	build_table(index);
}

void fde_index_deinit(struct fde_index *index)
{
	free(index->built_table);
	*index = (struct fde_index){ 0 };
}

static struct table_row row_at(const struct fde_index *index, size_t position)
{
	struct table_row row;
	memcpy(&row, index->table + position * sizeof(row), sizeof(row));
	return row;
}

static size_t count_started_by(const struct fde_index *index, uint64_t address)
{
	return PARTITION_POINT(i, index->count, index->base + row_at(index, i).start <= address);
}

bool fde_index_find(const struct fde_index *index, uint64_t address, struct fde *out)
{
	size_t started = count_started_by(index, address);
	return started && read_fde(index->file, index->base + row_at(index, started - 1).entry, out) &&
	       out->start <= address && address < out->end;
}

uint64_t fde_index_next_start(const struct fde_index *index, uint64_t address)
{
	size_t started = count_started_by(index, address);
	return started < index->count ? index->base + row_at(index, started).start : UINT64_MAX;
}

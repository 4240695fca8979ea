#include "symbolize/worker/unpack.h"

#include <gelf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdio.h>
#include <zstd.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/pool/worker.h"

#define MAX_DWARF_BYTES GIB
#define MAX_MINI_BYTES (256 * MIB)

enum packing { PACKED_ZLIB = 1, PACKED_ZSTD = 2, PACKED_NOT = -1 }; // As ELFCOMPRESS_*.

static const char *const wanted_sections[] = {
	".debug_info", ".debug_abbrev",      ".debug_aranges", ".debug_line",   ".debug_line_str",
	".debug_str",  ".debug_str_offsets", ".debug_addr",    ".debug_ranges", ".debug_rnglists",
};

struct packed_section {
	const char *name;
	int64_t packing;
	struct cursor contents; // Without the compression header.
	uint64_t size;          // Once unpacked.
};

// The start of an image. The contents of its sections follow.
struct image_header {
	Elf64_Ehdr file;
	Elf64_Shdr unused, name_table, sections[COUNT_OF(wanted_sections)];
	char names[256];
};

void unpacked_deinit(struct unpacked *unpacked)
{
	elf_file_deinit(&unpacked->file);
	shared_part_deinit(&unpacked->memory);
}

static bool open_memory(struct unpacked *unpacked)
{
	Elf *elf = elf_memory(unpacked->memory.bytes, unpacked->memory.size);
	unpacked->file = (struct elf_file){ .elf = elf, .is_64_bit = gelf_getclass(elf) == ELFCLASS64 };
	return elf_kind(elf) == ELF_K_ELF;
}

bool has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static bool has_compressed_sections(const struct elf_file *file)
{
	size_t names = 0;
	elf_getshdrstrndx(file->elf, &names);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(file->elf, section), &header);)
		if ((header.sh_flags & SHF_COMPRESSED) ||
		    starts_with(elf_strptr(file->elf, names, header.sh_name) ?: "", ".zdebug_"))
			return true;
	return false;
}

static struct packed_section describe_section(const struct elf_file *file, const char *name)
{
	char gnu_name[32];
	snprintf(gnu_name, sizeof(gnu_name), ".z%s", name + 1);
	Elf_Scn *plain = elf_file_section(file, name), *section = plain ?: elf_file_section(file, gnu_name);
	struct packed_section out = { name, PACKED_NOT, elf_section_contents(section) };
	GElf_Shdr header;
	if (gelf_getshdr(plain, &header) && (header.sh_flags & SHF_COMPRESSED)) {
		size_t word = file->is_64_bit ? 8 : 4;
		out.packing = (uint32_t)cursor_number(&out.contents, word);
		out.size = cursor_number(&out.contents, word);
		cursor_number(&out.contents, word); // Alignment.
	} else if (section && !plain) {
		cursor_take(&out.contents, strlen("ZLIB"), 1);
		out.packing = PACKED_ZLIB;
		out.size = __builtin_bswap64(cursor_u64(&out.contents));
	} else {
		// libdw refuses a file that has only strings, as dwz may leave them, unless it also has
		// lines.
		if (!section && !strcmp(name, ".debug_line"))
			out.contents = cursor_over("", 1);
		out.size = out.contents.left;
	}
	return out;
}

// libdeflate is more than twice as fast as zlib, and nearly every recording inflates libc's debug info.
static bool inflate_zlib(struct cursor in, void *out, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	bool is_whole = decompressor && libdeflate_zlib_decompress(decompressor, in.next, in.left, out, size,
								   NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(decompressor);
	return is_whole;
}

static bool unpack_section(const struct packed_section *section, void *out, struct error *err)
{
	const struct cursor *in = &section->contents;
	bool is_whole = true;
	if (section->packing == PACKED_NOT)
		memcpy(out, in->next, in->left);
	else if (section->packing == PACKED_ZLIB)
		is_whole = inflate_zlib(*in, out, section->size);
	else if (section->packing == PACKED_ZSTD)
		is_whole = ZSTD_decompress(out, section->size, in->next, in->left) == section->size;
	else
		return fail(err, "%s is compressed by an unknown method: use zlib or zstd", section->name);
	worker_progress();
	return is_whole || fail(err, "%s is damaged: rebuild or reinstall it", section->name);
}

static void write_image_header(struct image_header *image, const struct elf_file *file,
			       const struct packed_section *sections, size_t count)
{
	*image = (struct image_header){
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_DYN,
			  .e_machine = file->machine,
			  .e_version = EV_CURRENT,
			  .e_shoff = offsetof(struct image_header, unused),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = (uint16_t)(2 + count),
			  .e_shstrndx = 1 },
		.name_table = { .sh_type = SHT_STRTAB,
				.sh_offset = offsetof(struct image_header, names),
				.sh_size = sizeof(image->names) },
	};
	char *name = image->names + 1;
	uint64_t offset = sizeof(*image);
	for (size_t i = 0; i < count; i++) {
		image->sections[i] = (Elf64_Shdr){ .sh_name = (uint32_t)(name - image->names),
						   .sh_type = SHT_PROGBITS,
						   .sh_offset = offset,
						   .sh_size = sections[i].size };
		name = stpcpy(name, sections[i].name) + 1;
		offset += sections[i].size;
	}
}

static bool build_image(const struct elf_file *file, struct shared_part *out, struct error *err)
{
	struct packed_section sections[COUNT_OF(wanted_sections)];
	size_t count = 0, size = sizeof(struct image_header);
	for (size_t i = 0; i < COUNT_OF(wanted_sections); i++) {
		sections[count] = describe_section(file, wanted_sections[i]);
		if (sections[count].size > MAX_DWARF_BYTES - size)
			return fail(err, "the debug info unpacks to more than %s: decompress it with objcopy",
				    format_size(MAX_DWARF_BYTES).text);
		size += sections[count].size;
		count += sections[count].size > 0;
	}
	struct image_header *image = shared_part_allocate(out, size);
	if (!image)
		return fail(err, "no memory for %s of debug info", format_size(size).text);
	write_image_header(image, file, sections, count);
	for (size_t i = 0; i < count; i++)
		if (!unpack_section(&sections[i], (char *)image + image->sections[i].sh_offset, err))
			return false;
	return true;
}

const struct elf_file *unpack_dwarf(const struct elf_file *file, struct unpacked *storage, struct error *err)
{
	if (has_dwarf(file) && !has_compressed_sections(file))
		return file;
	fail(err, "no memory for the debug info");
	struct shared_part *memory = &storage->memory;
	if (!shared_part_find(memory) && !shared_part_finish(memory, build_image(file, memory, err)))
		return NULL;
	if (open_memory(storage))
		return &storage->file;
	fail(err, "cannot read the debug info: %s", elf_errmsg(-1));
	unpacked_deinit(storage);
	return NULL;
}

static bool decode_xz(struct cursor in, struct buffer *out)
{
	lzma_stream stream = { .next_in = in.next, .avail_in = in.left };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_MINI_BYTES, 0);
	while (result == LZMA_OK && out->size < MAX_MINI_BYTES) {
		stream.avail_out = 256 * KIB;
		stream.next_out = buffer_extend(out, stream.avail_out);
		result = lzma_code(&stream, LZMA_FINISH);
		out->size -= stream.avail_out;
		worker_progress();
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

bool unpack_mini_debug_info(const struct elf_file *file, struct unpacked *out, struct error *err)
{
	*out = (struct unpacked){ 0 };
	struct cursor packed = elf_section_contents(elf_file_section(file, ".gnu_debugdata"));
	if (!packed.left)
		return true;
	struct buffer image = { 0 };
	bool is_whole = decode_xz(packed, &image);
	out->memory = (struct shared_part){ .bytes = image.bytes, .size = image.size };
	if (is_whole && open_memory(out))
		return true;
	unpacked_deinit(out);
	return fail(err, ".gnu_debugdata is damaged or over %s: install the debug file",
		    format_size(MAX_MINI_BYTES).text);
}

#include "symbolize/worker/layout.h"

#include <gelf.h>

void layout_init(struct code_layout *layout, const struct elf_file *file)
{
	*layout = (struct code_layout){ .file = file };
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

bool layout_is_code(const struct code_layout *layout, uint64_t address)
{
	return address && range_map_find(&layout->code, address);
}

const struct fde_index *layout_functions(struct code_layout *layout)
{
	if (!layout->functions.file)
		fde_index_init(&layout->functions, layout->file);
	return &layout->functions;
}

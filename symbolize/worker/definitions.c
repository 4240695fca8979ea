#include "symbolize/worker/definitions.h"

#include <dwarf.h>
#include <string.h>

#include "common/base/intern.h"

void definitions_add_unit(struct table *names, Dwarf_Die *unit)
{
	Dwarf_Die entry;
	// An assembler describes each label of a routine as a function.
	if (dwarf_srclang(unit) == DW_LANG_Mips_Assembler || dwarf_child(unit, &entry) != 0)
		return;
	do {
		if (dwarf_tag(&entry) != DW_TAG_subprogram || dwarf_hasattr(&entry, DW_AT_declaration))
			continue;
		Dwarf_Attribute attribute;
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute)
						 ?: dwarf_attr_integrate(&entry, DW_AT_name, &attribute));
		if (name)
			table_put(names, hash_bytes(name, strlen(name)));
	} while (dwarf_siblingof(&entry, &entry) == 0);
}

bool definitions_have(const struct table *names, const char *name)
{
	return table_find(names, hash_bytes(name, strlen(name)));
}

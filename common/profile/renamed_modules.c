#include "common/profile/renamed_modules.h"

#include "common/base/text.h"

// Returns, for each module, the profiles whose stacks pass through a file of its name.
static uint8_t *sides_of_modules(const struct call_tree *tree, uint8_t *sides)
{
	SCOPED(intern_deinit) struct intern names = { 0 };
	SCOPED_FREE uint32_t *name_of = xcalloc(tree->modules.count, sizeof(*name_of));
	for (size_t module = 0; module < tree->modules.count; module++)
		name_of[module] = intern_text(
			&names, base_name(call_tree_text(tree, tree->modules.items[module].path)));
	SCOPED_FREE uint8_t *by_name = xcalloc(names.entries.count, sizeof(*by_name));
	for (uint32_t node = (uint32_t)tree->nodes.count - 1; node != TREE_ROOT; node--) {
		sides[tree->nodes.items[node].parent] |= sides[node];
		by_name[name_of[call_tree_frame_of(tree, node)->module]] |= sides[node];
	}
	uint8_t *by_module = xcalloc(tree->modules.count, sizeof(*by_module));
	for (size_t module = 1; module < tree->modules.count; module++)
		by_module[module] = by_name[name_of[module]];
	return by_module;
}

uint32_t *follow_renamed_modules(const struct call_tree *tree, uint8_t *sides)
{
	SCOPED_FREE uint8_t *module_sides = sides_of_modules(tree, sides);
	SCOPED(table_deinit) struct table new_modules = { 0 }; // By the name of a function.
	uint32_t frame_count = (uint32_t)tree->frames.entries.count;
	for (uint32_t i = 0; i < frame_count; i++) {
		const struct tree_frame *frame = call_tree_frame(tree, i);
		if (module_sides[frame->module] == IN_NEW_PROFILE)
			table_put(&new_modules, frame->name)->number = frame->module;
	}
	uint32_t *modules = xcalloc(frame_count, sizeof(*modules));
	for (uint32_t i = 0; i < frame_count; i++) {
		const struct tree_frame *frame = call_tree_frame(tree, i);
		const struct table_entry *renamed = module_sides[frame->module] == IN_OLD_PROFILE
							    ? table_find(&new_modules, frame->name)
							    : NULL;
		modules[i] = renamed ? (uint32_t)renamed->number : frame->module;
	}
	return modules;
}

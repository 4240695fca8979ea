#include "common/profile/waker.h"

#include "common/base/text.h"

// As in asm_common_interrupt and asm_sysvec_call_function on x86, and el1_interrupt on arm64.
static bool is_interrupt_entry(const char *kernel_function)
{
	return ends_with(kernel_function, "_interrupt") || starts_with(kernel_function, "asm_sysvec_");
}

bool function_is_of_standard_library(const char *function)
{
	function += *function == '<';
	return starts_with(function, "__") || starts_with(function, "std::") ||
	       starts_with(function, "core::") || starts_with(function, "pthread_");
}

// Returns the innermost of the functions at the location that is the program's own, or NULL.
static const char *own_function(const struct tables *tables, const struct location_row *location)
{
	const struct module_row *module = &tables->modules.items[location->module];
	if (module->kind == MODULE_KERNEL || module_path_is_c_library(tables_text(tables, module->path)))
		return NULL;
	for (uint32_t i = 0; i < location->line_count; i++) {
		const char *name = tables_text(tables, tables->lines.items[location->first_line + i].name);
		if (!function_is_of_standard_library(name))
			return name;
	}
	return NULL;
}

struct waker waker_of(const struct tables *tables, const struct wait *wait)
{
	const char *fallback = "", *in_interpreter = NULL;
	for (uint32_t node = wait->waker_stack.node; node; node = tables->nodes.items[node].caller) {
		const struct location_row *location =
			&tables->locations.items[tables->nodes.items[node].location];
		const struct module_row *module = &tables->modules.items[location->module];
		if (wait->is_by_interrupt && module->kind != MODULE_KERNEL)
			break;
		const char *name = tables_text(tables, tables->lines.items[location->first_line].name);
		const char *own = own_function(tables, location);
		if (own && !module_path_is_python(tables_text(tables, module->path)))
			return (struct waker){ own };
		in_interpreter = in_interpreter ?: own;
		if (!*fallback && !strstr(name, "wake") && !strstr(name, "trace"))
			fallback = name;
		if (module->kind == MODULE_KERNEL && is_interrupt_entry(name))
			return (struct waker){ fallback, .is_interrupt = true };
	}
	return (struct waker){ in_interpreter ?: fallback, wait->is_by_interrupt };
}

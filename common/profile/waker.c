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

struct waker waker_of(const struct tables *tables, uint32_t stack)
{
	const char *fallback = "";
	for (; stack; stack = tables->nodes.items[stack].caller) {
		const struct location_row *location =
			&tables->locations.items[tables->nodes.items[stack].location];
		const struct module_row *module = &tables->modules.items[location->module];
		const char *name = tables_text(tables, tables->lines.items[location->first_line].name);
		const char *own = own_function(tables, location);
		if (own)
			return (struct waker){ own };
		if (!*fallback && !strstr(name, "wake") && !strstr(name, "trace"))
			fallback = name;
		if (module->kind == MODULE_KERNEL && is_interrupt_entry(name))
			return (struct waker){ fallback, .is_interrupt = true };
	}
	return (struct waker){ fallback };
}

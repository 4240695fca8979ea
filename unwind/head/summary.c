#include "unwind/head/summary.h"

#include "common/base/log.h"

enum { MAX_MODULES_NAMED = 8 };

void summary_add_build_ids(struct recording *recording, const struct module_table *modules)
{
	for (uint32_t i = 0; i < module_table_count(modules); i++) {
		const struct module *module = module_table_at(modules, i);
		if (module->kind == MODULE_FILE && module->build_id.size &&
		    !recording_build_id(recording, module->path))
			recording_add_build_id(recording, module->path, &module->build_id, false);
	}
}

static void warn_of_missing_modules(const struct module_table *modules)
{
	SCOPED_BUFFER struct buffer names = { 0 };
	size_t missing = 0;
	for (uint32_t i = 0; i < module_table_count(modules); i++) {
		const struct module *module = module_table_at(modules, i);
		if ((module->state == MODULE_MISSING || module->state == MODULE_MISMATCHED) &&
		    missing++ < MAX_MODULES_NAMED)
			buffer_printf(&names, "%s%s", names.size ? ", " : "", module->path);
	}
	if (missing > MAX_MODULES_NAMED)
		buffer_printf(&names, " and %zu more", missing - MAX_MODULES_NAMED);
	if (missing)
		log_warning("missing or changed since the recording: %s; point --symfs at a copy of them",
			    buffer_text(&names));
}

void summary_print(const struct unwind_output *output, const struct module_table *modules,
		   const struct ending *ending)
{
	if (ending->outcome != UNSPOOL__END__OUTCOME__COMPLETE)
		log_warning("%s", ending->reason);
	if (!output_is_named_file(output))
		return;
	if (output->tally.stack_ends[END_NO_MODULE])
		warn_of_missing_modules(modules);
	SCOPED_BUFFER struct buffer figures = { 0 };
	tally_describe(&output->tally, &figures);
	log_notice("%s: %s", output->writer->file.path, buffer_text(&figures));
}

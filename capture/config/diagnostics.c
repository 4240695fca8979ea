#include "capture/config/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/log.h"
#include "common/stream/warnings.h"

enum {
	NAME_MAX_BYTES = 1024,
	NOTICE_BYTES = 2560, // A longer list goes on in another line, since the log would cut it.
};

void diagnostics_deinit(struct diagnostics *diagnostics)
{
	owned_texts_deinit(&diagnostics->warnings);
	intern_deinit(&diagnostics->skipped);
}

void diagnostics_skip(struct diagnostics *diagnostics, const char *format, ...)
{
	char name[NAME_MAX_BYTES];
	va_list args;
	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	intern_text(&diagnostics->skipped, name);
}

void diagnostics_log(const struct diagnostics *diagnostics, const char *file_name)
{
	ARRAY_EACH (warning, &diagnostics->warnings)
		warning_raise(WARNING_CONFIG, "%s", *warning);
	SCOPED_BUFFER struct buffer list = { 0 };
	size_t count = diagnostics->skipped.entries.count;
	for (uint32_t i = 0; i < count; i++) {
		buffer_printf(&list, "%s%s", list.size ? ", " : "", intern_at(&diagnostics->skipped, i));
		if (i + 1 == count || list.size > NOTICE_BYTES) {
			log_notice("%s: skipped what unspool does not use: %s", file_name,
				   buffer_text(&list));
			list.size = 0;
		}
	}
}

#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/log.h"

struct error *error_set(struct error *err, enum exit_status status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->status = status;
	return err;
}

bool error_prefix(struct error *err, const char *format, ...)
{
	if (!err->message[0])
		return false;
	const struct error cause = *err;
	char context[sizeof(err->message)];
	va_list args;
	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	error_set(err, cause.status, "%s: %s", context, cause.message);
	return false;
}

int error_report(const struct error *err)
{
	if (err->message[0])
		log_error("%s", err->message);
	return (int)err->status;
}

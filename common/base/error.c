#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/log.h"

struct error *error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->kind = kind;
	return err;
}

const char *error_cause(int number)
{
	return number == EMFILE ? "Too many open files; raise ulimit -n" : strerror(number);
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
	error_set(err, cause.kind, "%s: %s", context, cause.message);
	return false;
}

int error_exit_status(const struct error *err)
{
	static const enum exit_status statuses[] = { [ERROR_FAILED] = EXIT_FAILED,
						     [ERROR_MISUSE] = EXIT_MISUSE,
						     [ERROR_DAMAGED] = EXIT_DAMAGED,
						     [ERROR_NEIGHBOUR_GONE] = EXIT_NEIGHBOUR_GONE };
	return (int)statuses[err->kind];
}

int error_report(const struct error *err)
{
	if (err->message[0])
		log_error("%s", err->message);
	return error_exit_status(err);
}

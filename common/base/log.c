#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"

enum log_level log_level = LOG_NORMAL;

__attribute__((format(printf, 2, 0))) static void log_line(const char *label, const char *format,
							   va_list args)
{
	char line[4096];
	size_t length = (size_t)snprintf(line, sizeof(line), "%s", label);
	vsnprintf(line + length, sizeof(line) - length, format, args);
	make_printable(line + length);
	length = strlen(line);
	line[length++] = '\n';
	write_all(STDERR_FILENO, line, length);
}

#define DEFINE_LOG_FUNCTION(name, least_level, label) \
	void name(const char *format, ...)            \
	{                                             \
		if (log_level < (least_level))        \
			return;                       \
		va_list args;                         \
		va_start(args, format);               \
		log_line(label, format, args);        \
		va_end(args);                         \
	}

DEFINE_LOG_FUNCTION(log_error, LOG_QUIET, "unspool: ")
DEFINE_LOG_FUNCTION(log_warning, LOG_QUIET, "unspool: warning: ")
DEFINE_LOG_FUNCTION(log_notice, LOG_NORMAL, "unspool: ")
DEFINE_LOG_FUNCTION(log_more, LOG_NORMAL, "  ")
DEFINE_LOG_FUNCTION(log_detail, LOG_VERBOSE, "unspool: ")

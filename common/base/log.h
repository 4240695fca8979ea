// One-line messages on standard error. Each is a single write, so lines of several processes do not mix,
// and control characters in it are replaced, so a hostile file name cannot drive the terminal.
#pragma once

enum log_level { LOG_QUIET, LOG_NORMAL, LOG_VERBOSE };

extern enum log_level log_level;

__attribute__((format(printf, 1, 2))) void log_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) void log_warning(const char *format, ...); // Shown even with -q.
__attribute__((format(printf, 1, 2))) void log_notice(const char *format, ...);  // Hidden by -q.
__attribute__((format(printf, 1, 2))) void log_more(const char *format, ...);    // Indented under a notice.
__attribute__((format(printf, 1, 2))) void log_detail(const char *format, ...);  // Shown with -v.

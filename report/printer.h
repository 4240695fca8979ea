// Lines and aligned tables of text. Whatever is printed is made harmless first. On a terminal, tables are
// kept to its width and to a screenful of rows.
#pragma once

#include <sys/ioctl.h>

#include "common/base/array.h"
#include "common/base/output_file.h"

struct table_column {
	bool is_left_aligned;
	bool holds_names; // Of functions, which are shortened in a way of their own.
	size_t width;
};

struct printer {
	struct output_file *file;
	bool is_terminal;
	size_t most_rows;
	size_t most_columns; // Of characters.

	// Between printer_begin_screen and printer_end_screen.
	bool is_on_screen;
	size_t lines_left;
	size_t marked_row; // Of the next table, from 1. It is shown in reverse video.

	// The table being filled.
	ARRAY(struct table_column) columns;
	struct buffer cells;   // Those not yet written. Each ends in a NUL.
	size_t cell_count;     // From the first heading on.
	struct winsize window; // When the last screen was begun.
};

// `top` is the limit on rows that was asked for, or 0.
void printer_init(struct printer *printer, struct output_file *file, uint64_t top);
void printer_deinit(struct printer *printer);

// For redrawing a terminal. The first scrolls away what it shows. Between the other two, lines replace the
// screen and those that do not fit are dropped. A table leaves room for `other_lines`, and keeps to `top`
// unless that is 0.
void printer_make_room(struct printer *printer);
void printer_begin_screen(struct printer *printer, size_t other_lines, uint64_t top);
void printer_end_screen(struct printer *printer);
bool printer_screen_has_changed(const struct printer *printer); // In size, since then.

__attribute__((format(printf, 2, 3))) void print_line(struct printer *printer, const char *format, ...);
void print_gap(struct printer *printer);

// A table is its columns, then its cells row by row, then print_table.
void print_number_column(struct printer *printer, const char *heading);
void print_text_column(struct printer *printer, const char *heading);
void print_name_column(struct printer *printer, const char *heading); // It must be the last.
void print_empty_cells(struct printer *printer, size_t count);
void print_cell(struct printer *printer, const char *text);
__attribute__((format(printf, 2, 3))) void print_cell_format(struct printer *printer, const char *format,
							     ...);
void print_share_cell(struct printer *printer, uint64_t part, uint64_t whole);
void print_amount_cell(struct printer *printer, uint64_t amount, bool is_time);

// `row_count` is how many rows there were to show. If fewer were filled, a line says so.
void print_table(struct printer *printer, size_t row_count);
void print_rest(struct printer *printer, size_t rows_left_out);

static inline size_t printer_rows_to_fill(const struct printer *printer, size_t row_count)
{
	return MIN(row_count, printer->most_rows);
}

static inline double percentage(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

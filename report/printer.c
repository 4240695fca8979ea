#include "report/printer.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/profile/short_name.h"

enum {
	TERMINAL_ROWS = 25,
	COLUMN_GAP = 2,
	WIDEST_PADDING = 40,
	NARROWEST_TEXT = 12,
	USUAL_COLUMNS = 80,
	USUAL_LINES = 24
};

#define CURSOR_HOME "\033[H"
#define ERASE_REST_OF_LINE "\033[K"
#define ERASE_REST_OF_SCREEN "\033[J"
#define REVERSE_VIDEO "\033[7m"
#define NORMAL_VIDEO "\033[m"

// A longer table is written in parts, and its columns may widen from one to the next.
#define MOST_HELD_BYTES (2 * MIB)

void printer_init(struct printer *printer, struct output_file *file, uint64_t top)
{
	struct winsize window = { 0 };
	bool is_terminal = ioctl(file->fd, TIOCGWINSZ, &window) == 0;
	*printer = (struct printer){
		.file = file,
		.is_terminal = is_terminal,
		.most_rows = top           ? top
			     : is_terminal ? TERMINAL_ROWS
					   : SIZE_MAX,
		.most_columns = window.ws_col ? window.ws_col : SIZE_MAX,
	};
}

void printer_deinit(struct printer *printer)
{
	ARRAY_DEINIT(&printer->columns);
	buffer_deinit(&printer->cells);
}

static void write_text(struct printer *printer, const char *text)
{
	output_file_write(printer->file, text, strlen(text));
}

static struct winsize screen_size(const struct printer *printer)
{
	struct winsize window = { 0 };
	ioctl(printer->file->fd, TIOCGWINSZ, &window);
	return (struct winsize){ window.ws_row ?: USUAL_LINES, window.ws_col ?: USUAL_COLUMNS };
}

void printer_make_room(struct printer *printer)
{
	for (unsigned lines = screen_size(printer).ws_row; lines > 1; lines--)
		print_gap(printer);
}

// Writing to the last line would scroll the screen, and to the last column would wrap.
void printer_begin_screen(struct printer *printer, size_t other_lines, uint64_t top)
{
	const struct winsize window = screen_size(printer);
	printer->is_on_screen = true;
	printer->window = window;
	printer->lines_left = window.ws_row - 1;
	printer->most_columns = MAX(window.ws_col - 1, NARROWEST_TEXT);
	printer->most_rows = MIN(MAX(printer->lines_left, other_lines + 1) - other_lines, top ?: SIZE_MAX);
	write_text(printer, CURSOR_HOME);
}

bool printer_screen_has_changed(const struct printer *printer)
{
	const struct winsize window = screen_size(printer);
	return window.ws_row != printer->window.ws_row || window.ws_col != printer->window.ws_col;
}

void printer_end_screen(struct printer *printer)
{
	write_text(printer, ERASE_REST_OF_SCREEN);
	printer->is_on_screen = false;
}

// Drops trailing spaces, and puts an ellipsis for what lies beyond `most` columns.
static void trim_line(struct buffer *line, size_t most)
{
	while (line->size && line->bytes[line->size - 1] == ' ')
		line->size--;
	size_t width = text_width(buffer_text(line));
	if (width <= most)
		return;
	while (width >= most)
		width -= character_width((char *)line->bytes + --line->size);
	buffer_append_text(line, "\u2026");
}

static void write_line(struct printer *printer, struct buffer *line, bool is_marked)
{
	if (printer->is_on_screen) {
		if (!printer->lines_left)
			return;
		printer->lines_left--;
		trim_line(line, printer->most_columns);
		write_text(printer, is_marked ? REVERSE_VIDEO : "");
		buffer_append_text(line, is_marked ? NORMAL_VIDEO ERASE_REST_OF_LINE : ERASE_REST_OF_LINE);
	}
	buffer_append_u8(line, '\n');
	output_file_write(printer->file, line->bytes, line->size);
}

__attribute__((format(printf, 2, 0))) static void append_formatted(struct buffer *out, const char *format,
								   va_list args)
{
	char *text;
	if (vasprintf(&text, format, args) < 0)
		return;
	append_printable(out, text, "");
	free(text);
}

void print_line(struct printer *printer, const char *format, ...)
{
	SCOPED_BUFFER struct buffer line = { 0 };
	va_list args;
	va_start(args, format);
	append_formatted(&line, format, args);
	va_end(args);
	write_line(printer, &line, false);
}

void print_gap(struct printer *printer)
{
	print_line(printer, "%s", "");
}

static void write_rows(struct printer *printer);

void print_cell_format(struct printer *printer, const char *format, ...)
{
	size_t start = printer->cells.size;
	va_list args;
	va_start(args, format);
	append_formatted(&printer->cells, format, args);
	va_end(args);
	buffer_append_u8(&printer->cells, '\0');
	// While the headings are being added, each is the last column so far.
	struct table_column *column = &printer->columns.items[printer->cell_count++ % printer->columns.count];
	column->width =
		MAX(column->width, MIN(text_width((char *)printer->cells.bytes + start), WIDEST_PADDING));
	if (printer->cells.size > MOST_HELD_BYTES && printer->cell_count > printer->columns.count &&
	    printer->cell_count % printer->columns.count == 0)
		write_rows(printer);
}

void print_cell(struct printer *printer, const char *text)
{
	print_cell_format(printer, "%s", text);
}

void print_empty_cells(struct printer *printer, size_t count)
{
	while (count--)
		print_cell(printer, "");
}

void print_share_cell(struct printer *printer, uint64_t part, uint64_t whole)
{
	print_cell_format(printer, "%.1f%%", percentage(part, whole));
}

void print_amount_cell(struct printer *printer, uint64_t amount, bool is_time)
{
	print_cell(printer, (is_time && amount ? format_duration(amount) : format_count(amount)).text);
}

void print_number_column(struct printer *printer, const char *heading)
{
	ARRAY_PUSH(&printer->columns, { .is_left_aligned = false });
	print_cell(printer, heading);
}

void print_text_column(struct printer *printer, const char *heading)
{
	ARRAY_PUSH(&printer->columns, { .is_left_aligned = true });
	print_cell(printer, heading);
}

void print_name_column(struct printer *printer, const char *heading)
{
	ARRAY_PUSH(&printer->columns, { .is_left_aligned = true, .holds_names = true });
	print_cell(printer, heading);
}

// On a terminal, a text before the last column gives up its start so as to leave room for that column.
static size_t widest_cell(const struct printer *printer, const struct table_column *column)
{
	if (!column->is_left_aligned || column == &printer->columns.items[printer->columns.count - 1])
		return SIZE_MAX;
	return printer->most_columns < USUAL_COLUMNS ? NARROWEST_TEXT : printer->most_columns / 4;
}

static void append_cell(struct buffer *line, const struct printer *printer, const struct table_column *column,
			const char *text)
{
	size_t most = widest_cell(printer, column);
	size_t width = text_width(text), room = MIN(column->width, most);
	int padding = (int)(room - MIN(width, room));
	const char *ellipsis = width > most ? "\u2026" : "";
	while (*ellipsis && (width >= most || !starts_character(*text)))
		width -= character_width(text++);
	buffer_printf(line, "%*s%s%s%*s", COLUMN_GAP + (column->is_left_aligned ? 0 : padding), "", ellipsis,
		      text, column->is_left_aligned ? padding : 0, "");
}

// A name gets what is left of the line. Its indent may take half of that, and then starts again after a mark.
static void append_name(struct buffer *line, const struct printer *printer, const char *text)
{
	size_t used = text_width(buffer_text(line)) + COLUMN_GAP;
	size_t room = MAX(printer->most_columns - MIN(printer->most_columns, used), NARROWEST_TEXT);
	size_t indent = strspn(text, " "), most_indent = room / 4 * 2;
	buffer_printf(line, "%*s%s%*s", COLUMN_GAP - (indent >= most_indent), "",
		      indent >= most_indent ? "\u00bb" : "", (int)(indent % most_indent), "");
	append_short_name(line, text + indent, room - indent % most_indent);
}

// Returns the first cell of the next row.
static const char *write_row(struct printer *printer, const char *cell, bool is_marked)
{
	SCOPED_BUFFER struct buffer line = { 0 };
	ARRAY_EACH (column, &printer->columns) {
		if (column->holds_names)
			append_name(&line, printer, cell);
		else
			append_cell(&line, printer, column, cell);
		cell += strlen(cell) + 1;
	}
	trim_line(&line, printer->most_columns);
	write_line(printer, &line, is_marked);
	return cell;
}

static void write_rows(struct printer *printer)
{
	const char *cells = (const char *)printer->cells.bytes;
	size_t row = 0;
	for (const char *cell = cells; cell < cells + printer->cells.size; row++)
		cell = write_row(printer, cell, row && row == printer->marked_row);
	printer->cells.size = printer->marked_row = 0;
}

void print_rest(struct printer *printer, size_t rows_left_out)
{
	if (rows_left_out)
		print_line(printer, "  ... and %s more (--top N)", format_count(rows_left_out).text);
}

void print_table(struct printer *printer, size_t row_count)
{
	size_t filled = printer->cell_count / printer->columns.count - 1;
	write_rows(printer);
	print_rest(printer, row_count - MIN(row_count, filled));
	printer->columns.count = printer->cell_count = 0;
}

#include "report/printer.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "common/base/text.h"
#include "common/base/units.h"

enum { TERMINAL_ROWS = 25, COLUMN_GAP = 2, WIDEST_PADDING = 40, NARROWEST_TEXT = 12, USUAL_COLUMNS = 80 };

void printer_init(struct printer *printer, struct output_file *file, uint64_t top)
{
	struct winsize window = { 0 };
	bool is_terminal = ioctl(file->fd, TIOCGWINSZ, &window) == 0;
	*printer = (struct printer){
		.file = file,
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
	buffer_append_u8(&line, '\n');
	output_file_write(printer->file, line.bytes, line.size);
}

void print_gap(struct printer *printer)
{
	output_file_write(printer->file, "\n", 1);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t width_of(const char *text)
{
	size_t width = 0;
	for (; *text; text++)
		width += starts_character(*text);
	return width;
}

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
		MAX(column->width, MIN(width_of((char *)printer->cells.bytes + start), WIDEST_PADDING));
}

void print_cell(struct printer *printer, const char *text)
{
	print_cell_format(printer, "%s", text);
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

// Drops trailing spaces, and puts an ellipsis for what lies beyond `most` characters.
static void trim_line(struct buffer *line, size_t most)
{
	while (line->size && line->bytes[line->size - 1] == ' ')
		line->size--;
	size_t width = width_of(buffer_text(line));
	if (width <= most)
		return;
	while (width >= most)
		width -= starts_character((char)line->bytes[--line->size]);
	buffer_append_text(line, "\u2026");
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
	size_t width = width_of(text), room = MIN(column->width, most);
	int padding = (int)(room - MIN(width, room));
	const char *ellipsis = width > most ? "\u2026" : "";
	while (*ellipsis && (width >= most || !starts_character(*text)))
		width -= starts_character(*text++);
	buffer_printf(line, "%*s%s%s%*s", COLUMN_GAP + (column->is_left_aligned ? 0 : padding), "", ellipsis,
		      text, column->is_left_aligned ? padding : 0, "");
}

// Returns the first cell of the next row.
static const char *write_row(struct printer *printer, const char *cell)
{
	SCOPED_BUFFER struct buffer line = { 0 };
	ARRAY_EACH (column, &printer->columns) {
		append_cell(&line, printer, column, cell);
		cell += strlen(cell) + 1;
	}
	trim_line(&line, printer->most_columns);
	buffer_append_u8(&line, '\n');
	output_file_write(printer->file, line.bytes, line.size);
	return cell;
}

void print_table(struct printer *printer, size_t row_count)
{
	size_t filled = printer->cell_count / printer->columns.count - 1;
	const char *cell = (const char *)printer->cells.bytes;
	for (size_t row = 0; row <= filled; row++)
		cell = write_row(printer, cell);
	if (row_count > filled)
		print_line(printer, "  ... and %s more (--top N)", format_count(row_count - filled).text);
	printer->columns.count = printer->cells.size = printer->cell_count = 0;
}

#include "common/cli/help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

// Breaks at spaces. The cursor already stands at `indent`.
static void print_wrapped(const char *text, int indent)
{
	for (int column = indent; *text;) {
		int length = (int)strcspn(text, " \n");
		if (column > indent && column + 1 + length > LINE_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", length, text);
		text += length + strspn(text + length, " \n");
	}
	putchar('\n');
}

static void print_option(const struct option_spec *spec)
{
	int column =
		spec->letter ? printf("  -%c%s", spec->letter, spec->name ? ", " : "") : printf("      ");
	if (spec->name)
		column += printf("--%s", spec->name);
	if (spec->value_name)
		column += printf(" %s", spec->value_name);
	if (column + 2 > HELP_COLUMN)
		column = printf("\n") - 1;
	printf("%*s", HELP_COLUMN - column, "");
	print_wrapped(spec->help, HELP_COLUMN);
}

static bool is_ignored(const struct command_spec *command, const struct option_spec *spec)
{
	for (const char *const *name = command->ignored_options; name && *name; name++)
		if (spec->name && !strcmp(spec->name, *name))
			return true;
	return false;
}

// Neighbouring groups of one title are shown as one.
static void print_group(const struct command_spec *command, const struct option_group *group,
			const char **title_shown)
{
	for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
		if (!spec->help || is_ignored(command, spec))
			continue;
		if (strcmp(*title_shown, group->title) != 0)
			printf("\n%s:\n", group->title);
		*title_shown = group->title;
		print_option(spec);
	}
}

void help_print(const struct command_spec *command)
{
	printf("Usage: %s %s\n\n", command->name, command->synopsis);
	print_wrapped(command->summary, 0);
	const char *title_shown = "";
	for (size_t i = 0; i < command->binding_count; i++)
		print_group(command, command->bindings[i].group, &title_shown);
	print_group(command, &general_options, &title_shown);
	printf("\nExamples:\n");
	for (const char *line = command->examples; line && *line;) {
		line += strspn(line, " ");
		int length = (int)strcspn(line, "\n");
		printf("  %.*s\n", length, line);
		line += length + (line[length] == '\n');
	}
}

#include "common/cli/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/intern.h"
#include "common/base/log.h"
#include "common/base/number_list.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/cli/help.h"

struct general_values {
	bool quiet, verbose, help, version;
};

static const struct option_spec general_specs[] = {
	{ 'q', "quiet", NULL, "print only warnings and errors", OPTION_FLAG,
	  offsetof(struct general_values, quiet) },
	{ 'v', "verbose", NULL, "say what was chosen or switched off, and why", OPTION_FLAG,
	  offsetof(struct general_values, verbose) },
	{ 'h', "help", NULL, "print this help", OPTION_FLAG, offsetof(struct general_values, help) },
	{ 0, "version", NULL, "print the version", OPTION_FLAG, offsetof(struct general_values, version) },
};

const struct option_group general_options = { "General options", general_specs, COUNT_OF(general_specs) };

struct option_parser {
	const struct command_spec *command;
	struct option_binding general;
	char **next;
};

struct match {
	const struct option_binding *binding;
	const struct option_spec *spec;
	const char *spelling; // "-F" or "--freq"; lasts as long as the process.
};

static const char *spell(const char *dashes, const char *name, size_t length)
{
	static struct intern spellings;
	SCOPED_FREE char *spelling = xasprintf("%s%.*s", dashes, (int)length, name);
	return intern_at(&spellings, intern_text(&spellings, spelling));
}

static bool find_option(const struct option_parser *parser, const char *spelling, struct match *out,
			struct error *err)
{
	const struct command_spec *command = parser->command;
	bool is_long = spelling[1] == '-';
	struct suggestion suggestion = { .typed = spelling + 2 };
	for (size_t i = 0; i <= command->binding_count; i++) {
		const struct option_binding *binding =
			i < command->binding_count ? &command->bindings[i] : &parser->general;
		for (size_t j = 0; j < binding->group->count; j++) {
			const struct option_spec *spec = &binding->group->specs[j];
			if (is_long ? spec->name && !strcmp(spec->name, spelling + 2)
				    : spec->letter == spelling[1]) {
				*out = (struct match){ binding, spec, spelling };
				return true;
			}
			if (is_long && spec->name && spec->help)
				suggestion_offer(&suggestion, spec->name);
		}
	}
	for (size_t i = 0; i < command->binding_count; i++) {
		const struct option_group *group = command->bindings[i].group;
		const char *advice = group->advise ? group->advise(spelling) : NULL;
		if (advice)
			return fail_misuse(err, "%s is perf's; %s", spelling, advice);
	}
	if (suggestion_is_close(&suggestion))
		return fail_misuse(err, "unknown option %s; did you mean --%s?", spelling, suggestion.best);
	return fail_misuse(err, "unknown option %s; see '%s --help'", spelling, command->name);
}

struct number_kind {
	bool (*parse)(const char *text, uint64_t *out);
	struct short_text (*format)(uint64_t value);
	const char *expected;
};

static const struct number_kind counts = { parse_count, format_count, "a whole number" };
static const struct number_kind sizes = { parse_size, format_size, "a size such as 512K or 64M" };
static const struct number_kind durations = { parse_duration, format_duration,
					      "a duration such as 500ms, 10s or 2m" };

static bool store_number(const struct option_spec *spec, const char *text, uint64_t *field, struct error *err)
{
	const struct number_kind *kind = spec->type == OPTION_COUNT  ? &counts
					 : spec->type == OPTION_SIZE ? &sizes
								     : &durations;
	uint64_t value;
	if (!kind->parse(text, &value))
		return fail_misuse(err, "'%s' is not %s", text, kind->expected);
	if (value < spec->least)
		return fail_misuse(err, "%s is below the least allowed, %s", text,
				   kind->format(spec->least).text);
	if (spec->most && value > spec->most)
		return fail_misuse(err, "%s is above the most allowed, %s", text,
				   kind->format(spec->most).text);
	*field = value;
	return true;
}

static bool store_choice(const char *choices, const char *text, int *field, struct error *err)
{
	const char *choice = choices;
	for (int place = 0; *choice; place++) {
		size_t length = strcspn(choice, "|");
		if (length == strlen(text) && !memcmp(choice, text, length)) {
			*field = place;
			return true;
		}
		choice += length + (choice[length] == '|');
	}
	return fail_misuse(err, "'%s' is not one of %s", text, choices);
}

// pgrep and pidof separate ids with newlines and spaces.
static bool store_ids(const struct option_spec *spec, const char *text, number_list *ids, struct error *err)
{
	SCOPED_FREE char *copy = xstrdup(text);
	size_t count = 0;
	for (char *rest = copy, *word; (word = strtok_r(NULL, ", \t\r\n", &rest)); count++) {
		uint64_t id;
		if (!parse_count(word, &id) || id < spec->least || id > INT32_MAX)
			return fail_misuse(err, "'%s' is not a list of ids such as 1234,5678", text);
		if (!number_list_has(ids, (uint32_t)id))
			ARRAY_PUSH(ids, (uint32_t)id);
	}
	return count ||
	       fail_misuse(err, "the list of ids is empty; did the command that was to find them find none?");
}

static bool store(const struct option_spec *spec, void *values, const char *text, struct error *err)
{
	void *field = (char *)values + spec->offset;
	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)field = true;
		return true;
	case OPTION_TEXT:
		*(const char **)field = text;
		return true;
	case OPTION_LIST:
		ARRAY_PUSH((text_list *)field, text);
		return true;
	case OPTION_IDS:
		return store_ids(spec, text, field, err);
	case OPTION_CHOICE:
		return store_choice(spec->value_name ?: "", text, field, err);
	case OPTION_CUSTOM:
		return spec->parse(field, text, err);
	default:
		return store_number(spec, text, field, err);
	}
}

static bool take_value(const struct match *match, const char *text, struct error *err)
{
	if (!store(match->spec, match->binding->values, text, err))
		return error_prefix(err, "%s", match->spelling);
	text_list *echo = match->binding->echo;
	if (echo)
		ARRAY_PUSH(echo, match->spelling);
	if (echo && match->spec->value_name)
		ARRAY_PUSH(echo, text);
	return true;
}

// Without quotes, -p $(pgrep NAME) gives an argument for each id. A file may be named by a number, but a
// command hardly is.
static bool is_at_further_id(const struct option_parser *parser, const struct option_spec *spec)
{
	uint64_t id;
	return spec->type == OPTION_IDS && parser->command->operands_are_command && *parser->next &&
	       parse_count(*parser->next, &id);
}

// `attached` is the value that came in the same argument, or NULL.
static bool apply(struct option_parser *parser, const struct match *match, const char *attached,
		  struct error *err)
{
	const struct option_spec *spec = match->spec;
	if (spec->type == OPTION_IGNORED)
		return true;
	if (!spec->value_name && attached)
		return fail_misuse(err, "%s takes no value", match->spelling);
	if (spec->value_name && !attached && !*parser->next)
		return fail_misuse(err, "%s needs a value: %s", match->spelling, spec->value_name);
	const char *text = !spec->value_name ? "" : attached ? attached : *parser->next++;
	bool is_taken = take_value(match, text, err);
	while (is_taken && is_at_further_id(parser, spec))
		is_taken = take_value(match, *parser->next++, err);
	return is_taken;
}

static bool parse_long(struct option_parser *parser, const char *name, struct error *err)
{
	size_t length = strcspn(name, "=");
	struct match match;
	return find_option(parser, spell("--", name, length), &match, err) &&
	       apply(parser, &match, name[length] ? name + length + 1 : NULL, err);
}

// Flags may be bundled, and the rest of the argument is the value of a letter that takes one.
static bool parse_letters(struct option_parser *parser, const char *letters, struct error *err)
{
	for (; *letters; letters++) {
		struct match match;
		if (!find_option(parser, spell("-", letters, 1), &match, err))
			return false;
		if (match.spec->value_name)
			return apply(parser, &match, letters[1] ? letters + 1 : NULL, err);
		if (!apply(parser, &match, NULL, err))
			return false;
		if (match.spec->type == OPTION_IGNORED)
			letters += strspn(letters + 1, "=0123456789"); // As in -z3.
	}
	return true;
}

static bool parse_option(struct option_parser *parser, const char *option, struct error *err)
{
	option_translator *translate = parser->command->translate;
	if (translate && !(option = translate(option, &parser->next, err)))
		return false;
	if (!*option)
		return true;
	return option[1] == '-' ? parse_long(parser, option + 2, err)
				: parse_letters(parser, option + 1, err);
}

static bool add_operand(const struct command_spec *command, text_list *operands, const char *text,
			struct error *err)
{
	if (!operands || (!command->operands_are_command && operands->count == command->most_operands))
		return fail_misuse(err, "unexpected argument '%s'; see '%s --help'", text, command->name);
	ARRAY_PUSH(operands, text);
	return true;
}

static void obey_general(const struct command_spec *command, const struct general_values *general)
{
	if (general->help)
		help_print(command);
	else if (general->version)
		printf("%.*s %s\n", (int)strcspn(command->name, " "), command->name, UNSPOOL_VERSION);
	if (general->help || general->version)
		_exit(fflush(stdout) ? EXIT_FAILED : EXIT_OK);
	log_level = general->verbose ? LOG_VERBOSE : general->quiet ? LOG_QUIET : LOG_NORMAL;
}

bool options_parse(const struct command_spec *command, char **argv, text_list *operands, struct error *err)
{
	struct general_values general = { 0 };
	struct option_parser parser = { command, { &general_options, &general }, argv + 1 };
	for (bool options_ended = false; *parser.next;) {
		const char *argument = *parser.next++;
		bool accepted = true;
		if (options_ended || argument[0] != '-' || !argument[1]) {
			accepted = add_operand(command, operands, argument, err);
			options_ended |= command->operands_are_command;
		} else if (!strcmp(argument, "--")) {
			options_ended = true;
		} else {
			accepted = parse_option(&parser, argument, err);
		}
		if (!accepted)
			return false;
	}
	obey_general(command, &general);
	if (operands) {
		ARRAY_PUSH(operands, NULL);
		operands->count--;
	}
	return true;
}

// Command-line options, described once in tables that drive parsing, --help, suggestions, and the
// driver's forwarding of each group to the stages that take it.
#pragma once

#include <stdint.h>

#include "common/base/array.h"
#include "common/base/error.h"

typedef ARRAY(const char *) text_list;

// What a value looks like, and the type of the field that it is stored in.
enum option_type {
	OPTION_FLAG,     // bool
	OPTION_TEXT,     // const char *
	OPTION_LIST,     // text_list; the option can be repeated.
	OPTION_COUNT,    // uint64_t, within least..most.
	OPTION_SIZE,     // uint64_t bytes, within least..most.
	OPTION_DURATION, // uint64_t ns, within least..most.
	OPTION_IDS,      // number_list of process or thread ids; the option can be repeated.
	OPTION_CHOICE,   // An enum: the value's index in `value_name`, which reads "a|b|c".
	OPTION_IGNORED,  // Nothing: another program's option, which may have a value in the same argument.
	OPTION_CUSTOM,   // Whatever `parse` makes of it.
};

struct option_spec {
	char letter;            // 0 if it has only a long name.
	const char *name;       // Without the dashes.
	const char *value_name; // For --help; NULL for a flag.
	const char *help;       // NULL hides the option.
	enum option_type type;
	size_t offset;        // Of its field in the group's struct.
	uint64_t least, most; // `most` 0 means no bound.
	// Gets the field, or without an offset the whole struct. The option's name is put before the error.
	bool (*parse)(void *field, const char *text, struct error *err);
};

struct option_group {
	const char *title;
	const struct option_spec *specs;
	size_t count;
	// If not NULL: for an option of perf's that no group has, returns what to do instead; else NULL.
	const char *(*advise)(const char *spelling);
};

// A group, and the struct that receives its values. Options that are not given leave their fields alone.
struct option_binding {
	const struct option_group *group;
	void *values;
	text_list *echo; // If not NULL, receives the options of this group as they were given.
};

// Returns our spelling of an option that may be another program's: "" if it can be dropped, or NULL on
// failure. *next points to the following argument, and is advanced if the option uses that up.
typedef const char *option_translator(const char *option, char ***next, struct error *err);

struct command_spec {
	const char *name;     // "unspool-mux", "unspool record"
	const char *synopsis; // What follows the name in the usage line.
	const char *summary;  // A paragraph.
	const char *examples; // Lines.
	// If several groups have an option, the first gets it.
	const struct option_binding *bindings;
	size_t binding_count;
	// Up to a NULL, the long names of options that are there for other stages. They are accepted, so that
	// all stages can be given the same ones, but --help leaves them out.
	const char *const *ignored_options;
	bool operands_are_command;    // The first operand ends the options.
	size_t most_operands;         // Otherwise.
	option_translator *translate; // If not NULL, it sees each option before the groups do.
};

// Every command takes these: -q, -v, --help and --version.
extern const struct option_group general_options;

// Parses argv[1] onward. --help and --version print and exit; -q and -v set the log level.
// `operands` (which may be NULL if none are allowed) is left NULL-terminated past its count.
bool options_parse(const struct command_spec *command, char **argv, text_list *operands, struct error *err);

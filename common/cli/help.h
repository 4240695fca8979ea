// Prints --help from a command's option tables.
#pragma once

#include "common/cli/options.h"

void help_print(const struct command_spec *command);

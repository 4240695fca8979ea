// The commands of docs/recipes.md, so that tests run what the manual says.
#pragma once

// Returns a code block of the section with that heading, counted from 0, without its sudo. The pid 1234
// becomes $pid.
const char *recipe(const char *heading, int block);

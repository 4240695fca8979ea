#include "tests/support/recipe.h"

#include "tests/support/shell.h"

const char *recipe(const char *heading, int block)
{
	const char *commands = run_ok(
		"awk '/^## / { is_here = $0 == \"## %s\" } is_here && /^```/ { fences++; next }"
		"is_here && fences == %d' $SOURCE/docs/recipes.md | sed 's/^sudo //; s/ 1234 / $pid /'",
		heading, 2 * block + 1);
	cr_assert_neq(*commands, '\0', "docs/recipes.md has no block %d under '%s'", block, heading);
	return commands;
}

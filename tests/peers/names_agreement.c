// Holds the resolver against llvm-symbolizer, on addresses spread evenly over the bytes of all functions.
#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"
#include "tests/support/naming.h"

enum { ADDRESSES = 10000, MOST_DISAGREEMENTS = ADDRESSES / 1000 };

struct comparison {
	struct named_module module;
	const char *symbols; // "\nADDRESS NAME\n" for each, without versions.
	size_t disagreements, merged, inlined, with_line;
};

static void write_addresses(const char *debug_file)
{
	run_ok("nm -S -t d --defined-only %s | awk 'NF == 4 && $3 ~ /^[TtWwi]$/ { print $1 + 0, $2 + 0 }' | sort -un > functions && "
	       "awk 'NR == FNR { total += $2; next } "
	       "{ while ((at = int(n * total / %d)) < done + $2) { printf \"0x%%x\\n\", $1 + at - done; n++ } done += $2 }' "
	       "functions functions > addresses",
	       debug_file, ADDRESSES);
}

static bool is_same_name(const struct comparison *comparison, const struct resolved *ours, size_t depth,
			 char *name)
{
	name[strcspn(name, "@")] = '\0';
	if (!strcmp(ours->lines[depth].linkage_name ?: "??", name))
		return true;
	SCOPED_FREE char *alias =
		xasprintf("\n%016" PRIx64 " %s\n", ours->address - ours->symbol_offset, name);
	return depth + 1 == ours->line_count && strstr(comparison->symbols, alias);
}

// `place` is FILE:LINE:COLUMN.
static bool is_same_place(const struct resolved_line *ours, char *place)
{
	*strrchr(place, ':') = '\0';
	if (!ours->file) // llvm-symbolizer then guesses the file from the symbol table.
		return ends_with(place, ":0");
	// LLVM 14 doubles a relative build directory: ./malloc/./malloc/malloc.c.
	SCOPED_FREE char *expected = xasprintf("%s:%u", ours->file, ours->line);
	return expected[0] == '/' ? !strcmp(place, expected) : ends_with(place, expected);
}

// Consumes one answer: the address, two lines for each frame, and an empty line.
static void compare_answer(struct comparison *comparison, char **answers)
{
	uint64_t address = strtoull(strsep(answers, "\n"), NULL, 16);
	struct resolved ours = named_module_lookup(&comparison->module, address);
	bool agrees = !ours.problem;
	bool is_merged =
		strstr(ours.lines[0].name, " [merged with "); // llvm-symbolizer shows one of the twins.
	size_t depth = 0;
	for (char *name; *(name = strsep(answers, "\n")); depth++) {
		char *place = strsep(answers, "\n");
		agrees = agrees && depth < ours.line_count && is_same_name(comparison, &ours, depth, name) &&
			 is_same_place(&ours.lines[depth], place);
	}
	comparison->merged += is_merged;
	if (!is_merged && (!agrees || depth != ours.line_count) &&
	    comparison->disagreements++ < MOST_DISAGREEMENTS)
		fprintf(stderr, "disagreement at 0x%" PRIx64 " in %s\n", address,
			ours.lines[ours.line_count - 1].name);
	comparison->inlined += ours.line_count > 1;
	comparison->with_line += ours.lines[0].line > 0;
}

static void expect_agreement(const char *label, const char *file, const char *debug_file)
{
	require_command("llvm-symbolizer");
	write_addresses(debug_file);
	struct comparison comparison = {
		.symbols = run_ok("echo; nm --defined-only %s | awk '{ sub(/@.*/, \"\"); print $1, $3 }'",
				  debug_file)
	};
	named_module_open(&comparison.module, (struct naming){ file });
	SCOPED_FREE char *text = xstrdup(run_ok(
		"llvm-symbolizer --no-demangle --inlines --addresses --obj=%s < addresses", debug_file));
	size_t count = 0;
	for (char *answers = text; *answers; count++)
		compare_answer(&comparison, &answers);
	named_module_close(&comparison.module);
	fprintf(stderr,
		"%s: %zu of %zu addresses agree with llvm-symbolizer; %zu are in inlined code, and %zu in merged\n",
		label, count - comparison.disagreements - comparison.merged, count, comparison.inlined,
		comparison.merged);
	cr_expect_leq(comparison.merged, ADDRESSES / 50);
	cr_expect_eq(count, ADDRESSES);
	cr_expect_leq(comparison.disagreements, MOST_DISAGREEMENTS);
	cr_expect_gt(comparison.inlined, ADDRESSES / 10,
		     "agreeing that there is no debug info proves nothing");
	cr_expect_gt(comparison.with_line, ADDRESSES / 2);
}

Test(names_agreement, libc)
{
	const char *libc = run_ok("realpath -z \"$(cc -print-file-name=libc.so.6)\"");
	const char *debug_file = text_of("/usr/lib/debug/.build-id/%s.debug", build_id_path(libc));
	if (access(debug_file, R_OK) != 0)
		skip_test("the installed libc6-dbg, if any, is not that of %s", libc);
	expect_agreement("libc", libc, debug_file);
}

Test(names_agreement, optimized_cpp)
{
	run_ok("g++ -O2 -g \"$SOURCE/tests/fixtures/names/library_user.cpp\" -o program");
	expect_agreement("C++", "program", "program");
}

Test(names_agreement, rust)
{
	require_command("rustc");
	run_ok("rustc -O -g \"$SOURCE/tests/fixtures/names/library_user.rs\" -o program");
	expect_agreement("Rust", "program", "program");
}

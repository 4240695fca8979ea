// Go programs, from their pclntab. OTHER_GOROOTS may list more toolchains than the one on PATH.
#include "common/base/text.h"
#include "tests/support/bpf.h"
#include "tests/support/chains.h"
#include "tests/support/naming.h"

#define TO_PARTS "runtime.goexit;runtime.main;main.main;"

struct go_build {
	const char *root; // "" for the toolchain on PATH.
	const char *options;
	bool uses_cgo;
};

static void build(struct go_build go, const char *linker_options, const char *name)
{
	run_ok("cp $SOURCE/tests/fixtures/walk/{runtime,cgo}.go .; export GOROOT=%s;"
	       "GOCACHE=$PWD/cache GOFLAGS= GOTOOLCHAIN=local CC=gcc CGO_ENABLED=%d PATH=${GOROOT:+$GOROOT/bin:$GOROOT/../bin:}$PATH "
	       "go build %s -ldflags='%s' -o %s runtime.go %s",
	       go.root, go.uses_cgo, go.options, linker_options, name, go.uses_cgo ? "cgo.go" : "");
}

static const char *record_app(const char *stack_copy)
{
	require_perf_events();
	const char *folded =
		run_ok("unspool record -q -e cpu-clock:u --stack-copy %s -o - -- ./app", stack_copy);
	cr_expect_leq(folded_count(folded, "\\[incomplete:"), 0.01 * folded_count(folded, "") + 1, "%s",
		      folded);
	return folded;
}

// Only BPF can copy the goroutine's stack as well as the system stack.
static void expect_callers_beyond_the_system_stack(struct go_build go)
{
#ifdef __x86_64__
	const char *folded = record_app("bpf");
	cr_expect_gt(folded_count(folded, "^app;" TO_PARTS "main.asksTheTime;time.Now;.*time.now;.*vdso"), 0,
		     "%s", go.root);
	cr_expect_gt(folded_count(folded, "^app;runtime.goexit;.*;runtime.systemstack;"), 0, "%s", go.root);
	double in_c =
		folded_count(folded, "^app;" TO_PARTS
				     "main.callsC;main._Cfunc_enter_c;runtime.cgocall;runtime.asmcgocall;");
	cr_expect(!go.uses_cgo ||
			  (in_c > 0 && folded_count(folded, "^app;runtime.asmcgocall;") <= 0.1 * in_c),
		  "%s: %s", go.root, folded);
#else
	(void)go;
#endif
}

static void expect_whole_stacks(struct go_build go, const char *linker_options)
{
	build(go, linker_options, "app");
	const char *folded = record_app("dump --call-graph dwarf,65528");
	const char *callback =
		"main.callsC;.*runtime.cgocall;runtime.systemstack_switch;runtime.cgocallback;.*main.calledBack;";
	expect_chain(folded, "main.inlined",
		     text_of(TO_PARTS "(%s)?main.computes;main.generic\\[[^;]*;", callback));
	cr_expect_gt(folded_count(folded, "^app;" TO_PARTS "main.asksTheTime;time\\."), 0);
	cr_expect_gt(folded_count(folded, "^app;runtime.mcall;.*runtime.schedule"), 0);
	cr_expect_gt(folded_count(folded, "^app;runtime.systemstack;"), 0);
	cr_expect_gt(folded_count(folded, "^app;time.now;.*vdso"), 0);
	if (go.uses_cgo) {
		cr_expect_gt(folded_count(folded, callback), 0);
		cr_expect_gt(folded_count(folded, "^app;runtime.asmcgocall;"), 0);
	} else {
		cr_expect_eq(folded_count(folded, "app\\+0x"), 0);
	}
	if (machine_has_bpf())
		expect_callers_beyond_the_system_stack(go);
}

// What we read from the stripped file, llvm-symbolizer reads from the DWARF of the other.
static void expect_the_frames_of_dwarf(struct go_build go)
{
	require_command("llvm-symbolizer");
	build(go, "-compressdwarf=false", "full");
	run_ok("strip full -o stripped; nm -S -t d full | awk '$3 ~ /^[Tt]$/ && $2 > 64 && $4 ~ /^(main|time|runtime)\\./ "
	       "{ printf \"0x%%x\\n\", $1 + int($2 / 2) }' | head -1000 >addresses");
	SCOPED_FREE char *expected =
		xstrdup(run_ok("llvm-symbolizer --inlines --addresses --obj=full <addresses"));
	struct named_module module;
	named_module_open(&module, (struct naming){ "stripped" });
	size_t count = 0, agreeing = 0, inlined = 0;
	for (char *rest = expected; *rest; count++) {
		struct resolved ours = named_module_lookup(&module, strtoull(strsep(&rest, "\n"), NULL, 16));
		size_t depth = 0, same = 0;
		for (const char *name; *(name = strsep(&rest, "\n")); depth++) {
			const char *place = strsep(&rest, "\n");
			if (depth >= ours.line_count)
				continue;
			// The symbol table adds ".abi0" to assembly, and type arguments that Go 1.19's
			// pclntab leaves out.
			const struct resolved_line *line = &ours.lines[depth];
			same += !strncmp(name, line->name, strcspn(line->name, "[")) &&
				strstr(place, text_of("%s:%u:", base_name(line->file ?: "?"), line->line));
		}
		agreeing += same == depth && depth == ours.line_count;
		inlined += depth > 1;
	}
	named_module_close(&module);
	cr_expect(count > 500 && inlined > 100 && agreeing >= count * 99 / 100,
		  "%s: %zu of %zu agree, %zu inlined", go.root, agreeing, count, inlined);
}

static void check_toolchain(const char *root)
{
	expect_whole_stacks((struct go_build){ root, "" }, "-s -w");
	expect_the_frames_of_dwarf((struct go_build){ root, "" });
	expect_whole_stacks((struct go_build){ root, "-buildmode=pie", true },
			    "-s -w -extldflags=-fuse-ld=lld");
}

Test(go, a_stripped_program_has_whole_stacks_and_the_names_of_its_dwarf)
{
	require_command("go");
	require_command("ld.lld");
	check_toolchain("");
}

Test(go, a_function_is_probed_with_its_arguments_whether_stripped_or_not, .init = require_probes)
{
	require_command("go");
	run_ok("printf 'package main\\n//go:noinline\\nfunc tick(a, b int) { println(a, b) }\\nfunc main() { tick(7, 9) }\\n' >m.go");
	static const char *const linker_options[] = { "", "-s -w" };
	for (size_t i = 0; i < COUNT_OF(linker_options); i++) {
		run_ok("GOCACHE=$PWD/cache GOFLAGS= go build -ldflags='%s' -o app m.go", linker_options[i]);
		expect_contains(run_ok("unspool record -q -e uprobe:./app:main.tick -f script -o - -- ./app"),
				" arg0=7 arg1=9 ");
		cr_expect_eq(
			folded_count(
				run_ok("unspool record -q -e uprobe:./app:runtime.schedinit -o - -- ./app"),
				""),
			1);
	}
}

Test(go, so_it_has_with_other_releases, .timeout = 600)
{
	SCOPED_FREE char *roots = xstrdup(getenv("OTHER_GOROOTS") ?: "");
	if (!*roots)
		skip_test("OTHER_GOROOTS names no other releases of Go");
	for (char *rest = roots, *root; (root = strsep(&rest, " "));)
		check_toolchain(root);
}

#include "common/base/buffer.h"
#include "common/profile/short_name.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

#define VECTOR "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >"

Test(short_names, arguments_give_way_first_and_the_own_name_last)
{
	static const struct {
		const char *name;
		size_t width;
		const char *expected;
	} cases[] = {
		{ "f(int)", 6, "f(int)" },
		{ VECTOR "::push_back(int&&)", 70,
		  "std::vector<std::pair<…>, std::allocator<…> >::push_back(int&&)" },
		{ VECTOR "::push_back(int&&)", 30, "std::vector<…>::push_back(…)" },
		{ VECTOR "::push_back(int&&)", 27, "…::vector<…>::push_back(…)" },
		{ VECTOR "::size() const", 16, "…::size() const" },
		{ VECTOR "::push_back(int&&)", 9, "…::push_…" },
		{ "(anonymous namespace)::Set<int>::operator()(long, long)", 46,
		  "(anonymous namespace)::Set<…>::operator()(…)" },
		{ "std::operator<< <std::char_traits<char> >(std::ostream&, char)", 30,
		  "std::operator<< <…>(…)" },
		{ "Key<int>::operator<(Key<int> const&)", 22, "Key<…>::operator<(…)" },
		{ "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", 46,
		  "<alloc::vec::Vec<…> as core::ops::Drop>::drop" },
		{ "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", 20, "…::drop" },
		{ "core::ptr::drop_in_place::<fn(u8) -> alloc::string::String>", 30,
		  "core::ptr::drop_in_place::<…>" },
		{ "github.com/acme/shop.(*Cart).Add", 20, "…/shop.(*Cart).Add" },
		{ "broken<a(b", 9, "broken<…" },
		{ "größenberechnung", 5, "größ…" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_BUFFER struct buffer out = { 0 };
		append_short_name(&out, cases[i].name, cases[i].width);
		expect_text(buffer_text(&out), cases[i].expected);
	}
}

Test(short_names, are_used_on_a_terminal_and_in_the_summary_but_not_in_a_pipe)
{
	require_command("script");
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES(VECTOR "::push_back(int&&)"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_contains(run_ok("script -qec 'stty cols 80; unspool report in' /dev/null"),
			"  std::vector<…>::push_back(…)\r\n");
	expect_contains(run("unspool convert in").err, " >::push_back(int&&)  in app\n");
	expect_contains(run_ok("unspool report in"), VECTOR "::push_back(int&&)\n");
}

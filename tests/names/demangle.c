#include "symbolize/worker/demangle.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "tests/support/shell.h"

static const char *readable(const char *name)
{
	SCOPED_BUFFER struct buffer out = { 0 };
	bool is_mangled = demangle(name, &out);
	cr_expect_eq(is_mangled, out.size > 0);
	return text_of("%s", is_mangled ? buffer_text(&out) : "(as it is)");
}

Test(demangle, gives_names_without_parameters_or_hashes)
{
	static const char *const cases[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back" },
		{ "_ZNK5shape4areaEv", "shape::area" },
		{ "_Z4swapIiEvRT_S1_", "swap<int>" },
		{ "_ZN12_GLOBAL__N_14workEi.constprop.0.cold", "(anonymous namespace)::work" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123456", "core::fmt::write" },
		{ "_ZN35_$LT$app..Grid$u20$as$u20$Shape$GT$4area17h0123456789abcdefE",
		  "<app::Grid as Shape>::area" },
		{ "_RNvNtCs1234_3app4grid4area", "app::grid::area" },
		{ "_RINvCs1234_3app4swapmEB2_.llvm.99", "app::swap::<u32>" },
		{ "_D3app4Grid4areaMxFiZi", "app.Grid.area" },
		{ "_D3app__T4swapTiZQiFKiZv", "app.swap!(int).swap" },
		{ "_GLOBAL__I_main", "global constructors keyed to main" },
		{ "camlStdlib__List__map_462", "Stdlib.List.map_462" },
		{ "camlApp.$3e$3e$3d_17", "App.>>=_17" },
		{ "camlApp__cost$_$00", "App.cost$_$00" },
		{ "Ljava/lang/String;indexOf([CI)I", "java.lang.String.indexOf(char[], int)" },
		{ "LGrid;<init>([[Ljava/util/List;ZJ)V", "Grid.<init>(java.util.List[][], boolean, long)" },
		{ "LGrid;area()[D", "Grid.area()" },
		{ "LGrid;area(I", "(as it is)" },
		{ "LGrid;area(Q)V", "(as it is)" },
		{ "LazyCompile:*area(grid) app.js;1", "(as it is)" },
		{ "caml_alloc_shr", "(as it is)" },
		{ "_GLOBAL__sub_I_main", "(as it is)" },
		{ "main", "(as it is)" },
		{ "_Z", "(as it is)" },
		{ "_ZN3app", "(as it is)" },
		{ "_Run", "(as it is)" },
		{ "_DYNAMIC", "(as it is)" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		cr_expect_str_eq(readable(cases[i][0]), cases[i][1], "%s gave %s", cases[i][0],
				 readable(cases[i][0]));
}

Test(demangle, reads_a_name_of_20_kb)
{
	SCOPED_BUFFER struct buffer name = { 0 };
	SCOPED_BUFFER struct buffer expected = { 0 };
	buffer_append_text(&name, "_Z4workI");
	for (int i = 0; i < 500; i++) {
		buffer_printf(&name, "40type%036d", i);
		buffer_printf(&expected, "%stype%036d", i ? ", " : "work<", i);
	}
	buffer_append_text(&name, "Evv");
	buffer_append_text(&expected, ">");
	cr_expect_str_eq(readable(buffer_text(&name)), buffer_text(&expected));
}

Test(demangle, cuts_a_name_that_doubles_with_each_back_reference)
{
	SCOPED_BUFFER struct buffer name = { 0 };
	buffer_append_text(&name, "_Z4workI4pairIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_append_text(&name, "Evv");
	const char *text = readable(buffer_text(&name));
	cr_expect_eq(strlen(text), 64 * 1024 + 3);
	cr_expect(starts_with(text, "work<pair<int, int>, pair<pair<int, int>, pair<int, int> >"));
	cr_expect(ends_with(text, "..."));
}

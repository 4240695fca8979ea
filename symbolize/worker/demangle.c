#include "symbolize/worker/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "symbolize/worker/demangle_java.h"

#define LIBIBERTY_H // Keeps out libiberty.h, whose allocators clash with ours.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else // As in Fedora's binutils-devel.
#include <ansidecl.h>
#include <demangle.h>
#endif

// libiberty's own limit refuses C++ names over 1 KB. Without it, it takes some 70 bytes of stack for each
// byte of a name; and back references let a short name expand without bound.
enum { MAX_MANGLED_BYTES = 32 * 1024, MAX_READABLE_BYTES = 64 * 1024 };

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct collector {
	struct buffer *out;
	size_t limit;
	jmp_buf when_full;
};

static void collect(const char *text, size_t size, void *context)
{
	struct collector *collector = context;
	size_t room = collector->limit - collector->out->size;
	buffer_append(collector->out, text, MIN(size, room));
	if (size > room)
		longjmp(collector->when_full, 1);
}

static bool run_demangler(demangler *run, int options, const char *name, struct buffer *out)
{
	struct collector collector = { .out = out, .limit = out->size + MAX_READABLE_BYTES };
	if (setjmp(collector.when_full)) {
		buffer_append_text(out, "...");
		return true;
	}
	if (run(name, options, collect, &collector))
		return true;
	out->size = collector.limit - MAX_READABLE_BYTES;
	return false;
}

// libiberty always gives a D function's parameters, and after them its attributes.
static size_t length_without_parameters(const char *name)
{
	const char *close = strrchr(name, ')');
	if (!close || strchr(close, '.'))
		return strlen(name);
	size_t depth = 0;
	for (const char *at = close; at > name; at--) {
		depth += *at == ')';
		if (*at == '(' && --depth == 0)
			return (size_t)(at - name);
	}
	return strlen(name);
}

static bool demangle_d(const char *name, struct buffer *out)
{
	SCOPED_FREE char *readable = dlang_demangle(name, DMGL_DLANG);
	if (readable)
		buffer_append(out, readable, length_without_parameters(readable));
	return readable;
}

// After "caml" comes a path of modules, joined by "__", in which "$XX" stands for a byte of an operator's
// name.
static bool demangle_ocaml(const char *name, struct buffer *out)
{
	const char *at = name + strlen("caml");
	if (!isupper((unsigned char)*at))
		return false;
	while (*at) {
		bool is_hex =
			at[0] == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
		uint8_t escaped = is_hex ? (uint8_t)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16) : 0;
		bool is_dot = starts_with(at, "__");
		buffer_append_u8(out, escaped ?: is_dot ? '.' : (uint8_t)*at);
		at += escaped ? 3 : is_dot ? 2 : 1;
	}
	return true;
}

bool demangle(const char *name, struct buffer *out)
{
	if (strlen(name) > MAX_MANGLED_BYTES)
		return false;
	if (name[0] != '_')
		return starts_with(name, "caml") ? demangle_ocaml(name, out) : demangle_java(name, out);
	if (name[1] == 'D')
		return demangle_d(name, out);
	// Rust's legacy names are valid C++ names too, so Rust goes first.
	bool may_be_rust = name[1] == 'R' || (starts_with(name, "_ZN") && strstr(name, "17h"));
	if (may_be_rust && run_demangler(rust_demangle_callback, DMGL_NO_OPTS, name, out))
		return true;
	return (name[1] == 'Z' || name[1] == 'G') &&
	       run_demangler(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT, name, out);
}

#include "capture/probes/fields.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

enum { FUNCTION_ARGUMENTS = 6 };

void append_function_fields(struct buffer *out, enum probe_kind kind, enum site_kind site, uint16_t machine)
{
	static const char *const c_registers[FUNCTION_ARGUMENTS] = { "di", "si", "dx", "cx", "r8", "r9" };
	static const char *const go_registers[FUNCTION_ARGUMENTS] = { "ax", "bx", "cx", "di", "si", "r8" };
	const char *const *x86_64_registers = site == SITE_GO_FUNCTION ? go_registers : c_registers;
	if (kind == PROBE_RETURN) {
		buffer_printf(out, " retval=$retval:s%d", machine == EM_386 ? 32 : 64);
		return;
	}
	for (int i = 0; i < FUNCTION_ARGUMENTS; i++) {
		if (kind == PROBE_KERNEL)
			buffer_printf(out, " arg%d=$arg%d:u64", i, i + 1);
		else if (machine == EM_X86_64)
			buffer_printf(out, " arg%d=%%%s:u64", i, x86_64_registers[i]);
		else if (machine == EM_AARCH64)
			buffer_printf(out, " arg%d=%%x%d:u64", i, i);
		else if (machine == EM_386)
			buffer_printf(out, " arg%d=+%d(%%sp):u32", i, 4 * (i + 1));
	}
}

// One of a marker's arguments, such as -4@%edi. Nothing of the file's own text gets into `fetch`.
struct marker_operand {
	int size;
	bool is_constant;
	char fetch[48]; // Empty if the kernel cannot fetch it.
};

// Whether sscanf matches all of the text. The format must end in %n.
#define MATCHES(text, format, ...) \
	(length = -1, sscanf(text, format, __VA_ARGS__, &length), length >= 0 && !(text)[length])

// The kernel knows each register by one name, whatever part of it an operand uses.
static const char *x86_register(const char *name)
{
	static const char *const names[][4] = {
		{ "ax", "rax", "eax", "al" },      { "bx", "rbx", "ebx", "bl" },
		{ "cx", "rcx", "ecx", "cl" },      { "dx", "rdx", "edx", "dl" },
		{ "si", "rsi", "esi", "sil" },     { "di", "rdi", "edi", "dil" },
		{ "bp", "rbp", "ebp", "bpl" },     { "sp", "rsp", "esp", "spl" },
		{ "r8", "r8d", "r8w", "r8b" },     { "r9", "r9d", "r9w", "r9b" },
		{ "r10", "r10d", "r10w", "r10b" }, { "r11", "r11d", "r11w", "r11b" },
		{ "r12", "r12d", "r12w", "r12b" }, { "r13", "r13d", "r13w", "r13b" },
		{ "r14", "r14d", "r14w", "r14b" }, { "r15", "r15d", "r15w", "r15b" },
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		for (size_t width = 0; width < COUNT_OF(names[i]); width++)
			if (!strcmp(name, names[i][width]))
				return names[i][0];
	return NULL;
}

static const char *arm64_register(char *name)
{
	enum { LAST_REGISTER = 30 };
	char *end;
	if (!strcmp(name, "sp"))
		return name;
	if (!strchr("xw", *name) || strtoul(name + 1, &end, 10) > LAST_REGISTER || *end || end == name + 1)
		return NULL;
	*name = 'x';
	return name;
}

// NOLINTBEGIN(cert-err34-c): a number too large for its type can only give a field the wrong value.
static void translate(const char *text, uint16_t machine, struct marker_operand *out)
{
	char name[8];
	int64_t number = 0;
	int length;
	bool is_arm64 = machine == EM_AARCH64, is_in_memory;
	out->is_constant = MATCHES(text + (*text == '$' || *text == '#'), "%" SCNd64 "%n", &number) &&
			   (is_arm64 || *text == '$');
	if (out->is_constant) {
		snprintf(out->fetch, sizeof(out->fetch), "\\%" PRId64, number);
		return;
	}
	number = 0;
	if (is_arm64)
		is_in_memory = MATCHES(text, "[%7[a-z0-9],%*[ #]%" SCNd64 "]%n", name, &number) ||
			       MATCHES(text, "[%7[a-z0-9]]%n", name);
	else
		is_in_memory = MATCHES(text, "%" SCNd64 "(%%%7[a-z0-9])%n", &number, name) ||
			       MATCHES(text, "(%%%7[a-z0-9])%n", name);
	if (!is_in_memory && !MATCHES(text + (*text == '%'), "%7[a-z0-9]%n", name))
		return;
	const char *known = is_arm64                       ? arm64_register(name)
			    : is_in_memory || *text == '%' ? x86_register(name)
							   : NULL;
	if (known && is_in_memory)
		snprintf(out->fetch, sizeof(out->fetch), "%+" PRId64 "(%%%s)", number, known);
	else if (known)
		snprintf(out->fetch, sizeof(out->fetch), "%%%s", known);
}
// NOLINTEND(cert-err34-c)

// Consumes an operand. Spaces separate them, except inside arm64's brackets.
static struct marker_operand next_operand(const char **rest, uint16_t machine)
{
	const char *start = *rest + strspn(*rest, " ");
	*rest = start + strcspn(start, " [");
	if (**rest == '[') {
		*rest = strchrnul(*rest, ']');
		*rest += strcspn(*rest, " ");
	}
	SCOPED_FREE char *text = xstrndup(start, (size_t)(*rest - start));
	char *at;
	long size = strtol(text, &at, 10);
	struct marker_operand operand = { 0 };
	if (*at == '@' && size >= -8 && size <= 8 && __builtin_popcountl(labs(size)) == 1) {
		operand.size = (int)size;
		translate(at + 1, machine, &operand);
	}
	return operand;
}

void marker_fields_note(struct marker_fields *fields, const char *operands, uint16_t machine)
{
	size_t count = 0;
	for (; count < MAX_MARKER_ARGUMENTS && operands[strspn(operands, " ")]; count++) {
		struct marker_operand operand = next_operand(&operands, machine);
		struct marker_field *field = &fields->items[count];
		bool differs =
			field->is_variable && !operand.is_constant && abs(field->size) != abs(operand.size);
		field->is_left_out |= !*operand.fetch || differs;
		if (!field->is_variable && (!operand.is_constant || abs(operand.size) > abs(field->size)))
			field->size = operand.size;
		field->is_variable |= !operand.is_constant;
	}
	// One name may even have been given to markers with different numbers of arguments.
	for (size_t i = MIN(count, fields->count); fields->is_noted && i < MAX(count, fields->count); i++)
		fields->items[i].is_left_out = true;
	fields->count = MAX(fields->count, count);
	fields->is_noted = true;
}

void append_marker_fields(struct buffer *out, const struct marker_fields *fields, const char *operands,
			  uint16_t machine)
{
	for (size_t i = 0; i < fields->count; i++) {
		struct marker_operand operand = next_operand(&operands, machine);
		int size = fields->items[i].size;
		if (!fields->items[i].is_left_out)
			buffer_printf(out, " arg%zu=%s:%c%d", i, operand.fetch, size < 0 ? 's' : 'u',
				      abs(size) * 8);
	}
}

#include "common/model/module.h"

#include <stdio.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

struct build_id build_id_from(const void *bytes, uint64_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, BUILD_ID_MAX_BYTES) };
	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

struct build_id_text build_id_hex(const struct build_id *id)
{
	struct build_id_text hex = { 0 };
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

bool module_path_is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !*path || (*path == '[' && !starts_with(path, "[vdso"));
}

bool module_path_is_c_library(const char *path)
{
	const char *file = base_name(path);
	return starts_with(file, "libc.so") || starts_with(file, "libc-") ||
	       starts_with(file, "libpthread") || starts_with(file, "ld-musl");
}

bool module_path_is_python(const char *path)
{
	return starts_with(base_name(path), "python") || starts_with(base_name(path), "libpython");
}

bool module_path_is_jitdump(const char *path)
{
	return starts_with(base_name(path), "jit-") && ends_with(path, ".dump");
}

// Head and worker are the same program, so the struct travels as it is, followed by the path.
void module_describe(const struct module *module, struct buffer *out)
{
	buffer_append(out, module, sizeof(*module));
	buffer_append(out, module->path, strlen(module->path) + 1);
}

struct module module_from_description(const uint8_t *description)
{
	struct module module;
	memcpy(&module, description, sizeof(module));
	module.path = (char *)description + sizeof(module);
	return module;
}

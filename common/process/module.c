#include "common/process/module.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/pool/worker.h"

bool module_path_is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !*path || (*path == '[' && !starts_with(path, "[vdso"));
}

bool module_path_is_jitdump(const char *path)
{
	return starts_with(base_name(path), "jit-") && ends_with(path, ".dump");
}

// Head and worker are the same program, so the struct travels as it is, followed by the path.
void module_describe(const struct module *module, struct buffer *out)
{
	buffer_append(out, module, sizeof(*module));
	buffer_append_text(out, module->path);
}

struct module module_from_attachment(const struct attachment *attachment)
{
	struct module module;
	memcpy(&module, attachment->description, sizeof(module));
	module.path = xstrndup((const char *)attachment->description + sizeof(module),
			       attachment->description_size - sizeof(module));
	return module;
}

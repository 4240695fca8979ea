#include "common/module/module.h"

#include "common/base/buffer.h"
#include "common/ipc/worker.h"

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

#include "symbolize/head/kernel_space.h"

#include <stdio.h>

#include "common/base/intern.h"
#include "common/base/text.h"
#include "common/process/mappings.h"

#define IMAGE_PATH "[kernel.kallsyms]"

// These bound what BPF programs that come and go can cost. Those beyond them have no names.
enum { MAX_GENERATED_ENTRIES = 128 * 1024, MAX_GENERATED_NAMES = 128 * 1024 };

struct kernel_space {
	const struct recording *recording;
	struct kernel_identity identity;
	bool is_settled;
	uint64_t version;
	struct intern paths;
	ARRAY(struct module *) modules; // By the number of their path.
	struct mappings *mappings;
	struct code_index generated; // An entry's record is the number of its name.
	struct intern generated_names;
};

static uint32_t add_module(struct kernel_space *kernel, const char *path)
{
	uint32_t number = intern_text(&kernel->paths, path);
	if (number == kernel->modules.count) {
		const struct build_id *id = recording_build_id(kernel->recording, path);
		struct module module = { number, MODULE_KERNEL,
					 .path = (char *)intern_at(&kernel->paths, number) };
		if (id)
			module.build_id = *id;
		ARRAY_PUSH(&kernel->modules, xmemdup(&module, sizeof(module)));
	}
	return number;
}

struct kernel_space *kernel_space_create(const struct recording *recording)
{
	struct kernel_space *kernel = NEW(struct kernel_space, recording);
	add_module(kernel, IMAGE_PATH);
	return kernel;
}

void kernel_space_destroy(struct kernel_space *kernel)
{
	ARRAY_EACH (module, &kernel->modules)
		free(*module);
	ARRAY_DEINIT(&kernel->modules);
	intern_deinit(&kernel->paths);
	mappings_release(kernel->mappings);
	code_index_deinit(&kernel->generated);
	intern_deinit(&kernel->generated_names);
	free(kernel);
}

// The image's record is named after a symbol, and holds that symbol's address in place of a file offset.
static void apply_image(struct kernel_space *kernel, const struct sideband *mmap)
{
	if (kernel->is_settled)
		return;
	struct kernel_identity *identity = &kernel->identity;
	snprintf(identity->anchor, sizeof(identity->anchor), "%s", mmap->mmap.path + strlen(IMAGE_PATH));
	identity->anchor_address = mmap->mmap.file_offset;
	if (mmap->mmap.build_id.size)
		kernel->modules.items[0]->build_id = mmap->mmap.build_id;
}

static void apply_mmap(struct kernel_space *kernel, const struct sideband *mmap)
{
	uint64_t start = mmap->mmap.start, end = start + mmap->mmap.size;
	if (starts_with(mmap->mmap.path, IMAGE_PATH))
		apply_image(kernel, mmap);
	else if (start && start < end)
		mappings_place(&kernel->mappings,
			       (struct mapping){ start, end, start, add_module(kernel, mmap->mmap.path) },
			       ++kernel->version);
}

static void apply_symbol(struct kernel_space *kernel, const struct sideband *record)
{
	struct code_entry entry = { CODE_REMOVED, .start = record->ksymbol.address,
				    .size = record->ksymbol.size };
	kernel->version++;
	if (!record->ksymbol.is_removal && *record->ksymbol.name &&
	    kernel->generated_names.entries.count < MAX_GENERATED_NAMES) {
		entry.change = CODE_LOADED;
		entry.record = intern_text(&kernel->generated_names, record->ksymbol.name);
	}
	if (kernel->generated.entries.count >= MAX_GENERATED_ENTRIES) {
		code_index_compact(&kernel->generated, 0);
		if (kernel->generated.entries.count > MAX_GENERATED_ENTRIES / 2)
			code_index_clear(&kernel->generated);
	}
	code_index_add(&kernel->generated, entry);
}

void kernel_space_apply(struct kernel_space *kernel, const struct sideband *record)
{
	if (record->type == PERF_RECORD_KSYMBOL)
		apply_symbol(kernel, record);
	else if (record->type == PERF_RECORD_MMAP &&
		 (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		apply_mmap(kernel, record);
}

uint64_t kernel_space_version(const struct kernel_space *kernel)
{
	return kernel->version;
}

struct space kernel_space_view(const struct kernel_space *kernel)
{
	return mappings_view(kernel->mappings);
}

const struct module *kernel_space_module(const struct kernel_space *kernel, uint32_t number)
{
	return kernel->modules.items[number];
}

struct kernel_code kernel_space_code(const struct kernel_space *kernel, uint64_t address)
{
	static const struct module generated = { .kind = MODULE_KERNEL, .path = "[bpf]" };
	const struct code_entry *entry = code_index_find(&kernel->generated, address, 0, 0).entry;
	return (struct kernel_code){
		entry, entry ? intern_at(&kernel->generated_names, (uint32_t)entry->record) : NULL, &generated
	};
}

void kernel_space_settle(struct kernel_space *kernel)
{
	if (kernel->is_settled)
		return;
	kernel->is_settled = true;
	struct kernel_identity *identity = &kernel->identity;
	struct recording here = { 0 };
	recording_describe_this_machine(&here);
	const struct build_id *running = recording_build_id(&here, IMAGE_PATH);
	identity->build_id = kernel->modules.items[0]->build_id;
	bool are_comparable = running && identity->build_id.size;
	bool seems_this_one = recording_is_from_this_kernel(kernel->recording);
	identity->is_running_build =
		are_comparable ? build_id_equal(running, &identity->build_id) : seems_this_one;
	identity->is_other_boot = !seems_this_one && kernel->recording->boot_id[0];
	snprintf(identity->running_boot_id, sizeof(identity->running_boot_id), "%s", here.boot_id);
	recording_deinit(&here);
}

const struct kernel_identity *kernel_space_identity(const struct kernel_space *kernel)
{
	return &kernel->identity;
}

#include "capture/tasks/describe.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include "capture/folder.h"
#include "capture/tasks/cycle_counter.h"
#include "capture/tasks/text_copy.h"
#include "common/base/units.h"

static struct sideband record_of(const struct describer *describer, uint32_t type, uint32_t pid, uint32_t tid,
				 uint64_t time)
{
	return (struct sideband){ .type = type,
				  .misc = PERF_RECORD_MISC_USER,
				  .event = describer->event,
				  .pid = pid,
				  .tid = tid,
				  .time = time };
}

static void put_vdso(struct describer *describer, const void *bytes, size_t size, uint64_t time)
{
	bool is_32_bit = ((const uint8_t *)bytes)[EI_CLASS] == ELFCLASS32;
	Unspool__ModuleImage image =
		MESSAGE(unspool__module_image, .path = "[vdso]", WITH(is_32_bit, is_32_bit),
			WITH(image, { size, (uint8_t *)bytes }));
	writer_put_note(describer->writer, &NOTE_OF(MODULE_IMAGE, .module_image = &image), time);
	describer->has_32_bit_vdso |= is_32_bit;
}

// The symbol at the start of the kernel's code. Its address is 0 if that is hidden.
struct text_start {
	const char *symbol;
	uint64_t address;
};

// Listing all of kallsyms takes a tenth of a second, but the start of the text is among its first lines.
static struct text_start find_text_start(void)
{
	static const char *const names[] = { "_text", "_stext" }; // arm64 may list only the latter.
	SCOPED_BUFFER struct buffer symbols = { 0 };
	for (size_t size = 4 * KIB;
	     size <= 256 * KIB && folder_read(AT_FDCWD, "/proc/kallsyms", size, &symbols); size *= 8) {
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			SCOPED_FREE char *line_end = xasprintf(" %s\n", names[i]);
			const char *text = buffer_text(&symbols), *name = strstr(text, line_end);
			if (!name)
				continue;
			const char *line = memrchr(text, '\n', (size_t)(name - text));
			return (struct text_start){ names[i], strtoull(line ? line + 1 : text, NULL, 16) };
		}
	}
	return (struct text_start){ 0 };
}

static void put_kernel_mapping(struct describer *describer, const char *path, uint64_t start, uint64_t size,
			       uint64_t offset)
{
	struct sideband mapping = record_of(describer, PERF_RECORD_MMAP, UINT32_MAX, 0, 0);
	mapping.misc = PERF_RECORD_MISC_KERNEL;
	mapping.mmap.start = start;
	mapping.mmap.size = size;
	mapping.mmap.file_offset = offset;
	mapping.mmap.is_executable = true;
	mapping.mmap.path = path;
	writer_put_sideband(describer->writer, &mapping);
}

// A line of /proc/modules reads: name size users dependents state address.
static void put_kernel_mappings(struct describer *describer, struct text_start text)
{
	SCOPED_BUFFER struct buffer modules = { 0 };
	folder_read(AT_FDCWD, "/proc/modules", MIB, &modules);
	uint64_t text_end = UINT64_MAX;
	for (char *rest = buffer_text(&modules), *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
		uint64_t start = address ? strtoull(address, NULL, 16) : 0;
		if (!start)
			continue;
		SCOPED_FREE char *path = xasprintf("[%s]", name);
		put_kernel_mapping(describer, path, start, strtoull(line, NULL, 10), 0);
		if (start > text.address)
			text_end = MIN(text_end, start);
	}
	SCOPED_FREE char *path = xasprintf("[kernel.kallsyms]%s", text.symbol);
	put_kernel_mapping(describer, path, text.address, text_end - text.address, text.address);
}

void describe_kernel(struct describer *describer, bool with_mappings)
{
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (vdso)
		put_vdso(describer, vdso, vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize, 0);
	struct text_start text = with_mappings ? find_text_start() : (struct text_start){ 0 };
	if (text.address)
		put_kernel_mappings(describer, text);
}

void describe_clocks(struct describer *describer, uint64_t time)
{
	Unspool__Clocks clocks = UNSPOOL__CLOCKS__INIT;
	struct cycle_reading now = { clock_ns(CLOCK_MONOTONIC) };
	if (cycle_counter_read(&now)) {
		SET(&clocks, cpu_cycles, now.cycles);
		SET(&clocks, cpu_cycles_per_second, now.cycles_per_second);
	}
	SET(&clocks, monotonic, now.monotonic);
	SET(&clocks, realtime, clock_ns(CLOCK_REALTIME));
	SET(&clocks, monotonic_raw, clock_ns(CLOCK_MONOTONIC_RAW));
	SET(&clocks, boottime, clock_ns(CLOCK_BOOTTIME));
	writer_put_note(describer->writer, &NOTE_OF(CLOCKS, .clocks = &clocks), time);
}

void describe_image(struct describer *describer, uint32_t pid, const struct process_image *image,
		    uint64_t time)
{
	Unspool__Process process =
		MESSAGE(unspool__process, WITH(pid, pid), WITH(parent_pid, image->parent_pid));
	process.has_uid = proc_read_uid(pid, &process.uid);
	process.has_command_line = image->command_line.size != 0;
	process.command_line = (ProtobufCBinaryData){ image->command_line.size, image->command_line.bytes };
	process.has_is_kernel_thread = process.is_kernel_thread = !process.has_command_line;
	writer_put_note(describer->writer, &NOTE_OF(PROCESS, .process = &process), time);
}

static void put_name(struct describer *describer, uint32_t pid, uint32_t tid, const char *name, bool is_exec,
		     uint64_t time)
{
	struct sideband comm = record_of(describer, PERF_RECORD_COMM, pid, tid, time);
	comm.misc = is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
	comm.comm.name = name;
	comm.comm.is_exec = is_exec;
	writer_put_sideband(describer->writer, &comm);
}

void describe_thread_name(struct describer *describer, uint32_t pid, uint32_t tid, const char *name,
			  uint64_t time)
{
	put_name(describer, pid, tid, name, false, time);
}

void describe_command_name(struct describer *describer, uint32_t pid, const char *name)
{
	put_name(describer, pid, pid, name, true, 0);
}

static void put_thread(struct describer *describer, uint32_t pid, uint32_t tid, uint32_t parent,
		       const char *name, uint64_t time)
{
	struct sideband fork = record_of(describer, PERF_RECORD_FORK, pid, tid, time);
	fork.misc = PERF_RECORD_MISC_FORK_EXEC; // Tells readers not to copy its parent's mappings.
	fork.task.parent_pid = fork.task.parent_tid = parent;
	if (!time)
		writer_put_sideband(describer->writer, &fork);
	// An exec makes readers forget the mappings that they knew.
	put_name(describer, pid, tid, name, time && tid == pid, time);
}

void describe_process(struct describer *describer, uint32_t pid, const struct process_image *image,
		      const number_list *tids, uint64_t time)
{
	put_thread(describer, pid, pid, image->parent_pid, image->comm, time);
	struct sideband mapping = record_of(describer, PERF_RECORD_MMAP, pid, pid, time);
	ARRAY_EACH (tid, tids) {
		struct proc_status status;
		if (*tid != pid && proc_read_status(*tid, &status))
			put_thread(describer, pid, *tid, pid, status.comm, time);
	}
	describe_image(describer, pid, image, time);
	SCOPED_BUFFER struct buffer maps = { 0 };
	if (!image->command_line.size || !proc_read_maps(pid, &maps))
		return;
	struct sideband before = { 0 };
	for (char *text = buffer_text(&maps); proc_next_mapping(&text, &mapping); before = mapping) {
		text_copy_restore(&before, &mapping, text);
		mapping.misc =
			PERF_RECORD_MISC_USER | (mapping.mmap.is_executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
		if (describe_before_mapping(describer, &mapping))
			writer_put_sideband(describer->writer, &mapping);
	}
}

// We have no 32-bit vDSO of our own to copy. If this process has gone, the next one will do.
static void put_32_bit_vdso(struct describer *describer, const struct sideband *mapping)
{
	SCOPED_BUFFER struct buffer image = { 0 };
	if (mapping->mmap.size >= EI_NIDENT && mapping->mmap.size < RECORD_MAX_BYTES &&
	    proc_read_memory(mapping->tid, mapping->mmap.start, mapping->mmap.size, &image) &&
	    !memcmp(image.bytes, ELFMAG, SELFMAG) && image.bytes[EI_CLASS] == ELFCLASS32)
		put_vdso(describer, image.bytes, image.size, mapping->time);
}

bool describe_before_mapping(struct describer *describer, const struct sideband *mapping)
{
	const char *path = mapping->mmap.path;
	if (!mapping->mmap.is_executable) // perf finds a file's unwind tables through its other mappings.
		return describer->event->attr.mmap_data && path[0] == '/' && path[1] != '/';
	if (describer->interpreters)
		interpreter_watch_note_mapping(describer->interpreters, mapping);
	if (!describer->has_32_bit_vdso && mapping->mmap.start <= UINT32_MAX && !strcmp(path, "[vdso]"))
		put_32_bit_vdso(describer, mapping);
	return true;
}

#include "common/process/vdso.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/base/files.h"
#include "common/perf/build_id.h"

enum { MAX_VDSO_BYTES = 256 * 1024 };

int vdso_from_image(const void *image, size_t size)
{
	SCOPED_FD int fd = memfd_create("vdso", MFD_CLOEXEC);
	return fd >= 0 && write_all(fd, image, size) ? fd_take(&fd) : -1;
}

static int copy_own(bool is_32_bit)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header || (header->e_ident[EI_CLASS] == ELFCLASS32) != is_32_bit)
		return -1;
	return vdso_from_image(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

// A 64-bit program has no 32-bit vDSO of its own to copy.
static int copy_from_process(const struct wanted_file *wanted)
{
	size_t size = wanted->process.end - wanted->process.start;
	if (!wanted->process.pid || size < EI_NIDENT || size > MAX_VDSO_BYTES)
		return -1;
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/mem", wanted->process.tid);
	SCOPED_FD int memory = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED_FREE uint8_t *image = xcalloc(size, 1);
	if (memory < 0 || pread(memory, image, size, (off_t)wanted->process.start) != (ssize_t)size)
		return -1;
	// The process may have moved on to another program, with something else at this address.
	if (memcmp(image, ELFMAG, SELFMAG) != 0 || !memmem(image, size, "__vdso_", strlen("__vdso_")))
		return -1;
	return vdso_from_image(image, size);
}

static int checked(int candidate, const struct build_id *wanted, bool is_this_kernel)
{
	SCOPED_FD int fd = candidate;
	struct build_id id;
	if (fd < 0)
		return -1;
	bool is_right = wanted->size ? build_id_read(fd, &id) && build_id_equal(&id, wanted) : is_this_kernel;
	return is_right ? fd_take(&fd) : -1;
}

int vdso_find(const struct wanted_file *wanted, bool is_32_bit, bool is_this_kernel)
{
	int fd = checked(copy_own(is_32_bit), &wanted->build_id, is_this_kernel);
	if (fd < 0 && is_32_bit)
		fd = checked(copy_from_process(wanted), &wanted->build_id, is_this_kernel);
	if (fd < 0)
		fd = checked(open_in_perf_cache(&wanted->build_id, "vdso"), &wanted->build_id, false);
	return fd;
}

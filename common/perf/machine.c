// The part of recording.h that deals with the machine on which a recording was made.
#include "common/perf/recording.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "common/base/error.h"
#include "common/base/files.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum { MAX_SYSTEM_FILE_BYTES = 64 * 1024 };

// Leaves `out` empty if the kernel does not tell.
static void read_boot_id(char *out, size_t out_size)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	struct error ignored;
	read_file("/proc/sys/kernel/random/boot_id", MAX_SYSTEM_FILE_BYTES, &text, &ignored);
	const char *id = buffer_text(&text);
	snprintf(out, out_size, "%.*s", (int)strcspn(id, "\n"), id);
}

static bool read_kernel_build_id(struct build_id *out)
{
	SCOPED_BUFFER struct buffer notes = { 0 };
	struct error ignored;
	return read_file("/sys/kernel/notes", MAX_SYSTEM_FILE_BYTES, &notes, &ignored) &&
	       build_id_from_notes(notes.bytes, notes.size, out);
}

static struct utsname this_system(void)
{
	struct utsname system = { 0 };
	uname(&system);
	return system;
}

void recording_describe_this_machine(struct recording *recording)
{
	struct utsname system = this_system();
	recording_set_text(recording, FEATURE_HOSTNAME, system.nodename);
	recording_set_text(recording, FEATURE_OS_RELEASE, system.release);
	recording_set_text(recording, FEATURE_ARCH, system.machine);
	const uint32_t cpus[] = { (uint32_t)sysconf(_SC_NPROCESSORS_CONF),
				  (uint32_t)sysconf(_SC_NPROCESSORS_ONLN) };
	recording_set_feature(recording, FEATURE_CPU_COUNTS, cpus, sizeof(cpus));
	read_boot_id(recording->boot_id, sizeof(recording->boot_id));
	struct build_id kernel;
	if (read_kernel_build_id(&kernel))
		recording_add_build_id(recording, KERNEL_PATH, &kernel, true);
}

enum arch recording_arch(const struct recording *recording)
{
	struct utsname system = this_system();
	const char *name = recording_text(recording, FEATURE_ARCH) ?: system.machine;
	if (!strcmp(name, "x86_64"))
		return ARCH_X86_64;
	if (!fnmatch("i[3-6]86", name, 0))
		return ARCH_I386;
	return !strcmp(name, "aarch64") || !strcmp(name, "arm64") ? ARCH_ARM64 : ARCH_OTHER;
}

bool recording_is_from_this_kernel(const struct recording *recording)
{
	char boot_id[sizeof(recording->boot_id)];
	read_boot_id(boot_id, sizeof(boot_id));
	if (recording->boot_id[0] && boot_id[0])
		return !strcmp(recording->boot_id, boot_id);

	const struct build_id *recorded = recording_build_id(recording, KERNEL_PATH);
	struct build_id running;
	if (recorded && read_kernel_build_id(&running))
		return build_id_equal(recorded, &running);

	const char *host = recording_text(recording, FEATURE_HOSTNAME);
	const char *release = recording_text(recording, FEATURE_OS_RELEASE);
	struct utsname system = this_system();
	return host && release && !strcmp(host, system.nodename) && !strcmp(release, system.release);
}

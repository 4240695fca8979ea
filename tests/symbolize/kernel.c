// Kernel addresses get the right names or none.
#include <inttypes.h>

#include "tests/symbolize/rig.h"

#define TEXT UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffffffffc0000000)

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000100 t __do_sys_nap\n"
			       "ffffffff81000100 T __x64_sys_nap\n"
			       "ffffffff81000200 T schedule\n"
			       "ffffffff81000300 T _etext\n"
			       "ffffffff81000400 D jiffies\n"
			       "not a symbol\n"
			       "ffffffffc0000080 t disk_write\t[disk]\n"
			       "ffffffffc0000000 t disk_read\t[disk]\n"
			       "ffffffffc0100000 t net_send\t[net]";

static void map_kernel(struct synth *s, const char *path, uint64_t start)
{
	synth_sideband(s, (struct sideband){
				  PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, .pid = UINT32_MAX,
				  .mmap = { start, 0x100000, start, .is_executable = true, .path = path } });
}

static struct synth kernel_stream(uint64_t text_address)
{
	scratch_write("kallsyms", kallsyms, strlen(kallsyms));
	struct synth s = unwound_stream();
	map_kernel(&s, "[kernel.kallsyms]_text", text_address);
	return s;
}

static void map_vdso(struct synth *s, uint32_t pid)
{
	synth_sideband(s, (struct sideband){
				  PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, .pid = pid, .tid = pid,
				  .mmap = { 0x7fff0000, 0x1000, .is_executable = true, .path = "[vdso]" } });
}

Test(kernel, inside_an_exec_the_old_images_address_is_not_named_by_the_new_one)
{
	const uint64_t base = 0x400000, first = base + build_library("a");
	build_library("b");
	SCOPED_SYNTH struct synth s = kernel_stream(TEXT);
	const struct chain mapped = CHAIN(KERNEL, TEXT + 0x200, USER, first),
			   unmapped = CHAIN(KERNEL, TEXT + 0x200, USER, 0x1000);
	synth_mmap(&s, 10, scratch_path("a.so"), base);
	map_vdso(&s, 10);
	synth_fork(&s, 10, 11, 11);
	synth_sample(&s, .pid = 11, .chain = mapped);
	synth_exec(&s, 11, "b");
	synth_mmap(&s, 11, scratch_path("b.so"), base);
	synth_sample(&s, .pid = 11, .chain = mapped);
	map_vdso(&s, 11);
	synth_sample(&s, .pid = 11, .chain = unmapped);
	synth_sample(&s, .pid = 11, .chain = mapped);
	expect_text(symbolize(&s, "--kallsyms kallsyms").stacks,
		    "a_first;schedule\nschedule\nschedule\nb_first;schedule\n");
}

Test(kernel, functions_of_the_image_and_of_modules_are_named_and_nothing_between_them)
{
	SCOPED_SYNTH struct synth s = kernel_stream(TEXT);
	map_kernel(&s, "/lib/modules/disk.ko", MODULE);
	synth_sample(&s, .pid = 10, .chain = CHAIN(KERNEL, TEXT + 0x200, TEXT + 0x200, USER, 0x1000));
	synth_sample(&s, .pid = 10, .chain = CHAIN(KERNEL, MODULE + 0x100010, MODULE + 0x90, MODULE + 0x10));
	synth_sample(&s, .pid = 10, .chain = CHAIN(KERNEL, TEXT + 0x310, TEXT + 0x411, MODULE + 0x80001));
	expect_text(symbolize(&s, "--kallsyms kallsyms").stacks,
		    "[unknown];__x64_sys_nap;schedule\n"
		    "disk_read;disk_write;net_send\n"
		    "disk.ko+0xffffffffc0080000;[kernel.kallsyms]+0xffffffff81000410;"
		    "[kernel.kallsyms]+0xffffffff81000310\n");
}

Test(kernel, symbols_of_another_boot_are_moved_for_the_image_and_not_used_for_modules)
{
	SCOPED_SYNTH struct synth s = kernel_stream(TEXT + 0x200000);
	synth_sample(&s, .pid = 10, .ip = TEXT + 0x200210);
	synth_sample(&s, .pid = 10, .ip = MODULE + 0x200010);
	struct symbolized out = symbolize(&s, "--kallsyms kallsyms");
	expect_text(out.stacks, "schedule\n[kernel.kallsyms]+0xffffffffc0200010\n");
	expect_contains(out.problems, "its modules lay elsewhere");
}

Test(kernel, hidden_addresses_give_no_names)
{
	SCOPED_SYNTH struct synth s = kernel_stream(TEXT);
	synth_sample(&s, .pid = 10, .ip = TEXT + 0x210);
	run_ok("sed -i 's/^ffffffff......../0000000000000000/' kallsyms");
	struct symbolized out = symbolize(&s, "--kallsyms kallsyms");
	expect_text(out.stacks, "[kernel.kallsyms]+0xffffffff81000210\n");
	expect_contains(out.problems, "holds no addresses");
}

Test(kernel, another_kernel_is_named_only_from_perfs_cache)
{
	SCOPED_SYNTH struct synth s = kernel_stream(TEXT);
	recording_add_build_id(&s.recording, "[kernel.kallsyms]", &(struct build_id){ 2, { 0xab, 0xcd } },
			       true);
	synth_sample(&s, .pid = 10, .ip = TEXT + 0x210);
	struct symbolized out = symbolize(&s, "");
	expect_text(out.stacks, "[kernel.kallsyms]+0xffffffff81000210\n");
	expect_contains(out.problems, "not known to be recorded under the running kernel");
	run_ok("install -D kallsyms cache/.build-id/ab/cd/kallsyms; PERF_BUILDID_DIR=cache unspool-symbolize -i in -o out");
	expect_text(read_symbolized("out").stacks, "schedule\n");
}

static void announce(struct synth *s, uint64_t address, const char *name, bool is_removal)
{
	struct {
		struct perf_event_header header;
		uint64_t address;
		uint32_t size;
		uint16_t type, flags;
		char name[16];
		uint64_t task, time, cpu, id;
	} record = { { PERF_RECORD_KSYMBOL, 0, sizeof(record) },
		     address,
		     0x40,
		     PERF_RECORD_KSYMBOL_TYPE_BPF,
		     is_removal,
		     .time = s->time,
		     .id = s->recording.events.items[0].ids.items[0] };
	memcpy(record.name, name, strlen(name) + 1);
	buffer_append(&s->records, &record, sizeof(record));
}

Test(kernel, a_bpf_program_is_named_while_it_is_loaded)
{
	const uint64_t program = MODULE + 0x500000;
	SCOPED_SYNTH struct synth s = kernel_stream(TEXT);
	announce(&s, program, "bpf_prog_old", false);
	synth_sample(&s, .pid = 10, .ip = program + 8);
	announce(&s, program, "bpf_prog_old", true);
	synth_sample(&s, .pid = 10, .ip = program + 8);
	announce(&s, program, "bpf_prog_new", false);
	synth_sample(&s, .pid = 10, .ip = program + 8);
	expect_text(symbolize(&s, "--kallsyms kallsyms").stacks,
		    "bpf_prog_old\n[kernel.kallsyms]+0xffffffffc0500008\nbpf_prog_new\n");
}

static uint64_t running_address(const char *name)
{
	return strtoull(run_ok("awk '$3 == \"%s\" { print $1; exit }' /proc/kallsyms", name), NULL, 16);
}

Test(kernel, the_running_kernel_names_a_recording_of_itself_from_any_boot)
{
	if (run("grep -qa GNU /sys/kernel/notes").status)
		skip_test("the kernel does not tell its build id");
	uint64_t text = running_address("_stext"), schedule = running_address("schedule");
	for (uint64_t slide = 0; slide <= 0x200000; slide += 0x200000) {
		SCOPED_SYNTH struct synth s = unwound_stream();
		recording_describe_this_machine(&s.recording);
		s.recording.boot_id[0] ^= slide ? 1 : 0;
		map_kernel(&s, "[kernel.kallsyms]_stext", (text ?: TEXT) + slide);
		synth_sample(&s, .pid = 10, .ip = (schedule ?: TEXT) + slide + 1);
		struct symbolized out = symbolize(&s, "");
		if (text)
			expect_text(out.stacks, "schedule\n");
		else
			expect_contains(out.problems, "/proc/kallsyms hides its addresses");
	}
}

#include "common/process/module_table.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "common/base/files.h"
#include "tests/support/shell.h"

static struct recording recording;
static struct search_paths search;
static struct module_table *table;

static void create(void)
{
	setenv("PERF_BUILDID_DIR", scratch_path("cache"), true);
	run_ok("for name in one two; do echo \"int $name;\" | gcc -shared -nostdlib -Wl,--build-id -xc - -o $name.so; done");
	table = module_table_create(&recording, &search, false);
}

static void destroy(void)
{
	module_table_destroy(table);
	recording_deinit(&recording);
}

TestSuite(modules, .init = create, .fini = destroy);

static struct sideband by_path(const char *path)
{
	return (struct sideband){ PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, .pid = 10, .tid = 10,
				  .mmap = { UINT64_C(0x7f0000000000), 0x1000, .is_executable = true,
					    .path = path } };
}

static struct sideband by_inode(const char *name)
{
	struct sideband mmap = by_path(scratch_path(name));
	struct stat status;
	cr_assert_eq(stat(mmap.mmap.path, &status), 0);
	mmap.mmap.device_major = major(status.st_dev);
	mmap.mmap.device_minor = minor(status.st_dev);
	mmap.mmap.inode = status.st_ino;
	return mmap;
}

static struct sideband by_build_id(const char *name)
{
	struct sideband mmap = by_path(scratch_path(name));
	SCOPED_FD int fd = open_regular(mmap.mmap.path);
	cr_assert(build_id_read(fd, &mmap.mmap.build_id));
	return mmap;
}

static const struct module *add(struct sideband mmap)
{
	return module_table_at(table, module_table_add(table, &mmap));
}

static bool is_open(const struct module *module)
{
	struct build_id id;
	return build_id_read(module_table_fd(table, module->number), &id) &&
	       build_id_equal(&id, &module->build_id);
}

Test(modules, a_file_is_one_module_whichever_process_maps_it)
{
	struct sideband mmap = by_inode("one.so");
	const struct module *module = add(mmap);
	mmap.pid = mmap.tid = 11;
	mmap.mmap.path = text_of("%s (deleted)", mmap.mmap.path);
	cr_expect_eq(add(mmap), module);
	cr_expect_eq(module->state, MODULE_VERIFIED);
	cr_expect(is_open(module));
	mmap.mmap.is_executable = false;
	cr_expect_eq(add(mmap)->kind, MODULE_UNKNOWN);
}

Test(modules, another_file_at_the_path_is_never_used)
{
	struct sideband mmaps[] = { by_inode("one.so"), by_build_id("one.so") };
	run_ok("mv two.so one.so");
	for (size_t i = 0; i < COUNT_OF(mmaps); i++) {
		cr_expect_eq(add(mmaps[i])->state, MODULE_MISMATCHED);
		cr_expect_eq(module_table_fd(table, add(mmaps[i])->number), -1);
	}
}

Test(modules, a_reused_inode_number_is_told_by_its_generation)
{
	struct sideband mmap = by_inode("one.so");
	SCOPED_FD int fd = open_regular(mmap.mmap.path);
	if (ioctl(fd, FS_IOC_GETVERSION, &mmap.mmap.inode_generation) < 0)
		skip_test("this file system does not tell inode generations");
	cr_expect_eq(add(mmap)->state, MODULE_VERIFIED);
	mmap.mmap.inode_generation++;
	cr_expect_eq(add(mmap)->state, MODULE_MISMATCHED);
}

Test(modules, a_build_id_from_the_header_is_checked_like_the_records_own)
{
	struct sideband other = by_build_id("two.so");
	recording_add_build_id(&recording, scratch_path("one.so"), &other.mmap.build_id, false);
	cr_expect_eq(add(by_inode("one.so"))->state, MODULE_MISMATCHED);
}

Test(modules, the_headers_build_id_is_not_taken_for_a_file_that_it_may_not_be_about)
{
	struct sideband deleted = by_inode("one.so"), replaced = by_inode("two.so"),
			old = by_build_id("two.so");
	deleted.mmap.path = text_of("%s (deleted)", deleted.mmap.path);
	run_ok("cp one.so one.new; cp one.so two.new; mv one.new one.so; mv two.new two.so");
	struct sideband successor = by_build_id("one.so");
	recording_add_build_id(&recording, successor.mmap.path, &successor.mmap.build_id, false);
	recording_add_build_id(&recording, old.mmap.path, &successor.mmap.build_id, false);
	recording_add_build_id(&recording, old.mmap.path, &old.mmap.build_id, false);
	cr_expect_eq(add(deleted)->state, MODULE_MISMATCHED);
	cr_expect_eq(add(replaced)->state, MODULE_MISMATCHED);
}

Test(modules, the_headers_build_id_cannot_vouch_for_two_files_at_one_path)
{
	struct sideband earlier = by_inode("one.so");
	run_ok("mv two.so one.so");
	struct sideband last = by_build_id("one.so");
	recording_add_build_id(&recording, last.mmap.path, &last.mmap.build_id, false);
	add(earlier);
	cr_expect_eq(add(by_inode("one.so"))->state, MODULE_UNVERIFIED);
}

Test(modules, perfs_time_of_day_shows_that_a_file_was_written_after_it_was_mapped)
{
	const uint64_t clock_data[] = { 1 | (uint64_t)CLOCK_MONOTONIC << 32, 5000, 1000 };
	recording_set_feature(&recording, FEATURE_CLOCK_DATA, clock_data, sizeof(clock_data));
	module_table_destroy(table);
	table = module_table_create(&recording, &search, false);
	struct sideband mmap = by_inode("one.so");
	mmap.time = 2000;
	cr_expect_eq(add(mmap)->state, MODULE_UNVERIFIED);
}

Test(modules, a_file_that_is_written_over_after_being_opened_is_given_up)
{
	run_ok("touch -d yesterday one.so");
	const struct module *module = add(by_build_id("one.so"));
	run_ok("cat two.so >one.so");
	cr_expect_eq(module_table_fd(table, module->number), -1);
}

Test(modules, one_that_is_mapped_again_after_that_is_a_new_module)
{
	run_ok("touch -d yesterday one.so");
	const struct module *before = add(by_inode("one.so"));
	run_ok("cat two.so >one.so");
	const struct module *after = add(by_inode("one.so"));
	cr_expect_neq(after, before);
	cr_expect(is_open(after));
	cr_expect_eq(add(by_inode("one.so")), after);
}

Test(modules, with_nothing_to_check_against_only_symfs_is_used)
{
	cr_expect_eq(add(by_path(scratch_path("one.so")))->state, MODULE_MISSING);
	search.symfs = scratch_path(".");
	const struct module *module = add(by_path("/one.so"));
	cr_expect_eq(module->state, MODULE_UNVERIFIED);
	cr_expect(is_open(module));
}

Test(modules, symfs_must_match_a_build_id)
{
	search.symfs = scratch_path(".");
	struct sideband mmap = by_build_id("one.so");
	mmap.mmap.path = "/one.so";
	cr_expect_eq(add(mmap)->state, MODULE_VERIFIED);
	mmap.mmap.path = "/two.so";
	cr_expect_eq(add(mmap)->state, MODULE_MISMATCHED);
}

Test(modules, a_replaced_file_is_found_in_perfs_cache)
{
	struct sideband mmap = by_build_id("one.so");
	struct build_id_text id = build_id_hex(&mmap.mmap.build_id);
	run_ok("entry=cache/.build-id/%.2s/%s; mkdir -p $entry; mv one.so $entry/elf; mv two.so one.so",
	       id.text, id.text + 2);
	cr_expect(is_open(add(mmap)));
}

Test(modules, a_hint_rescues_a_deleted_file_if_it_is_the_right_one)
{
	struct sideband mmap = by_inode("one.so");
	SCOPED_FD int right = open_regular(mmap.mmap.path), wrong = open_regular(scratch_path("two.so"));
	run_ok("rm one.so");
	Unspool__ModuleHint hint = { .pid = (uint32_t)getpid(), .fd = (uint32_t)wrong };
	const Note note = { .body_case = UNSPOOL__NOTE__BODY_MODULE_HINT, .module_hint = &hint };
	module_table_apply_note(table, &note);
	cr_expect_eq(add(mmap)->state, MODULE_MISSING);
	hint.fd = (uint32_t)right;
	module_table_apply_note(table, &note);
	const struct module *rescued = add(mmap);
	cr_expect(is_open(rescued));
	cr_expect_eq(add(mmap), rescued);
}

Test(modules, a_fifo_at_the_path_is_not_opened)
{
	struct sideband mmap = by_build_id("one.so");
	run_ok("rm one.so; mkfifo one.so");
	cr_expect_eq(add(mmap)->state, MODULE_MISSING);
}

Test(modules, code_without_an_elf_file_is_jit_code)
{
	run_ok("echo code >cache.bin");
	cr_expect_eq(add(by_inode("cache.bin"))->kind, MODULE_JIT);
	cr_expect_eq(add(by_path("//anon"))->kind, MODULE_JIT);
	cr_expect_eq(add(by_path("/memfd:doublemapper (deleted)"))->kind, MODULE_JIT);
	cr_expect_eq(add(by_path("/memfd:program (deleted)"))->state, MODULE_MISSING);
}

Test(modules, descriptors_are_bounded_and_files_reopened_on_demand)
{
	struct sideband mmap = by_build_id("one.so");
	run_ok("tee one.so.{1..600} <one.so >/dev/null");
	double before = run_number("ls /proc/%d/fd | wc -l", getpid());
	for (int n = 1; n <= 600; n++) {
		mmap.mmap.path = scratch_path(text_of("one.so.%d", n));
		add(mmap);
	}
	for (uint32_t number = 1; number <= 600; number++)
		cr_assert(is_open(module_table_at(table, number)));
	cr_expect_leq(run_number("ls /proc/%d/fd | wc -l", getpid()) - before, 260);
}

Test(modules, the_vdso_is_ours_only_for_a_recording_of_this_kernel)
{
	cr_expect_eq(add(by_path("[vdso]"))->state, MODULE_MISSING);
	module_table_destroy(table);
	recording_describe_this_machine(&recording);
	table = module_table_create(&recording, &search, false);
	struct sideband mmap = by_path("[vdso]");
	cr_expect(is_open(add(mmap)));
	mmap.mmap.start = 0xf7000000;
	cr_expect_eq(add(mmap)->state, MODULE_MISSING, "a 32-bit task has another one");
}

Test(modules, the_vdso_in_the_stream_comes_first)
{
	Unspool__ModuleImage image = { 0 };
	image.image.data = (uint8_t *)scratch_read("one.so", &image.image.len);
	module_table_apply_note(
		table, &(Note){ .body_case = UNSPOOL__NOTE__BODY_MODULE_IMAGE, .module_image = &image });
	const struct module *vdso = add(by_path("[vdso]"));
	struct sideband file = by_build_id("one.so");
	cr_expect(build_id_equal(&vdso->build_id, &file.mmap.build_id));
	cr_expect(is_open(vdso));
}

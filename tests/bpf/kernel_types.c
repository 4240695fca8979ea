// The part of the kernel's BTF that libbpf is given, against libbpf's own reading of the whole.
#if UNSPOOL_HAS_BPF
#include <bpf/btf.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>

#include "capture/bpf/kernel_types.h"
#include "common/base/memory.h"
#include "tests/support/bpf.h"
#include "tests/support/shell.h"

// Returns the field's offset in bits, looking into unnamed structs and unions too, or -1.
static long offset_in(const struct btf *btf, const struct btf_type *type, const char *field)
{
	for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		long inner =
			member->name_off ? -1 : offset_in(btf, btf__type_by_id(btf, member->type), field);
		if (inner >= 0 || !strcmp(btf__name_by_offset(btf, member->name_off), field))
			return btf_member_bit_offset(type, i) + MAX(inner, 0);
	}
	return -1;
}

static long offset_of(const struct btf *btf, const char *name, const char *field)
{
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);
	return id > 0 ? offset_in(btf, btf__type_by_id(btf, id), field) : -1;
}

Test(kernel_types, the_part_has_the_named_fields_in_their_places_and_no_others, .init = require_bpf)
{
	const char *const wanted[][2] = { { "task_struct", "tgid" },
					  { "task_struct", "thread" },
					  { "task_struct", "comm" },
					  { "mm_struct", "start_stack" },
					  { "perf_event", "rb" } };
	struct btf *own = btf__new_empty();
	int word = btf__add_int(own, "long", 8, 0);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		btf__add_struct(own, wanted[i][0], 8);
		btf__add_field(own, wanted[i][1], word, 0, 0);
	}
	SCOPED_FD int fd = open(scratch_path("part"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	cr_assert(kernel_types_write(own, fd));
	struct btf *part = btf__parse(scratch_path("part"), NULL), *whole = btf__load_vmlinux_btf();
	cr_assert(part && whole);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		long offset = offset_of(whole, wanted[i][0], wanted[i][1]);
		cr_expect(offset > 0 && offset_of(part, wanted[i][0], wanted[i][1]) == offset, "%s",
			  wanted[i][1]);
	}
	cr_expect_eq(offset_of(part, "task_struct", "pid"), -1);
	cr_expect_eq(btf__find_by_name(part, "inode") > 0, false);
	btf__free(own);
	btf__free(part);
	btf__free(whole);
}
#endif

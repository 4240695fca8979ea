#include "capture/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/intern.h"
#include "common/base/table.h"

// The kernel's BTF is read in place, and trusted.
struct type_copier {
	const char *strings;
	ARRAY(const struct btf_type *) types; // By id.
	struct table wanted;                  // The hashes of names. A collision only copies more.
	struct btf *out;
};

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strlen(name));
}

static void want_names_of(struct type_copier *copier, const struct btf *btf)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		if (!btf_is_composite(type))
			continue;
		table_put(&copier->wanted, hash_name(btf__name_by_offset(btf, type->name_off)));
		for (size_t i = 0; i < btf_vlen(type); i++)
			table_put(&copier->wanted,
				  hash_name(btf__name_by_offset(btf, btf_members(type)[i].name_off)));
	}
}

static bool is_wanted(const struct type_copier *copier, uint32_t name)
{
	return table_find(&copier->wanted, hash_name(copier->strings + name));
}

// Returns false at a kind of type that is newer than this code.
static bool index_types(struct type_copier *copier, const struct btf_header *header)
{
	// How many words follow a type of each kind: a fixed number, and more for each of its members.
	static const struct {
		uint8_t fixed, each;
	} words[] = {
		[BTF_KIND_INT] = { 1 },       [BTF_KIND_ARRAY] = { 3 },      [BTF_KIND_STRUCT] = { 0, 3 },
		[BTF_KIND_UNION] = { 0, 3 },  [BTF_KIND_ENUM] = { 0, 2 },    [BTF_KIND_FUNC_PROTO] = { 0, 2 },
		[BTF_KIND_VAR] = { 1 },       [BTF_KIND_DATASEC] = { 0, 3 }, [BTF_KIND_DECL_TAG] = { 1 },
		[BTF_KIND_ENUM64] = { 0, 3 },
	};
	const char *sections = (const char *)header + header->hdr_len;
	const char *next = sections + header->type_off, *end = next + header->type_len;
	copier->strings = sections + header->str_off;
	ARRAY_PUSH(&copier->types, NULL);
	while (next < end) {
		const struct btf_type *type = (const void *)next;
		size_t kind = btf_kind(type);
		if (kind >= COUNT_OF(words))
			return false;
		ARRAY_PUSH(&copier->types, type);
		next += sizeof(*type) +
			sizeof(uint32_t) * (words[kind].fixed + words[kind].each * btf_vlen(type));
	}
	return true;
}

static int copy_struct(struct type_copier *copier, const struct btf_type *type, const char *name);

// Returns the id of a type with the same layout, or no more than 0 for one that the program cannot read. It
// does not say what a pointer points to, or nearly all types would follow.
static int copy_layout(struct type_copier *copier, uint32_t id)
{
	const struct btf_type *type = copier->types.items[id];
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_layout(copier, type->type);
	if (btf_is_ptr(type))
		return btf__add_ptr(copier->out, 0);
	if (btf_is_int(type))
		return btf__add_int(copier->out, copier->strings + type->name_off, type->size,
				    btf_int_encoding(type));
	if (btf_is_composite(type))
		return copy_struct(copier, type, NULL);
	int element = btf_is_array(type) ? copy_layout(copier, btf_array(type)->type) : 0;
	return element > 0 ? btf__add_array(copier->out, element, element, btf_array(type)->nelems) : 0;
}

// The fields must be added directly after their struct, so their own types come first.
static int copy_struct(struct type_copier *copier, const struct btf_type *type, const char *name)
{
	const struct btf_member *members = btf_members(type);
	SCOPED_FREE int *layouts = xcalloc(btf_vlen(type), sizeof(*layouts));
	for (size_t i = 0; i < btf_vlen(type); i++)
		if (!members[i].name_off || is_wanted(copier, members[i].name_off))
			layouts[i] = copy_layout(copier, members[i].type);
	int id = (btf_is_union(type) ? btf__add_union : btf__add_struct)(copier->out, name, type->size);
	for (uint32_t i = 0; i < btf_vlen(type) && id > 0; i++)
		if (layouts[i] > 0 &&
		    btf__add_field(copier->out, copier->strings + members[i].name_off, layouts[i],
				   btf_member_bit_offset(type, i), btf_member_bitfield_size(type, i)) < 0)
			return -1;
	return id;
}

// Where the part cannot be made, the whole does too.
static bool write_wanted(const void *whole, size_t size, const struct btf *program_types, int fd)
{
	struct type_copier copier = { .out = btf__new_empty() };
	want_names_of(&copier, program_types);
	bool is_copied = copier.out && index_types(&copier, whole);
	for (size_t id = 1; id < copier.types.count && is_copied; id++) {
		const struct btf_type *type = copier.types.items[id];
		if (btf_is_struct(type) && type->name_off && is_wanted(&copier, type->name_off))
			is_copied = copy_struct(&copier, type, copier.strings + type->name_off) > 0;
	}
	uint32_t part_size = 0;
	const void *part = is_copied ? btf__raw_data(copier.out, &part_size) : NULL;
	bool is_written = part ? write_all(fd, part, part_size) : write_all(fd, whole, size);
	btf__free(copier.out);
	table_deinit(&copier.wanted);
	ARRAY_DEINIT(&copier.types);
	return is_written;
}

// The file can be mapped from Linux 6.16.
bool kernel_types_write(const struct btf *program_types, int fd)
{
	SCOPED_FD int file = open_regular("/sys/kernel/btf/vmlinux");
	struct stat status;
	if (file < 0 || fstat(file, &status) < 0)
		return false;
	size_t size = (size_t)status.st_size;
	void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
	if (mapped == MAP_FAILED) {
		SCOPED_BUFFER struct buffer whole = { 0 };
		return read_all(file, size, &whole) &&
		       write_wanted(whole.bytes, whole.size, program_types, fd);
	}
	bool is_written = write_wanted(mapped, size, program_types, fd);
	munmap(mapped, size);
	return is_written;
}

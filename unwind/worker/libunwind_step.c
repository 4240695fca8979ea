#include "unwind/worker/libunwind_step.h"

#include <libunwind.h>

// libunwind caches by address, so it is not shown a process's. It sees the stack where it is, and each
// module at a place of its own that no process has. Its cache then holds for all processes, like ours.
#define MODULE_AREA ((unw_word_t)(UINT64_C(1) << 62))
#define TABLE_ADDRESS ((unw_word_t)(UINT64_C(1) << 61))

// Exported for remote unwinders, but in no header.
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
					      unw_proc_info_t *out, int need_unwind_info, void *context);

enum { CACHED_ADDRESSES = 8192 };

struct libunwind {
	unw_addr_space_t space;
};

// What the callbacks know during one step.
struct step_context {
	const struct dump *dump;
	const struct register_state *frame;
	const struct unwind_module *image;
	unw_word_t base; // Where libunwind sees the file's address 0.
	uint64_t address;
	struct fde fde;
	enum step_result refusal; // Why a callback last failed.
	bool is_beyond_libunwind;
};

enum arch libunwind_arch(void)
{
#if defined(__x86_64__)
	return ARCH_X86_64;
#elif defined(__aarch64__)
	return ARCH_ARM64;
#else
	return ARCH_OTHER;
#endif
}

// Hands over a search table of one row, which serves files without .eh_frame_hdr as well.
static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *out, int need_unwind_info,
			  void *context)
{
	const struct step_context *visit = context;
	unw_dyn_info_t table = {
		.start_ip = visit->base + visit->fde.start,
		.end_ip = visit->base + visit->fde.end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = visit->base + visit->fde.start,
			   .table_len = 1,
			   .table_data = TABLE_ADDRESS },
	};
	if (ip < table.start_ip || ip >= table.end_ip)
		return -UNW_ENOINFO;
	return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, out, need_unwind_info, context);
}

static int refuse(struct step_context *visit, enum step_result reason)
{
	visit->refusal = reason;
	return -UNW_EINVAL;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
			 void *context)
{
	(void)space;
	struct step_context *visit = context;
	if (is_write)
		return refuse(visit, STEP_FAILED);
	uint64_t word = 0;
	if (address == TABLE_ADDRESS) {
		word = (visit->fde.address - visit->fde.start) << 32;
	} else if (address >= MODULE_AREA) {
		// A word may reach past its segment, and a pointer to a personality routine lie in none.
		size_t size;
		const uint8_t *bytes = elf_file_bytes_at(&visit->image->file, address - visit->base, &size);
		if (bytes)
			memcpy(&word, bytes, MIN(size, sizeof(word)));
	} else {
		enum step_result status = dump_read(visit->dump, address, &word);
		if (status != STEP_OK)
			return refuse(visit, status);
	}
	*value = word;
	return 0;
}

// On both of its architectures libunwind numbers the registers as DWARF does.
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int is_write,
			   void *context)
{
	(void)space;
	struct step_context *visit = context;
	if (is_write || !frame_knows(visit->frame, number))
		return refuse(visit, STEP_NEEDS_REGISTER);
	*value = number == visit->dump->arch->pc ? visit->base + visit->address
						 : visit->frame->registers[number];
	return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space, (void)address, (void)context;
	return -UNW_ENOINFO;
}

static void release_nothing(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

struct libunwind *libunwind_create(void)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = release_nothing,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
	};
	struct libunwind *libunwind = xcalloc(1, sizeof(*libunwind));
	libunwind->space = unw_create_addr_space(&accessors, 0);
	if (!libunwind->space)
		abort(); // Out of memory.
	unw_set_caching_policy(libunwind->space, UNW_CACHE_GLOBAL);
	unw_set_cache_size(libunwind->space, CACHED_ADDRESSES, 0);
	return libunwind;
}

void libunwind_destroy(struct libunwind *libunwind)
{
	if (libunwind)
		unw_destroy_addr_space(libunwind->space);
	free(libunwind);
}

static void read_caller(unw_cursor_t *cursor, const struct step_context *visit, struct register_state *caller)
{
	const struct architecture *arch = visit->dump->arch;
	uint64_t sp = visit->frame->registers[arch->sp];
	for (int number = 0; number < arch->register_count; number++) {
		unw_save_loc_t saved;
		bool is_popped = !visit->frame->is_return && number != arch->pc && number != arch->sp &&
				 !unw_get_save_loc(cursor, number, &saved) && saved.type == UNW_SLT_MEMORY &&
				 saved.u.addr < sp;
		unw_word_t value = visit->frame->registers[number];
		// On arm64 only UNW_REG_IP gives the caller's program counter.
		if (is_popped ? frame_knows(visit->frame, number)
			      : !unw_get_reg(cursor, number == arch->pc ? UNW_REG_IP : number, &value))
			frame_set(caller, number, value);
	}
}

// On arm64 libunwind hides that it could not follow the CFI, and guesses. Only a guess moves the place of the
// program counter. It cannot follow CFI that reads the vector length, nor before 1.7 that of signed
// addresses.
static bool has_guessed(unw_cursor_t *cursor, const struct architecture *arch)
{
	unw_save_loc_t saved;
	return arch->link && !unw_get_save_loc(cursor, arch->pc, &saved) &&
	       (saved.type != UNW_SLT_REG || saved.u.regnum != arch->pc);
}

static enum step_result visit_frame(struct libunwind *libunwind, struct step_context *visit,
				    struct register_state *caller)
{
	const struct architecture *arch = visit->dump->arch;
	unw_cursor_t cursor;
	if (unw_init_remote(&cursor, libunwind->space, visit) < 0)
		return visit->refusal;
	int status = unw_step(&cursor);
	visit->is_beyond_libunwind = has_guessed(&cursor, arch);
	if (status < 0 || visit->is_beyond_libunwind)
		return visit->refusal;
	unw_save_loc_t saved;
	if (status == 0 && !unw_get_save_loc(&cursor, arch->link ? arch->link : arch->pc, &saved) &&
	    saved.type == UNW_SLT_NONE)
		return STEP_AT_ROOT;

	*caller = (struct register_state){ .is_return = unw_is_signal_frame(&cursor) <= 0 };
	read_caller(&cursor, visit, caller);
	caller->registers[arch->pc] &= visit->dump->code_mask;
	bool rises =
		caller->registers[arch->sp] >= visit->frame->registers[arch->sp] + visit->frame->is_return;
	bool is_whole = frame_knows(caller, arch->pc) && frame_knows(caller, arch->sp);
	return is_whole && (rises || !caller->is_return) ? STEP_OK : STEP_FAILED;
}

enum step_result libunwind_step(struct libunwind *libunwind, struct rule_cache *cache,
				struct module_address where, const struct dump *dump,
				struct register_state *frame)
{
	struct step_context visit = { .dump = dump, .frame = frame, .refusal = STEP_FAILED };
	visit.image = rule_cache_enter(cache, where, &visit.address);
	if (!visit.image)
		return STEP_FAILED;
	visit.address -= where.is_return;
	visit.base = MODULE_AREA | (uint64_t)where.module << MODULE_OFFSET_BITS;
	visit.is_beyond_libunwind = !fde_index_find(&visit.image->functions, visit.address, &visit.fde);
	struct register_state caller;
	enum step_result status =
		visit.is_beyond_libunwind ? STEP_FAILED : visit_frame(libunwind, &visit, &caller);
	rule_cache_leave();
	if (visit.is_beyond_libunwind)
		return rule_cache_step_by_row(cache, where, dump, frame);
	if (status == STEP_OK)
		*frame = caller;
	return status;
}

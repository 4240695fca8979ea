#include "unwind/worker/unwinder.h"

#include "common/base/error.h"
#include "common/base/log.h"
#include "unwind/worker/leaf_caller.h"
#include "unwind/worker/libunwind_step.h"
#include "unwind/worker/walk.h"

struct unwinder {
	const struct pool_options *options;
	struct rule_cache cache;
	struct jit_unwinder jit;
	struct libunwind *libunwind; // NULL for the fast unwinder.
	bool has_refused;
};

bool unwinder_supports(enum unwinder_kind kind, enum arch arch, struct error *err)
{
	if (!architecture_of(arch))
		return fail(err, "the stack dumps are of an architecture other than x86-64, i386 and arm64");
	if (kind == UNWINDER_LIBUNWIND && arch != libunwind_arch())
		return fail(
			err,
			"--unwinder libunwind cannot unwind %s stacks on this machine; --unwinder fast can",
			architecture_of(arch)->name);
	return true;
}

struct unwinder *unwinder_create(const struct pool_options *options)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
	unwinder->options = options;
	if (options->unwinder == UNWINDER_LIBUNWIND)
		unwinder->libunwind = libunwind_create();
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	libunwind_destroy(unwinder->libunwind);
	rule_cache_deinit(&unwinder->cache);
	jit_unwinder_deinit(&unwinder->jit);
	free(unwinder);
}

void unwinder_add_module(struct unwinder *unwinder, const struct module *module, int fd, bool kills_workers)
{
	if (fd >= 0 && !kills_workers && module->kind == MODULE_JIT && module_path_is_jitdump(module->path))
		jit_unwinder_add(&unwinder->jit, module->number, fd_take(&fd));
	struct unwind_module *image = image_create(module, kills_workers ? -1 : fd);
	fd_release(&fd);
	image->kills_workers = kills_workers;
	rule_cache_add(&unwinder->cache, image);
}

static void read_registers(const struct unwind_request *request, const struct architecture *arch,
			   struct register_state *out)
{
	uint8_t position_of_bit[64];
	uint8_t position = 0;
	for (uint64_t rest = request->register_mask; rest; rest &= rest - 1)
		position_of_bit[__builtin_ctzll(rest)] = position++;
	*out = (struct register_state){ 0 };
	for (unsigned number = 0; number < arch->register_count; number++) {
		unsigned bit = arch->places[number].perf_bit;
		if (!(request->register_mask >> bit & 1))
			continue;
		const uint8_t *value = request->registers + position_of_bit[bit] * sizeof(uint64_t);
		frame_set(out, number,
			  arch->word_size == sizeof(uint32_t) ? load_u32(value) : load_u64(value));
	}
}

// Returns 0 if the sample does not hold the register that has this bit of the mask.
static uint64_t sampled_register(const struct unwind_request *request, unsigned bit)
{
	size_t position = (size_t)__builtin_popcountll(request->register_mask & (REGISTER_BIT(bit) - 1));
	return request->register_mask >> bit & 1 ? load_u64(request->registers + position * sizeof(uint64_t))
						 : 0;
}

// A signature takes the bits above the address space, whose size depends on how the kernel was built.
static uint64_t code_mask_of(const struct architecture *arch, const struct space *space, uint64_t sp)
{
	if (!arch->signs_return_addresses)
		return UINT64_MAX;
	uint64_t highest = space->root ? space_mapping_before(space, UINT64_MAX)->end - 1 : 0;
	return UINT64_MAX >> __builtin_clzll(highest | sp | UINT32_MAX);
}

static struct walk begin_walk(struct unwinder *unwinder, const struct unwind_request *request,
			      const struct architecture *arch, uint64_t sp)
{
	return (struct walk){
		.cache = &unwinder->cache,
		.libunwind = unwinder->libunwind,
		.dump = { arch, request->ranges->bytes, sp, request->ranges->size,
			  code_mask_of(arch, &request->space, sp), request->ranges + 1,
			  request->range_count - 1,
			  arch->vector_length ? sampled_register(request, arch->vector_length) : 0 },
		.space = request->space,
		.jit = &unwinder->jit,
		.jitdumps = request->jitdumps,
		.is_careful = unwinder->libunwind,
	};
}

// A recording of this machine's architecture may still hold tasks of another.
static bool accepts_task(struct unwinder *unwinder, enum arch arch)
{
	struct error err;
	if (unwinder_supports(unwinder->options->unwinder, arch, &err))
		return true;
	if (!unwinder->has_refused)
		log_warning("%s", err.message);
	unwinder->has_refused = true;
	return false;
}

struct unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_request *request,
				   uint64_t *addresses, size_t most)
{
	const struct architecture *arch = architecture_of(request->arch);
	if (!arch || !most)
		return (struct unwind_result){ .end = arch ? END_DEPTH_LIMIT : END_NO_UNWIND_INFO };
	struct register_state frame;
	read_registers(request, arch, &frame);
	if (!frame_knows(&frame, arch->pc))
		return (struct unwind_result){ .end = END_BAD_FRAME };
	addresses[0] = frame.registers[arch->pc];
	if (request->stack_pointers)
		request->stack_pointers[0] = frame.registers[arch->sp];
	if (!frame_knows(&frame, arch->sp))
		return (struct unwind_result){ .depth = 1, .end = END_BAD_FRAME };
	if (!accepts_task(unwinder, request->arch))
		return (struct unwind_result){ .depth = 1, .end = END_NO_UNWIND_INFO };

	for (size_t i = 0; request->jitdumps && i < request->jitdumps->view_count; i++)
		rule_cache_module(&unwinder->cache, request->jitdumps->views[i].module);
	struct walk fresh = begin_walk(unwinder, request, arch, frame.registers[arch->sp]);
	fresh.addresses = addresses;
	fresh.stack_pointers = request->stack_pointers;
	fresh.most = most;
	struct walk walk = fresh;
	enum stack_end end = walk_from(&walk, &frame);
	if (walk.needs_care && !walk.is_careful) {
		walk = fresh;
		walk.is_careful = true;
		read_registers(request, arch, &frame);
		end = walk_from(&walk, &frame);
	}
	return (struct unwind_result){ walk.depth, end, walk.is_guessed };
}

struct unwind_result unwinder_find_leaf_caller(struct unwinder *unwinder,
					       const struct unwind_request *request, uint64_t pc,
					       uint64_t *return_address)
{
	const struct architecture *arch = architecture_of(request->arch);
	struct walk walk = { .cache = &unwinder->cache, .space = request->space };
	*return_address = sampled_register(request, arch->places[arch->link].perf_bit) &
			  code_mask_of(arch, &request->space, 0);
	struct module_address caller, leaf;
	bool is_left_out = walk_locate(&walk, *return_address, true, &caller) &&
			   walk_locate(&walk, pc, false, &leaf) && is_caller_only_in_link(walk.cache, leaf);
	return (struct unwind_result){ .depth = is_left_out, .end = END_KERNEL_WALKED };
}

#include "capture/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "capture/bpf/kernel_types.h"
#include "common/base/array.h"
#include "common/base/log.h"
#include "common/system/bpf_access.h"
#include "common/system/perf_access.h"

static const uint8_t object_bytes[] = {
#include "capture/bpf/copy.bpf.inc"
};

struct copy_program {
	struct program_shape shape;
	struct bpf_object *object;
	struct copy_ring *rings;
	struct copy_block *blocks;
	struct ring_buffer *doorbell;
	ARRAY(int) links; // Each holds the program on one tracepoint.
};

// libbpf's warnings hold the verifier's log, which only someone who reports a fault wants to see.
__attribute__((format(printf, 2, 0))) static int print_with_details(enum libbpf_print_level level,
								    const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && log_level == LOG_VERBOSE ? vfprintf(stderr, format, arguments) : 0;
}

static struct bpf_map *map_named(const struct copy_program *program, const char *name)
{
	return bpf_object__find_map_by_name(program->object, name);
}

static struct bpf_program *entry_named(const struct copy_program *program, const char *name)
{
	return bpf_object__find_program_by_name(program->object, name);
}

static void set_shape(struct copy_program *program)
{
	const struct program_shape *shape = &program->shape;
	bpf_map__set_max_entries(map_named(program, "rings"), shape->ring_count);
	bpf_map__set_max_entries(map_named(program, "ring_indexes"), shape->ring_count);
	bpf_map__set_max_entries(map_named(program, "python_walks"), shape->ring_count);
	bpf_map__set_max_entries(map_named(program, "blocks"), shape->block_count);
	bpf_map__set_max_entries(map_named(program, "doorbell"), (uint32_t)getpagesize());
	bpf_map__set_max_entries(map_named(program, "wanted_threads"),
				 shape->lists_sleepers ? THREAD_ID_LIMIT / 64 : 1);
	bpf_program__set_autoload(entry_named(program, "unspool_asleep"), shape->lists_sleepers);
	bpf_program__set_autoload(entry_named(program, "unspool_sample"), shape->has_other_events);
	bpf_program__set_autoload(entry_named(program, "unspool_trace"), shape->has_tracepoints);
	bpf_program__set_autoload(entry_named(program, "unspool_probe"), shape->has_probes);
}

static void *map_memory(const struct copy_program *program, const char *name, size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, bpf_map__fd(map_named(program, name)), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

static size_t rings_bytes(const struct copy_program *program)
{
	return program->shape.ring_count * sizeof(struct copy_ring);
}

static size_t blocks_bytes(const struct copy_program *program)
{
	return program->shape.block_count * sizeof(struct copy_block);
}

static int ignore_ring(void *context, void *data, size_t size)
{
	(void)context, (void)data, (void)size;
	return 0;
}

static bool load(struct copy_program *program)
{
	SCOPED_FD int types = memfd_create("kernel-types", MFD_CLOEXEC);
	SCOPED_FREE char *types_path = xasprintf("/proc/self/fd/%d", types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types_path);
	if (types < 0 ||
	    !(program->object = bpf_object__open_mem(object_bytes, sizeof(object_bytes), &options)) ||
	    !kernel_types_write(bpf_object__btf(program->object), types))
		return false;
	set_shape(program);
	return bpf_object__load(program->object) == 0 &&
	       (program->rings =
			map_memory(program, "rings", rings_bytes(program), PROT_READ | PROT_WRITE)) &&
	       (program->blocks = map_memory(program, "blocks", blocks_bytes(program), PROT_READ)) &&
	       (program->doorbell = ring_buffer__new(bpf_map__fd(map_named(program, "doorbell")), ignore_ring,
						     NULL, NULL));
}

static void explain_refusal(struct system_finding *finding)
{
	if (errno == ENOMEM)
		found(finding, "give a smaller -m", "there is too little memory for the BPF program's rings");
	else
		found(finding, "add -v to see its reasons", "the kernel refuses the BPF program (%s)",
		      strerror(errno));
}

struct copy_program *program_load(const struct program_shape *shape, struct system_finding *finding)
{
	if (!bpf_access_probe(finding))
		return NULL;
	libbpf_set_print(print_with_details);
	struct copy_program *program = xcalloc(1, sizeof(*program));
	program->shape = *shape;
	if (load(program))
		return program;
	explain_refusal(finding);
	program_close(program);
	return NULL;
}

void program_close(struct copy_program *program)
{
	if (!program)
		return;
	ARRAY_EACH (link, &program->links)
		close(*link);
	ARRAY_DEINIT(&program->links);
	ring_buffer__free(program->doorbell);
	if (program->rings)
		munmap(program->rings, rings_bytes(program));
	if (program->blocks)
		munmap(program->blocks, blocks_bytes(program));
	bpf_object__close(program->object);
	free(program);
}

struct copy_ring *program_rings(const struct copy_program *program)
{
	return program->rings;
}

const struct copy_block *program_blocks(const struct copy_program *program)
{
	return program->blocks;
}

bool program_connect(struct copy_program *program, uint32_t ring_index, int sample_ring_fd)
{
	const uint64_t arguments[] = { (uint64_t)sample_ring_fd, ring_index };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
	if (bpf_prog_test_run_opts(bpf_program__fd(entry_named(program, "unspool_connect")), &run) < 0)
		return false;
	errno = EINVAL;
	return run.retval;
}

bool program_attach_to_event(struct copy_program *program, int event_fd)
{
	return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF,
		     bpf_program__fd(entry_named(program, "unspool_sample"))) == 0;
}

// The program stays on a tracepoint as long as the event through which it was attached. That is an event of
// its own, since the exit of any child that had inherited it would detach the program.
bool program_attach_to_tracepoint(struct copy_program *program, uint64_t id, bool is_probe,
				  uint32_t first_ring)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .size = PERF_ATTR_SIZE_VER5, .config = id, .disabled = true
	};
	SCOPED_FD int holder = perf_event_open(&attr, 0, -1, -1, 0);
	if (holder < 0)
		return false;
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = first_ring);
	const struct bpf_program *entry = entry_named(program, is_probe ? "unspool_probe" : "unspool_trace");
	int link = bpf_link_create(bpf_program__fd(entry), holder, BPF_PERF_EVENT, &options);
	if (link >= 0)
		ARRAY_PUSH(&program->links, link);
	return link >= 0;
}

bool program_describe_process(struct copy_program *program, const char *map, const struct image_key *key,
			      const void *value)
{
	return bpf_map_update_elem(bpf_map__fd(map_named(program, map)), key, value, BPF_ANY) == 0;
}

bool program_find_process(struct copy_program *program, const char *map, const struct image_key *key,
			  struct buffer *value)
{
	const struct bpf_map *processes = map_named(program, map);
	return bpf_map_lookup_elem(bpf_map__fd(processes), key,
				   buffer_extend(value, bpf_map__value_size(processes))) == 0;
}

int program_list_sleepers(struct copy_program *program, const number_list *tids)
{
	int wanted = bpf_map__fd(map_named(program, "wanted_threads"));
	ARRAY_EACH (tid, tids) {
		uint32_t index = *tid / 64;
		uint64_t bits = 0;
		bpf_map_lookup_elem(wanted, &index, &bits);
		bits |= UINT64_C(1) << *tid % 64;
		if (bpf_map_update_elem(wanted, &index, &bits, BPF_ANY) < 0)
			return -1;
	}
	SCOPED_FD int link = bpf_link_create(bpf_program__fd(entry_named(program, "unspool_asleep")), 0,
					     BPF_TRACE_ITER, NULL);
	int list = link < 0 ? -1 : bpf_iter_create(link);
	return MAX(list, -1);
}

int program_doorbell(const struct copy_program *program)
{
	return bpf_map__fd(map_named(program, "doorbell"));
}

void program_answer_doorbell(struct copy_program *program)
{
	ring_buffer__consume(program->doorbell);
}

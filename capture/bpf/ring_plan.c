#include "capture/bpf/ring_plan.h"

#include "capture/perf/sizing.h"
#include "common/base/units.h"

#define USUAL_FIBER_BYTES (256 * KIB)
#define USUAL_STACK_BYTES (16 * KIB)
#define MOST_RING_BYTES (32 * MIB)
#define CROWDED_RING_BYTES (4 * MIB) // With many CPUs rings get smaller, but not smaller than this.
#define AMPLE_TOTAL_BYTES (256 * MIB)
#define OFFLINE_TOTAL_BYTES (16 * MIB)

enum { LEAST_BURST = 4, MOST_BURST = 16, RINGFULS_PER_SECOND = 20, WAKES_PER_RINGFUL = 16 };

static uint64_t round_up_to_blocks(uint64_t bytes)
{
	uint64_t size = COPY_BLOCK_BYTES;
	while (size < bytes)
		size *= 2;
	return size;
}

// A ring holds 50 ms of usual stacks. It also holds 50 ms of the largest, but no fewer than LEAST_BURST of
// those and no more than MOST_BURST.
static uint64_t ring_bytes_of(const struct data_source *source)
{
	if (source->ring_bytes)
		return round_up_to_blocks(source->ring_bytes);
	uint64_t samples = sizing_samples_per_second(source) / RINGFULS_PER_SECOND;
	uint64_t bytes = MAX(samples * MIN(source->bpf.most_bytes, USUAL_STACK_BYTES),
			     MIN(MAX(samples, LEAST_BURST), MOST_BURST) * source->bpf.most_bytes);
	bytes = round_up_to_blocks(MIN(MAX(bytes, MIB), MOST_RING_BYTES));
	uint64_t cpus = source_online_cpus(source),
		 memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	while (bytes > MAX(CROWDED_RING_BYTES, 4 * (uint64_t)source->bpf.most_bytes) &&
	       bytes * cpus > AMPLE_TOTAL_BYTES)
		bytes /= 2;
	while (bytes > COPY_BLOCK_BYTES && bytes * cpus > memory / 16)
		bytes /= 2;
	return bytes;
}

// A virtual machine may list hundreds of CPUs that will never come online.
static uint64_t offline_ring_bytes(const struct data_source *source, uint64_t online_bytes)
{
	return MIN(online_bytes, round_up_to_blocks(OFFLINE_TOTAL_BYTES / source->offline_cpu_count));
}

static uint32_t highest_cpu(const number_list *cpus)
{
	uint32_t highest = 0;
	ARRAY_EACH (cpu, cpus)
		highest = MAX(highest, *cpu);
	return highest;
}

uint32_t most_fiber_bytes(const struct data_source *source)
{
	return source->bpf.has_given_size ? source->bpf.most_bytes : USUAL_FIBER_BYTES;
}

uint32_t plan_copy_rings(const source_list *sources, const struct target *target, copy_ring_list *rings)
{
	uint32_t block_count = 0, cpu_count = highest_cpu(&target->cpus.possible) + 1;
	ARRAY_EACH (each, sources) {
		struct data_source *source = *each;
		if (!source->bpf.most_bytes)
			continue;
		for (uint32_t cpu = 0; cpu < cpu_count && !source->shares_rings; cpu++)
			ARRAY_PUSH(rings, { 0 });
		source->bpf.first_ring = (uint32_t)rings->count - cpu_count;
		uint64_t online_bytes = ring_bytes_of(source);
		for (size_t i = 0; i < source->cpus.count && !source->shares_rings; i++) {
			uint64_t size = i < source_online_cpus(source)
						? online_bytes
						: offline_ring_bytes(source, online_bytes);
			rings->items[source->bpf.first_ring + source->cpus.items[i]] = (struct copy_ring){
				.size = size,
				.wake_bytes = size / WAKES_PER_RINGFUL,
				.first_block = block_count,
				.most_stack_bytes = source->bpf.most_bytes,
				.most_fiber_bytes = most_fiber_bytes(source),
				.wants_all_tasks = target->samples_cpus,
			};
			block_count += (uint32_t)(size / COPY_BLOCK_BYTES);
		}
	}
	return block_count;
}

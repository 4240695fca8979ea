// gaps KILOBYTES SECONDS: reads the clock in a loop, below that much of stack frames, and prints how many
// microseconds of each second it did not get to run. That is the median over slices of 50 ms, so a rare
// preemption does not count, while the cost of regular samples does, with their interrupts.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SLICE_NS = 50000000, SLICES_PER_SECOND = 20, LEAST_GAP_NS = 300, MOST_SLICES = 2000 };

static int64_t lost_ns[MOST_SLICES];
static size_t slices;

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void watch_the_clock(void)
{
	for (size_t i = 0; i < slices; i++) {
		for (int64_t last = now(), end = last + SLICE_NS; last < end;) {
			int64_t gap = now() - last;
			lost_ns[i] += gap >= LEAST_GAP_NS ? gap : 0;
			last += gap;
		}
	}
}

__attribute__((noinline)) static void descend(long depth)
{
	volatile char pad[1000];
	pad[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		watch_the_clock();
	pad[sizeof(pad) - 1] = pad[0];
}

static int compare(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;
	return (*a > *b) - (*a < *b);
}

int main(int argc, char **argv)
{
	slices = argc == 3 ? strtoul(argv[2], NULL, 10) * SLICES_PER_SECOND : 0;
	if (!slices || slices > MOST_SLICES)
		return 2;
	descend(strtol(argv[1], NULL, 10));
	qsort(lost_ns, slices, sizeof(*lost_ns), compare);
	int64_t median_ns = lost_ns[slices / 2];
	printf("%.1f\n", (double)median_ns * SLICES_PER_SECOND / 1000);
	return 0;
}

// usage: tree SECONDS
// Takes a new path through 16 functions, 15 calls deep, so often that nearly every sample has a stack of its
// own.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define EACH_STEP(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

static volatile long sink;
static void (*const steps[16])(uint64_t path, int depth);

#define DEFINE(n)                                                                \
	__attribute__((noinline)) static void step_##n(uint64_t path, int depth) \
	{                                                                        \
		if (depth)                                                       \
			steps[path % 16](path / 16, depth - 1);                  \
		for (int i = 0; i < (depth ? 1 : 300); i++)                      \
			sink += n;                                               \
	}
EACH_STEP(DEFINE)

#define LIST(n) step_##n,
static void (*const steps[16])(uint64_t path, int depth) = { EACH_STEP(LIST) };

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 1;
	for (uint64_t path = 1; (double)clock() < seconds * CLOCKS_PER_SEC;) {
		for (int i = 0; i < 1000; i++) {
			path = path * 6364136223846793005 + 1442695040888963407;
			steps[path >> 60](path >> 4, 14);
		}
	}
	return 0;
}

"""gaps.py DEPTH SECONDS: does as gaps.c, below that many Python frames."""
import statistics
import sys
from time import monotonic_ns

SLICE_NS, SLICES_PER_SECOND, LEAST_GAP_NS = 50_000_000, 20, 1000


def watch_the_clock() -> int:
    lost_ns, last = 0, monotonic_ns()
    end = last + SLICE_NS
    while last < end:
        now = monotonic_ns()
        if now - last >= LEAST_GAP_NS:
            lost_ns += now - last
        last = now
    return lost_ns


def descend(depth: int, slices: int) -> float:
    if depth > 1:
        return descend(depth - 1, slices)
    return statistics.median([watch_the_clock() for _ in range(slices)])


print(descend(int(sys.argv[1]), int(sys.argv[2]) * SLICES_PER_SECOND) * SLICES_PER_SECOND / 1000)

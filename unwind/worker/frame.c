#include "unwind/worker/frame.h"

#define LARGEST_FRAME_BYTES (UINT64_C(1) << 30)

// The last of the other ranges that starts at or below the address, unless the first range holds it.
static struct stack_range range_near(const struct dump *dump, uint64_t address)
{
	size_t low = 0, high = address - dump->start < dump->size ? 0 : dump->other_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (dump->others[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? dump->others[low - 1] : (struct stack_range){ dump->start, dump->bytes, dump->size };
}

enum step_result dump_read_elsewhere(const struct dump *dump, uint64_t address, size_t size, uint64_t *out)
{
	uint64_t value = 0;
	for (size_t done = 0, part; done < size; done += part) { // A word may straddle two ranges.
		const struct stack_range range = range_near(dump, address + done);
		uint64_t offset = address + done - range.address;
		if (offset >= range.size)
			return offset < LARGEST_FRAME_BYTES ? STEP_PAST_DUMP : STEP_FAILED;
		part = MIN(size - done, range.size - offset);
		memcpy((uint8_t *)&value + done, range.bytes + offset, part);
	}
	*out = value;
	return STEP_OK;
}

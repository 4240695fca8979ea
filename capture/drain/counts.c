#include "capture/drain/counts.h"

void counts_deinit(struct counts *counts)
{
	TABLE_EACH (entry, &counts->by_event_and_cpu)
		free(entry->pointer);
	table_deinit(&counts->by_event_and_cpu);
}

Unspool__Counts *counts_at(struct counts *counts, uint32_t event, uint32_t cpu)
{
	struct table_entry *entry = table_put(&counts->by_event_and_cpu, key_pair(event, cpu));
	if (!entry->pointer)
		entry->pointer = NEW_MESSAGE(unspool__counts, WITH(event, event), WITH(cpu, cpu));
	return entry->pointer;
}

void counts_write(struct counts *counts, struct nonblocking_writer *writer, uint64_t time)
{
	TABLE_EACH (entry, &counts->by_event_and_cpu) {
		Unspool__Counts *figures = entry->pointer;
		figures->has_lost_ring = figures->lost_ring != 0;
		figures->has_lost_kernel = figures->lost_kernel != 0;
		figures->has_lost_queue = figures->lost_queue != 0;
		figures->has_lost_sideband = figures->lost_sideband != 0;
		figures->has_filtered = figures->filtered != 0;
		writer_put_note(writer, &NOTE_OF(COUNTS, .counts = figures), time);
	}
	counts_deinit(counts);
}

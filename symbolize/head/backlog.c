#include "symbolize/head/backlog.h"

#include "common/base/memory.h"

void backlog_push(struct backlog *backlog, const struct record *record, uint32_t module)
{
	struct held_record *held = xcalloc(1, sizeof(*held) + record->size);
	*held = (struct held_record){ .module = module, .record = *record };
	held->record.bytes = memcpy(held + 1, record->bytes, record->size);
	*(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = held;
	backlog->newest = held;
	backlog->bytes += sizeof(*held) + record->size;
}

void backlog_drop_oldest(struct backlog *backlog)
{
	struct held_record *held = backlog->oldest;
	backlog->oldest = held->next;
	backlog->bytes -= sizeof(*held) + held->record.size;
	free(held);
}

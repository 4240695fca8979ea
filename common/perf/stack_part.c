#include "common/perf/stack_part.h"

#define STACK_PART_KIND UINT64_C(0x536c6f6f70736e75) // "unspoolS"

struct stack_part_header {
	struct perf_event_header header;
	uint64_t update_kind, event_id;
	uint64_t time;
	uint32_t tid, kind;
	uint64_t address, size;
};

_Static_assert(sizeof(struct stack_part_header) == STACK_PART_HEADER_BYTES, "the header has no padding");

bool record_is_stack_part(const struct record *record)
{
	struct cursor in = record_fields(record);
	return record->type == RECORD_EVENT_UPDATE && cursor_u64(&in) == STACK_PART_KIND;
}

bool stack_part_parse(const struct record *record, struct stack_part *out)
{
	struct stack_part_header header;
	if (record->size < sizeof(header))
		return false;
	memcpy(&header, record->bytes, sizeof(header));
	*out = (struct stack_part){ header.time,
				    header.tid,
				    header.kind,
				    header.address,
				    { record->bytes + sizeof(header), header.size } };
	return header.size <= record->size - sizeof(header);
}

size_t stack_part_record_size(size_t byte_count)
{
	return STACK_PART_HEADER_BYTES + ALIGN_UP(byte_count, sizeof(uint64_t));
}

uint8_t *stack_part_begin(const struct stack_part *part, uint64_t event_id, uint8_t *record)
{
	size_t size = stack_part_record_size(part->bytes.size);
	const struct stack_part_header header = { { RECORD_EVENT_UPDATE, 0, (uint16_t)size },
						  STACK_PART_KIND,
						  event_id,
						  part->time,
						  part->tid,
						  part->kind,
						  part->address,
						  part->bytes.size };
	memset(record + size - sizeof(uint64_t), 0, sizeof(uint64_t));
	return mempcpy(record, &header, sizeof(header));
}

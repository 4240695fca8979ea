#include "capture/bpf/put_copy.h"

#include "common/model/interpreted.h"
#include "common/perf/stack_part.h"

enum { WORD = sizeof(uint64_t) };

_Static_assert((2 * MOST_INTERPRETED_FRAMES + 2) * WORD <= STACK_PART_MAX_BYTES, "all frames fit one part");

bool put_code_names(struct nonblocking_writer *writer, const struct stack_copy *copy)
{
	bool has_written = false;
	ARRAY_EACH (frame, &copy->frames) {
		struct code_name *name = frame->code;
		if (!name || name->is_in_stream)
			continue;
		has_written = name->is_in_stream = true;
		Unspool__InterpretedCode code = UNSPOOL__INTERPRETED_CODE__INIT;
		code.has_number = true;
		code.number = name->number;
		code.module = (char *)name->module;
		code.name = (char *)name->name;
		code.file = (char *)name->file;
		code.problem = (char *)name->problem;
		writer_put_note(writer, &NOTE_OF(INTERPRETED_CODE, .interpreted_code = &code), 0);
	}
	return has_written;
}

// Pages that follow each other in memory.
struct page_run {
	const struct stack_range *first, *end;
	size_t size;
};

static struct page_run run_at(const struct stack_copy *copy, const struct stack_range *first,
			      uint64_t address, size_t most_bytes)
{
	struct page_run run = { first, first };
	while (run.end != copy->pages.items + copy->pages.count && run.end->address == address + run.size &&
	       run.size + run.end->size <= most_bytes)
		run.size += run.end++->size;
	return run;
}

static uint8_t *put_run(uint8_t *out, struct page_run run)
{
	for (const struct stack_range *page = run.first; page != run.end; page++)
		out = mempcpy(out, page->bytes, page->size);
	return out;
}

static uint8_t *begin_part(struct nonblocking_writer *writer, const struct sample_layout *layout,
			   const struct stack_part *part)
{
	return stack_part_begin(part, event_first_id(layout->event),
				writer_extend(writer, stack_part_record_size(part->bytes.size)));
}

static void put_frames(struct nonblocking_writer *writer, const struct sample_layout *layout, uint32_t tid,
		       const struct stack_copy *copy)
{
	uint8_t *out = begin_part(writer, layout,
				  &(struct stack_part){ layout->time, tid, PART_INTERPRETED,
							.bytes.size = copy->frames.count * WORD });
	ARRAY_EACH (frame, &copy->frames) {
		uint64_t entry =
			frame->code ? interpreted_frame(frame->code->number, (uint32_t)frame->line_or_address)
				    : frame->line_or_address;
		out = mempcpy(out, &entry, WORD);
	}
}

// A part can be as small as a page, so each page is charged a part's header.
static void shed_outer_pages(struct stack_copy *copy, size_t room)
{
	size_t kept = 0;
	for (size_t used = 0; kept < copy->pages.count; kept++)
		if ((used += stack_part_record_size(copy->pages.items[kept].size)) > room)
			break;
	copy->header.is_shed |= kept < copy->pages.count;
	copy->pages.count = kept;
}

// As in perf's records, a stack that could not be read is an empty dump, and a task without one has no dump.
static uint8_t *put_record(struct nonblocking_writer *writer, const struct sample_layout *layout,
			   const struct stack_copy *copy, struct page_run dump)
{
	const struct sample_tail shed = { .end = END_SHED };
	bool has_dump = dump.size || !(copy->header.has_no_memory || copy->header.is_shed);
	uint64_t size = dump.size, room = has_dump ? MAX(ALIGN_UP(size, WORD), WORD) : 0;
	size_t late_bytes = layout->spare - layout->late_fields;
	const struct perf_event_header header = { PERF_RECORD_SAMPLE, layout->record.misc,
						  layout->spare + (has_dump ? room + WORD : 0) +
							  (copy->header.is_shed ? sizeof(shed) : 0) };
	uint8_t *record = writer_extend(writer, header.size);
	memcpy(record, layout->record.bytes, layout->dump);
	memcpy(record, &header, sizeof(header));
	uint8_t *out = mempcpy(record + layout->dump, &room, WORD);
	if (has_dump) {
		memset(put_run(out, dump), 0, room - size);
		out = mempcpy(out + room, &size, WORD);
	}
	out = mempcpy(out, layout->record.bytes + layout->late_fields, late_bytes);
	if (copy->header.is_shed)
		memcpy(out, &shed, sizeof(shed));
	return record;
}

uint8_t *put_with_copy(struct nonblocking_writer *writer, const struct sample_layout *layout, uint32_t tid,
		       struct stack_copy *copy)
{
	shed_outer_pages(copy, writer_room_for_stack(writer));
	if (copy->frames.count)
		put_frames(writer, layout, tid, copy);
	size_t dump_room = RECORD_MAX_BYTES - WORD - sizeof(struct sample_tail) - layout->spare;
	const struct page_run dump = run_at(copy, copy->pages.items, copy->header.sp, dump_room);
	for (struct page_run run = dump; run.end != copy->pages.items + copy->pages.count;) {
		uint64_t address = run.end->address;
		run = run_at(copy, run.end, address, STACK_PART_MAX_BYTES);
		const struct stack_part part = { layout->time, tid, PART_STACK, address,
						 .bytes.size = run.size };
		put_run(begin_part(writer, layout, &part), run);
	}
	return put_record(writer, layout, copy, dump);
}

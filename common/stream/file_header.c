#include "common/stream/file_header.h"

#include <inttypes.h>

#include "common/base/error.h"
#include "common/perf/limits.h"
#include "common/stream/source.h"

enum { FEATURE_BITS = 256 };

// The oldest files have no features.
#define SHORT_HEADER_BYTES offsetof(struct file_header, feature_bits)

static struct file_section take_section(struct cursor *in)
{
	uint64_t offset = cursor_u64(in);
	return (struct file_section){ offset, cursor_u64(in) };
}

// The result is overrun, and holds what there is, if the section reaches beyond the file.
static struct cursor section_cursor(struct cursor file, struct file_section section)
{
	cursor_take(&file, section.offset, 1);
	file.overrun |= section.size > file.left;
	file.left = MIN(file.left, section.size);
	return file;
}

static bool fail_cut_short(struct cursor file, struct error *err)
{
	return fail_damaged(err, "it is cut short at byte %zu, before its events are described", file.left);
}

static bool parse_header(struct cursor file, struct file_header *header, struct error *err)
{
	*header = (struct file_header){ 0 };
	memcpy(header, file.next, MIN(file.left, sizeof(*header)));
	if (header->size < SHORT_HEADER_BYTES || header->size > MAX_ATTR_BYTES)
		return fail_damaged(err, "its header claims a size of %" PRIu64 " bytes", header->size);
	if (header->size < sizeof(*header))
		memset(header->feature_bits, 0, sizeof(header->feature_bits));
	return file.left >= header->size || fail_cut_short(file, err);
}

static bool parse_attrs(struct cursor file, const struct file_header *header, struct preamble *preamble,
			struct error *err)
{
	if (header->attr_entry_size <= sizeof(struct file_section))
		return fail_damaged(err, "its attrs claim a size of %" PRIu64 " bytes",
				    header->attr_entry_size);
	if (header->attrs.size / header->attr_entry_size > MAX_EVENTS)
		return fail_damaged(err, "it has more events than the limit of %d", MAX_EVENTS);
	struct cursor in = section_cursor(file, header->attrs);
	if (in.overrun)
		return fail_cut_short(file, err);
	while (in.left >= header->attr_entry_size) {
		size_t attr_size = header->attr_entry_size - sizeof(struct file_section);
		const uint8_t *attr = cursor_take(&in, attr_size, 1);
		struct cursor ids = section_cursor(file, take_section(&in));
		if (ids.overrun)
			return fail_cut_short(file, err);
		if (!preamble_add_event(preamble, attr, attr_size, ids.next, ids.left / sizeof(uint64_t),
					err))
			return false;
	}
	return true;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
	return header->feature_bits[feature / 64] >> feature % 64 & 1;
}

static bool parse_features(struct cursor file, const struct file_header *header, struct preamble *preamble,
			   struct file_layout *layout, struct error *err)
{
	struct cursor table = file;
	cursor_take(&table, header->data.offset + header->data.size, 1);
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!has_feature(header, feature))
			continue;
		struct cursor payload = section_cursor(file, take_section(&table));
		if (table.overrun || payload.overrun)
			layout->damage = DAMAGE_CUT_SHORT;
		else if (!preamble_add_feature(preamble, feature, payload.next, payload.left, err))
			return false;
	}
	return true;
}

bool file_header_parse(const uint8_t *bytes, size_t size, struct preamble *preamble, struct file_layout *out,
		       struct error *err)
{
	const struct cursor file = cursor_over(bytes, size);
	struct file_header header;
	if (!parse_header(file, &header, err) || !parse_attrs(file, &header, preamble, err))
		return false;
	struct cursor data = section_cursor(
		file, (struct file_section){ header.data.offset,
					     header.data.size ? header.data.size : UINT64_MAX });
	*out = (struct file_layout){ .data = { MIN(header.data.offset, size), data.left },
				     .heads_directory = has_feature(&header, FEATURE_DIRECTORY) };
	if (!data.overrun)
		return parse_features(file, &header, preamble, out, err);
	out->damage = header.data.size ? DAMAGE_CUT_SHORT : "was never finished and ends";
	return true;
}

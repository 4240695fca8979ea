// The same bytes as a jitdump and as a perf map, each read in two parts as one that is still growing would
// be.
#include "common/jit/jitdump.h"
#include "symbolize/worker/perf_map.h"
#include "tests/fuzz/fuzz.h"

static void read_to_end(int fd, log_entry_reader *read_entry, struct log_position *position, code_list *out)
{
	while (log_file_step(fd, read_entry, position, out) == LOG_FILE_HAS_MORE)
		continue;
}

static void describe(struct log_file *file, log_entry_reader *read_entry, const struct code_entry *entry,
		     uint64_t address)
{
	SCOPED_BUFFER struct buffer name = { 0 };
	struct jitdump_load load;
	const char *path;
	uint32_t line;
	if (read_entry == perf_map_read_entry) {
		perf_map_name_at(file, entry->record, entry->start, &name);
		return;
	}
	if (jitdump_load_at(file, entry->record, &load))
		buffer_append_text(&name, load.name);
	if (entry->lines && jitdump_line_at(file, entry->lines, address, &path, &line))
		buffer_append_text(&name, path);
	if (entry->unwinding) {
		const struct cursor table = jitdump_eh_frame_at(file, entry->unwinding);
		buffer_append(&name, table.next, table.left);
	}
}

static void read_as(log_entry_reader *read_entry, const uint8_t *data, size_t size)
{
	SCOPED_FD int fd = memfd_create("fuzz", MFD_CLOEXEC);
	struct log_position position = { 0 };
	SCOPED_ARRAY code_list entries = { 0 };
	REQUIRE(write_all(fd, data, size / 2));
	read_to_end(fd, read_entry, &position, &entries);
	REQUIRE(write_all(fd, data + size / 2, size - size / 2));
	read_to_end(fd, read_entry, &position, &entries);

	SCOPED(code_index_deinit) struct code_index index = { 0 };
	SCOPED(log_file_deinit) struct log_file file = { fd };
	ARRAY_EACH (entry, &entries)
		code_index_add(&index, *entry);
	ARRAY_EACH (entry, &entries) {
		uint64_t address = entry->start + entry->size / 2;
		const struct code_entry *found =
			code_index_find(&index, address, entry->writer, UINT64_MAX).entry;
		REQUIRE(!found || address - found->start < found->size);
		if (found)
			describe(&file, read_entry, found, address);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as(jitdump_read_entry, data, size);
	read_as(perf_map_read_entry, data, size);
	return 0;
}

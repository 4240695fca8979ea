#include "common/stream/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/queue.h"
#include "common/ipc/run_stats.h"
#include "common/perf/limits.h"
#include "common/stream/decompress.h"
#include "common/stream/file_header.h"
#include "common/stream/interrupt.h"

enum { MAX_COMPRESSION_LAYERS = 2, INTERRUPT_CHECK_MS = 200 };

static const struct input *mapped_input;

// Records that were checked have gone from under us, so there is no going on.
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	for (size_t i = 0; mapped_input && i < mapped_input->regions.count; i++) {
		const struct region *region = &mapped_input->regions.items[i];
		if ((uintptr_t)info->si_addr - (uintptr_t)region->base < region->size) {
			log_error("%s shrank or became unreadable while it was being read",
				  mapped_input->name);
			_exit(EXIT_FAILED);
		}
	}
	raise(number);
}

void input_close(struct input *input)
{
	if (mapped_input == input)
		mapped_input = NULL;
	ARRAY_EACH (entry, &input->parts) {
		record_reader_deinit(&entry->records);
		free(entry->name);
	}
	if (input->queue)
		queue_reader_close(input->queue);
	else
		ARRAY_EACH (region, &input->regions)
			munmap((void *)region->base, region->size);
	ARRAY_EACH (fd, &input->descriptors)
		close(*fd);
	ARRAY_DEINIT(&input->parts);
	ARRAY_DEINIT(&input->regions);
	ARRAY_DEINIT(&input->descriptors);
	free(input->name);
	*input = (struct input){ 0 };
}

static struct window *first_window(const struct input *input)
{
	return &input->parts.items[0].records.window;
}

// The timeout covers a signal that comes between the check and the call.
bool input_wait(const struct input *input, struct error *err)
{
	if (stage_interrupted)
		return fail(err, "interrupted while waiting for %s", input->name);
	poll(&(struct pollfd){ .fd = first_window(input)->source->fd, .events = POLLIN }, 1,
	     INTERRUPT_CHECK_MS);
	return true;
}

// Waits until the first part shows `size` bytes or all that it has.
static bool await_bytes(const struct input *input, size_t size, struct error *err)
{
	while (window_need(first_window(input), size) == SOURCE_WAIT)
		if (!input_wait(input, err))
			return false;
	return true;
}

static void add_part(struct input *input, struct byte_source *source, const char *name)
{
	ARRAY_PUSH(
		&input->parts,
		(struct input_part){ .records.window.source = source, .name = xstrdup(name), .raw = source });
}

// Returns NULL unless it is a regular file that is not empty and can be mapped.
static const struct region *add_region(struct input *input, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	void *base = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return NULL;
	mapped_input = input;
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESETHAND },
		  NULL);
	ARRAY_PUSH(&input->regions, (struct region){ fd, base, (size_t)status.st_size });
	return &input->regions.items[input->regions.count - 1];
}

// Takes over the descriptor, and reads on from its position.
static void add_descriptor(struct input *input, int fd, const char *name)
{
	ARRAY_PUSH(&input->descriptors, fd);
	const struct region *region = add_region(input, fd);
	if (!region) {
		add_part(input, source_of_descriptor(fd), name);
		return;
	}
	size_t start = MIN((size_t)lseek(fd, 0, SEEK_CUR), region->size);
	input->total_bytes += region->size - start;
	add_part(input, source_of_region(region, start, region->size - start), name);
}

static bool open_queue(struct input *input, int socket, struct error *err)
{
	input->name = xstrdup("the stream from the previous stage");
	if (!(input->queue = queue_reader_open(socket, err)))
		return false;
	struct region region;
	region.fd = queue_reader_memory(input->queue, &region.base, &region.size);
	ARRAY_PUSH(&input->regions, region);
	add_part(input, source_of_queue(input->queue), input->name);
	return true;
}

static bool is_directory(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool open_path(struct input *input, const char *path, struct error *err)
{
	bool is_standard = !strcmp(path, "-");
	input->name = xstrdup(is_standard ? "standard input" : path);
	bool is_in_directory = !is_standard && is_directory(path);
	SCOPED_FREE char *file = is_in_directory ? xasprintf("%s/data", path) : xstrdup(input->name);
	SCOPED_FD int fd = -1;
	do // Opening a FIFO waits for its writer.
		fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
				 : open(file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	while (fd < 0 && errno == EINTR && !stage_interrupted);
	if (fd < 0 && is_in_directory && errno == ENOENT)
		return fail(err, "%s is a directory, but not one that perf record --threads made", path);
	if (fd < 0)
		return fail(err, "cannot read %s: %s", file, strerror(errno));
	if (isatty(fd))
		return fail_misuse(err, "%s is a terminal: use -i FILE, or pipe a recording in", file);
	add_descriptor(input, fd_take(&fd), file);
	return true;
}

// Whether the bytes are this magic, or as much of it as there is.
static bool begins_like(const struct window *window, const char *magic)
{
	return window->left && !memcmp(window->next, magic, MIN(window->left, strlen(magic)));
}

static bool unwrap_compression(struct input *input, struct error *err)
{
	struct window *window = first_window(input);
	for (int layers = 0; await_bytes(input, PIPE_HEADER_BYTES, err); layers++) {
		bool is_skippable_frame = window->left >= 4 && (load_u32(window->next) & ~0xfU) == 0x184d2a50;
		bool is_zstd = begins_like(window, "\x28\xb5\x2f\xfd") || is_skippable_frame;
		if (layers == MAX_COMPRESSION_LAYERS || !(is_zstd || begins_like(window, "\x1f\x8b")))
			return true;
		struct byte_source *source =
			source_of_compressed(window, is_zstd ? COMPRESSION_ZSTD : COMPRESSION_GZIP);
		window->source = source;
		input->is_compressed = true;
	}
	return false;
}

// Its first line has a semicolon, or ends in a space and a count.
static bool looks_like_folded_stacks(const struct window *window)
{
	SCOPED_FREE char *line = xstrndup((const char *)window->next, MIN(window->left, 4096));
	char *end = strchrnul(line, '\n');
	bool is_whole = *end;
	*end = '\0';
	uint64_t count;
	const char *space = strrchr(line, ' ');
	return is_whole ? space && parse_count(space + 1, &count)
			: strlen(line) == MIN(window->left, 4096) && strchr(line, ';');
}

static bool refuse_by_name(const struct input *input, struct error *err)
{
	static const struct {
		const char *magic, *description;
	} kinds[] = {
		{ "2ELIFREP", "is a big-endian perf.data file, which unspool cannot read" },
		{ "ELIFFREP", "is a big-endian, version 1 perf.data file, which unspool cannot read" },
		{ "PERFFILE", "is a version 1 perf.data file, which unspool cannot read" },
		{ "\177ELF", "is an ELF file, not a recording" },
		{ "\3757zXZ", "is compressed with xz: pipe it through xz -dc" },
	};
	const struct window *window = first_window(input);
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (window->left >= strlen(kinds[i].magic) && begins_like(window, kinds[i].magic))
			return fail(err, "%s %s", input->name, kinds[i].description);
	if (looks_like_folded_stacks(window))
		return fail(
			err,
			"%s is text, perhaps folded stacks, and not a recording; to pipe from unspool record -o -, add -f perf",
			input->name);
	return fail(err, "%s is not a perf.data or .unspool recording", input->name);
}

static bool check_magic(const struct input *input, struct error *err)
{
	const struct window *window = first_window(input);
	const char *failure = window->source->failure;
	if (window->left && !begins_like(window, STREAM_MAGIC))
		return refuse_by_name(input, err);
	if (window->left >= PIPE_HEADER_BYTES)
		return true;
	if (input->queue)
		return fail_silently(err);
	if (!window->left && !*failure)
		return fail(err, "%s is empty", input->name);
	return fail_damaged(err, "%s %s at byte %zu%s, within its header", input->name,
			    *failure ? failure : DAMAGE_CUT_SHORT, window->left,
			    input->is_compressed ? " of the decompressed data" : "");
}

static bool fail_too_large_to_spool(const struct input *input, uint64_t limit, struct error *err)
{
	return fail(
		err,
		"%s is in perf's file format, which must be held in memory unless it is a plain file, and is larger than the limit of %s: save it uncompressed first",
		input->name, format_size(limit).text);
}

static bool fail_to_hold(const struct input *input, struct error *err)
{
	return fail(err, "cannot hold %s in memory: %s", input->name, strerror(errno));
}

// A file that is compressed whole can be read twice: first for its features, then for its records.
static bool can_read_twice(const struct input *input)
{
	return input->total_bytes != 0;
}

// Copies all but the section `hole` to the descriptor. Fails beyond `limit` bytes.
static bool copy_around(struct input *input, struct file_section hole, int fd, uint64_t limit,
			struct error *err)
{
	for (struct window *window = first_window(input); window->left;) {
		uint64_t at = window->offset;
		bool is_before = at < hole.offset, is_in_hole = !is_before && at - hole.offset < hole.size;
		size_t size = MIN(window->left, is_before    ? hole.offset - at
						: is_in_hole ? hole.size - (at - hole.offset)
							     : UINT64_MAX);
		if (!is_in_hole && (input->held_bytes += size) > limit)
			return fail_too_large_to_spool(input, limit, err);
		if (is_in_hole ? lseek(fd, (off_t)size, SEEK_CUR) < 0 : !write_all(fd, window->next, size))
			return fail_to_hold(input, err);
		window_skip(window, size);
		if (!await_bytes(input, 1, err))
			return false;
	}
	return ftruncate(fd, (off_t)first_window(input)->offset) == 0 || fail_to_hold(input, err);
}

// The features of a file come after its records, so one that cannot be mapped is first copied into memory:
// without the records, if they can be read again.
static const struct region *spool(struct input *input, uint64_t memory_cap, struct error *err)
{
	struct window *window = first_window(input);
	struct file_header header = { 0 };
	if (!await_bytes(input, sizeof(header), err))
		return NULL;
	memcpy(&header, window->next, MIN(window->left, sizeof(header)));
	const struct file_section records = { header.data.offset, header.data.size ?: UINT64_MAX };
	const struct file_section hole = can_read_twice(input) ? records : (struct file_section){ 0 };
	uint64_t limit = memory_cap ? MIN(memory_cap / 2, MAX_SPOOL_BYTES) : MAX_SPOOL_BYTES;
	if (!hole.size && header.data.size >= limit) {
		fail_too_large_to_spool(input, limit, err);
		return NULL;
	}
	// Features that are dropped unread do not count against MAX_FEATURE_BYTES, hence the margin.
	limit = MIN(limit, MIN(limit, records.size - hole.size) + 4 * MAX_FEATURE_BYTES);

	int fd = shared_memory_create("unspool-input", 0, err);
	if (fd < 0)
		return NULL;
	ARRAY_PUSH(&input->descriptors, fd);
	if (!copy_around(input, hole, fd, limit, err))
		return NULL;
	if (memory_cap)
		run_stats_add_shared_bytes((int64_t)input->held_bytes);
	snprintf(input->damage, sizeof(input->damage), "%s", window->source->failure);
	const struct region *region = add_region(input, fd);
	if (!region)
		fail_to_hold(input, err);
	return region;
}

// Starts the first part again, on `size` bytes of the region.
static struct window *restart_part(struct input *input, const struct region *region, size_t offset,
				   size_t size)
{
	struct window *window = first_window(input);
	window_deinit(window);
	input->parts.items[0].raw = window->source = source_of_region(region, offset, size);
	return window;
}

static bool decompress_again(struct input *input, struct file_section records, struct error *err)
{
	const struct region *packed = input->regions.items;
	struct window *window =
		restart_part(input, packed, packed->size - input->total_bytes, input->total_bytes);
	if (!unwrap_compression(input, err))
		return false;
	struct byte_source *slice = source_of_slice(window, records.offset, records.size);
	window->source = slice;
	return true;
}

static int is_data_file(const struct dirent *entry)
{
	uint64_t number;
	return starts_with(entry->d_name, "data.") && parse_count(entry->d_name + strlen("data."), &number);
}

static bool add_data_file(struct input *input, const char *directory, const char *name, struct error *err)
{
	SCOPED_FREE char *path = xasprintf("%s/%s", directory, name);
	int fd = open_regular(path);
	if (fd < 0)
		return fail(err, "cannot read %s: %s", path, open_regular_cause(errno));
	add_descriptor(input, fd, path);
	return true;
}

static bool add_data_files(struct input *input, struct error *err)
{
	SCOPED_FREE char *head = xstrdup(input->parts.items[0].name);
	const char *directory = dirname(head);
	SCOPED_FREE struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_data_file, versionsort);
	bool is_ok = count >= 0 || fail(err, "cannot read %s: %s", directory, strerror(errno));
	if (count > MAX_DIRECTORY_FILES)
		is_ok = fail_damaged(err, "%s has more files than the limit of %d", directory,
				     MAX_DIRECTORY_FILES);
	raise_descriptor_limit();
	for (int i = 0; i < count; i++) {
		is_ok = is_ok && add_data_file(input, directory, entries[i]->d_name, err);
		free(entries[i]);
	}
	return is_ok;
}

static bool open_file_format(struct input *input, const struct endpoint *endpoint, struct preamble *preamble,
			     struct error *err)
{
	struct window *window = first_window(input);
	bool is_in_place = window->source->is_contiguous;
	const struct region *region =
		is_in_place ? input->regions.items : spool(input, endpoint->max_memory_bytes, err);
	if (!region)
		return false;
	size_t start = is_in_place ? (size_t)(window->next - region->base) : 0;
	struct file_layout layout;
	if (!file_header_parse(region->base + start, region->size - start, preamble, &layout, err))
		return error_prefix(err, "cannot read %s", input->name);
	if (is_in_place || !can_read_twice(input))
		restart_part(input, region, start + layout.data.offset, layout.data.size);
	else if (!decompress_again(input, layout.data, err))
		return false;
	window->offset = layout.data.offset;
	input->has_file_header = true;
	input->damage_offset = region->size - start;
	if (layout.damage && !input->damage[0])
		snprintf(input->damage, sizeof(input->damage), "%s", layout.damage);
	if (!layout.heads_directory)
		return true;
	if (!strcmp(endpoint->path, "-"))
		return fail(err, "%s is only one file of a perf record --threads directory: use -i DIRECTORY",
			    input->name);
	return add_data_files(input, err);
}

bool input_open(struct input *input, const struct endpoint *endpoint, struct preamble *preamble,
		struct error *err)
{
	bool is_open = endpoint->queue_socket >= 0 ? open_queue(input, endpoint->queue_socket, err)
						   : open_path(input, endpoint->path, err);
	if (!is_open || !unwrap_compression(input, err) || !check_magic(input, err))
		return false;
	struct window *window = first_window(input);
	if (load_u64(window->next + STREAM_MAGIC_BYTES) == PIPE_HEADER_BYTES) {
		window_skip(window, PIPE_HEADER_BYTES);
		return true;
	}
	if (input->queue)
		return fail(err, "%s is not in pipe format", input->name);
	return open_file_format(input, endpoint, preamble, err);
}

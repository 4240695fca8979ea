#include "common/process/module_table.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/base/intern.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/features.h"
#include "common/process/archive.h"
#include "common/process/cache_folder.h"
#include "common/process/debug_search.h"
#include "common/process/finder.h"
#include "common/process/spaces.h"
#include "common/process/vdso.h"

#define DELETED_SUFFIX " (deleted)"

enum { MAX_OPEN_FILES = 256 }; // And a quarter of the descriptors that the process may have.

struct module_entry {
	struct module module;
	struct wanted_file wanted;
	int fd;
	uint64_t last_use;
	struct timespec modified; // When the file was first opened.
	bool is_overwritten;
	struct archive archive;
	struct table members; // The entries of the ELF files inside this one, by their starts.
};

// With the path behind it, this tells files apart.
struct identity {
	uint64_t device, inode, inode_generation;
	struct build_id build_id;
	uint8_t is_32_bit_vdso;
	uint8_t padding[2];
};

struct module_table {
	const struct recording *recording;
	const struct search_paths *search;
	bool is_live, is_this_kernel;
	ARRAY(struct module_entry *) entries;
	struct intern identities;
	ARRAY(uint32_t) module_by_identity;
	ARRAY(struct module_entry *) open_files; // Those that may be closed: not the vDSO.
	uint64_t uses;
	struct table first_listed;    // By a build id of the recording's list, the first entry that took it.
	struct buffer vdso_images[2]; // By is_32_bit.
	struct file_hint hint;        // For the next MMAP.
	uint64_t realtime_offset;     // Added to a record's time; 0 if unknown.
	struct buffer key;
};

static struct module_entry *add_entry(struct module_table *table, const struct wanted_file *wanted,
				      enum module_kind kind)
{
	struct module_entry *entry = NEW(struct module_entry, .wanted = *wanted, .fd = -1);
	entry->module = (struct module){ .number = (uint32_t)table->entries.count,
					 .kind = kind,
					 .build_id = wanted->build_id,
					 .path = xstrdup(wanted->path) };
	entry->wanted.path = entry->module.path;
	ARRAY_PUSH(&table->entries, entry);
	return entry;
}

struct module_table *module_table_create(const struct recording *recording, const struct search_paths *search,
					 bool is_live)
{
	struct module_table *table = NEW(struct module_table, recording, search, is_live);
	table->is_this_kernel = recording_is_from_this_kernel(recording);
	const struct clock_data clocks = feature_clock_data(recording);
	table->realtime_offset = clocks.realtime - clocks.time;
	add_entry(table, &(struct wanted_file){ .path = "[unknown]" }, MODULE_UNKNOWN);
	return table;
}

void module_table_destroy(struct module_table *table)
{
	if (!table)
		return;
	ARRAY_EACH (entry, &table->entries) {
		fd_release(&(*entry)->fd);
		archive_deinit(&(*entry)->archive);
		table_deinit(&(*entry)->members);
		free((*entry)->module.path);
		free(*entry);
	}
	ARRAY_DEINIT(&table->entries);
	intern_deinit(&table->identities);
	table_deinit(&table->first_listed);
	ARRAY_DEINIT(&table->module_by_identity);
	ARRAY_DEINIT(&table->open_files);
	buffer_deinit(&table->vdso_images[0]);
	buffer_deinit(&table->vdso_images[1]);
	buffer_deinit(&table->key);
	free(table);
}

void module_table_apply_note(struct module_table *table, const Note *note)
{
	if (note->body_case == UNSPOOL__NOTE__BODY_MODULE_HINT) {
		table->hint = (struct file_hint){ note->module_hint->pid, note->module_hint->fd };
	} else if (note->body_case == UNSPOOL__NOTE__BODY_CLOCKS && note->has_time &&
		   note->clocks->has_realtime) {
		table->realtime_offset = note->clocks->realtime - note->time;
	} else if (note->body_case == UNSPOOL__NOTE__BODY_MODULE_IMAGE) {
		struct buffer *image = &table->vdso_images[note->module_image->is_32_bit != 0];
		image->size = 0;
		buffer_append(image, note->module_image->image.data, note->module_image->image.len);
	}
}

static void close_file(struct module_table *table, const struct module_entry *closing)
{
	ARRAY_EACH (entry, &table->open_files) {
		if (*entry == closing) {
			close(fd_take(&(*entry)->fd));
			*entry = table->open_files.items[--table->open_files.count];
			return;
		}
	}
}

static void keep_open(struct module_table *table, struct module_entry *entry, int fd)
{
	if (table->open_files.count >= MIN(MAX_OPEN_FILES, (size_t)getdtablesize() / 4)) {
		const struct module_entry *oldest = table->open_files.items[0];
		ARRAY_EACH (other, &table->open_files)
			if ((*other)->last_use < oldest->last_use)
				oldest = *other;
		close_file(table, oldest);
	}
	entry->fd = fd;
	ARRAY_PUSH(&table->open_files, entry);
}

static struct timespec modification_time(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 ? status.st_mtim : (struct timespec){ 0 };
}

static bool is_elf(int fd)
{
	char magic[SELFMAG];
	return pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

// For a file that we cannot look into. Runtimes that map their code twice name their memfds like this.
static bool is_named_like_jit(const char *path)
{
	return module_path_is_jitdump(path) ||
	       (starts_with(path, "/memfd:") && (strcasestr(path, "jit") || strstr(path, "doublemapper")));
}

static struct module_entry *add_file(struct module_table *table, const struct wanted_file *wanted,
				     struct found_file found)
{
	bool is_jit =
		found.fd >= 0 ? !is_elf(found.fd) : !wanted->build_id.size && is_named_like_jit(wanted->path);
	struct module_entry *entry = add_entry(table, wanted, is_jit ? MODULE_JIT : MODULE_FILE);
	entry->module.state = is_jit ? MODULE_VERIFIED : found.state;
	if (found.fd < 0)
		return entry;
	keep_open(table, entry, found.fd);
	struct stat status = { 0 };
	fstat(found.fd, &status);
	entry->modified = status.st_mtim;
	entry->module.owner_uid = status.st_uid;
	entry->module.owner_gid = status.st_gid;
	if (!is_named_like_jit(wanted->path))
		archive_init(&entry->archive, found.fd);
	// A file that is written over keeps its inode.
	if (!is_jit && !wanted->build_id.size && wanted->mapped_realtime &&
	    (uint64_t)entry->modified.tv_sec * NS_PER_SECOND + (uint64_t)entry->modified.tv_nsec >
		    wanted->mapped_realtime)
		entry->module.state = MODULE_UNVERIFIED;
	// From now on a file that is opened again can be checked by its contents.
	if (!wanted->build_id.size && build_id_read(found.fd, &entry->module.build_id))
		entry->wanted.build_id = entry->module.build_id;
	uint32_t viewer = found.viewer ?: find_live_thread(wanted->process.pid, wanted->process.tid);
	if (viewer && thread_has_own_root(viewer))
		entry->module.viewer_pid = viewer;
	return entry;
}

static struct module_entry *add_vdso(struct module_table *table, const struct wanted_file *wanted, int fd)
{
	struct module_entry *entry = add_entry(table, wanted, MODULE_VDSO);
	entry->fd = fd;
	if (fd >= 0)
		build_id_read(fd, &entry->module.build_id);
	else
		entry->module.state = MODULE_MISSING;
	return entry;
}

static bool is_vdso(const char *path)
{
	return starts_with(path, "[vdso");
}

static bool is_32_bit_vdso(const struct wanted_file *wanted)
{
	return is_vdso(wanted->path) && wanted->process.start <= UINT32_MAX;
}

static int open_vdso(const struct module_table *table, const struct wanted_file *wanted)
{
	bool is_32_bit = is_32_bit_vdso(wanted);
	const struct buffer *image = &table->vdso_images[is_32_bit];
	return image->size ? vdso_from_image(image->bytes, image->size)
			   : vdso_find(wanted, is_32_bit, table->is_this_kernel);
}

// The list goes by path, and what it has under a deleted file's plain path is that file's successor.
static const struct build_id *listed_build_id(const struct recording *recording,
					      const struct wanted_file *wanted)
{
	if (is_32_bit_vdso(wanted) && recording_arch(recording) != ARCH_I386)
		return recording_build_id(recording, "[vdso32]");
	SCOPED_FREE char *path = xasprintf("%s%s", wanted->path, wanted->is_deleted ? DELETED_SUFFIX : "");
	return recording_build_id(recording, path);
}

// perf knows no generation for what was mapped before it started.
static bool has_replaced(const struct wanted_file *later, const struct wanted_file *earlier)
{
	bool has_generations = later->inode_generation && earlier->inode_generation;
	return later->inode && earlier->inode && later->device == earlier->device &&
	       (later->inode != earlier->inode ||
		(has_generations && later->inode_generation != earlier->inode_generation));
}

static struct module_entry *add_module(struct module_table *table, struct wanted_file *wanted)
{
	if (module_path_is_anonymous(wanted->path))
		return add_entry(table, wanted, MODULE_JIT);
	const struct build_id *listed =
		wanted->build_id.size ? NULL : listed_build_id(table->recording, wanted);
	if (listed)
		wanted->build_id = *listed;
	if (is_vdso(wanted->path))
		return add_vdso(table, wanted, open_vdso(table, wanted));
	struct module_entry *entry =
		add_file(table, wanted, find_file(wanted, table->search, table->is_live));
	if (!listed || entry->module.state != MODULE_VERIFIED)
		return entry;
	// The list has only the last of the files that a path has led to. That there were several shows when
	// the first one's frames have been named already, so all that can be done is to say so.
	struct table_entry *first = table_put(&table->first_listed, (uintptr_t)listed);
	first->pointer = first->pointer ?: entry;
	if (has_replaced(wanted, &((struct module_entry *)first->pointer)->wanted))
		entry->module.state = MODULE_UNVERIFIED;
	return entry;
}

// A file that is written over keeps its inode, and our descriptor then shows the new contents.
static bool was_overwritten(struct module_entry *entry)
{
	struct timespec modified = modification_time(entry->fd);
	if (entry->module.kind != MODULE_FILE ||
	    (modified.tv_sec == entry->modified.tv_sec && modified.tv_nsec == entry->modified.tv_nsec))
		return false;
	struct build_id id;
	return entry->is_overwritten =
		       !build_id_read(entry->fd, &id) || !build_id_equal(&id, &entry->module.build_id);
}

// A file that was out of reach may be within it through a later process or hint. It then becomes a new
// module, since workers already know the old one as missing. So does one whose inode has new contents.
static struct module_entry *revisit(struct module_table *table, struct module_entry *entry,
				    struct wanted_file *again)
{
	if (!again->build_id.size && (entry->is_overwritten || (entry->fd >= 0 && was_overwritten(entry))))
		return add_module(table, again);
	struct wanted_file *wanted = &entry->wanted;
	wanted->is_deleted = again->is_deleted;
	wanted->process = again->process;
	if (again->hint.pid)
		wanted->hint = again->hint;
	if (entry->module.state != MODULE_MISSING && entry->module.state != MODULE_MISMATCHED)
		return entry;
	if (entry->module.kind == MODULE_VDSO) {
		bool has_chance = table->is_live || table->vdso_images[is_32_bit_vdso(wanted)].size;
		int fd = has_chance ? open_vdso(table, wanted) : -1;
		return fd < 0 ? entry : add_vdso(table, wanted, fd);
	}
	int fd = table->is_live || again->hint.pid ? find_file_in_process(wanted) : -1;
	return fd < 0 ? entry : add_file(table, wanted, (struct found_file){ fd, MODULE_VERIFIED });
}

// The path lasts until the next call.
static struct wanted_file wanted_by(struct module_table *table, const struct sideband *mmap)
{
	bool is_deleted = ends_with(mmap->mmap.path, DELETED_SUFFIX);
	table->key.size = 0;
	buffer_extend(&table->key, sizeof(struct identity));
	buffer_append(&table->key, mmap->mmap.path,
		      strlen(mmap->mmap.path) - (is_deleted ? strlen(DELETED_SUFFIX) : 0));
	bool may_be_running = table->is_live || table->is_this_kernel;
	return (struct wanted_file){
		.path = buffer_text(&table->key) + sizeof(struct identity),
		.build_id = mmap->mmap.build_id,
		.device = makedev(mmap->mmap.device_major, mmap->mmap.device_minor),
		.inode = mmap->mmap.inode,
		.inode_generation = mmap->mmap.inode_generation,
		.mapped_realtime =
			table->realtime_offset && mmap->time ? mmap->time + table->realtime_offset : 0,
		.is_deleted = is_deleted,
		.process = { may_be_running ? mmap->pid : 0, mmap->tid, mmap->mmap.start,
			     mmap->mmap.start + mmap->mmap.size },
		.hint = table->hint,
	};
}

// Completes the key that wanted_by began.
static uint32_t identify(struct module_table *table, const struct wanted_file *wanted)
{
	struct identity identity = { .build_id = wanted->build_id, .is_32_bit_vdso = is_32_bit_vdso(wanted) };
	if (!wanted->build_id.size && !module_path_is_anonymous(wanted->path)) {
		identity.device = wanted->device;
		identity.inode = wanted->inode;
		identity.inode_generation = wanted->inode_generation;
	}
	memcpy(table->key.bytes, &identity, sizeof(identity));
	return intern_bytes(&table->identities, table->key.bytes, table->key.size);
}

// Returns the entry of the ELF file that holds an offset, if that lies inside the entry's file, else the
// entry.
static struct module_entry *member_at(struct module_table *table, struct module_entry *outer, uint64_t offset)
{
	if (!archive_may_hold(&outer->archive, offset))
		return outer;
	uint64_t start = archive_find(&outer->archive, module_table_fd(table, outer->module.number), offset);
	if (!start)
		return outer;
	struct table_entry *known = table_put(&outer->members, start);
	if (!known->pointer) {
		// Its file is opened on demand, and checked as the outer one, whose build id is not its own.
		struct module_entry *member = known->pointer = add_entry(table, &outer->wanted, MODULE_FILE);
		member->module.build_id = (struct build_id){ 0 };
		member->module.state = outer->module.state;
		member->module.viewer_pid = outer->module.viewer_pid;
		member->module.owner_uid = outer->module.owner_uid;
		member->module.owner_gid = outer->module.owner_gid;
		member->module.elf_offset = start;
		member->modified = outer->modified;
		module_table_fd(table, member->module.number);
	}
	return known->pointer;
}

uint32_t module_table_add(struct module_table *table, const struct sideband *mmap)
{
	if (!mmap->mmap.is_executable || !mmap_is_user_space(mmap)) {
		table->hint.pid = 0;
		return 0;
	}
	struct wanted_file wanted = wanted_by(table, mmap);
	table->hint.pid = 0;
	uint32_t identity = identify(table, &wanted);
	struct module_entry *entry;
	if (identity < table->module_by_identity.count) {
		entry = revisit(table, table->entries.items[table->module_by_identity.items[identity]],
				&wanted);
	} else {
		ARRAY_PUSH(&table->module_by_identity, 0);
		entry = add_module(table, &wanted);
	}
	entry->last_use = ++table->uses;
	table->module_by_identity.items[identity] = entry->module.number;
	return member_at(table, entry, mmap->mmap.file_offset)->module.number;
}

size_t module_table_count(const struct module_table *table)
{
	return table->entries.count;
}

const struct module *module_table_at(const struct module_table *table, uint32_t number)
{
	return &table->entries.items[number]->module;
}

int module_table_fd(struct module_table *table, uint32_t number)
{
	struct module_entry *entry = table->entries.items[number];
	const struct module *module = &entry->module;
	entry->last_use = ++table->uses;
	if (module->state == MODULE_MISSING || module->state == MODULE_MISMATCHED ||
	    module_path_is_anonymous(module->path))
		return -1;
	if (entry->fd >= 0 && was_overwritten(entry))
		close_file(table, entry);
	if (entry->fd < 0) {
		int fd = find_file(&entry->wanted, table->search, table->is_live).fd;
		if (fd >= 0)
			keep_open(table, entry, fd);
		if (fd >= 0 && was_overwritten(entry))
			close_file(table, entry);
	}
	return entry->fd;
}

int module_table_describe(struct module_table *table, uint32_t number, struct buffer *description)
{
	if (number >= table->entries.count)
		return -1;
	module_describe(module_table_at(table, number), description);
	return module_table_fd(table, number);
}

int module_table_open_file(const struct module_table *table, const struct file_request *request,
			   struct file_reply *reply)
{
	if (request->kind >= FILE_CACHE_OPEN)
		return table->search->no_cache ? -1 : cache_folder_answer(request, reply);
	if (request->module >= table->entries.count)
		return -1;
	return debug_search_open(module_table_at(table, request->module), table->search, table->is_live,
				 request, reply);
}

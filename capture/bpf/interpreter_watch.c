#include "capture/bpf/interpreter_watch.h"

#include <errno.h>
#include <fcntl.h>

#include "capture/bpf/interpreter.h"
#include "capture/signals.h"
#include "capture/tasks/proc.h"
#include "common/base/units.h"

enum { EXEC_PATIENCE_MS = 2000 };

struct sighting {
	const struct interpreter *interpreter;
	uint32_t tid;
	struct code_mapping mapping;
	uint64_t end;
	char *path;
};

struct interpreter_watch {
	struct copy_program *program;
	char *obstacle;
	bool may_wait, has_thread, has_told;
	pthread_t thread;
	int pipe[2];   // Carries sightings to the thread.
	char *problem; // Set once, by either thread.
};

struct interpreter_watch *interpreter_watch_create(struct copy_program *program, const char *obstacle)
{
	struct interpreter_watch *watch = xcalloc(1, sizeof(*watch));
	*watch = (struct interpreter_watch){ program, obstacle ? xstrdup(obstacle) : NULL, .may_wait = true,
					     .pipe = { -1, -1 } };
	return watch;
}

void interpreter_watch_destroy(struct interpreter_watch *watch)
{
	if (!watch)
		return;
	fd_release(&watch->pipe[1]);
	if (watch->has_thread)
		pthread_join(watch->thread, NULL);
	fd_release(&watch->pipe[0]);
	free(watch->obstacle);
	free(watch->problem);
	free(watch);
}

static void note_problem(struct interpreter_watch *watch, const struct sighting *sighting, const char *cause)
{
	char *none = NULL, *text = xasprintf("no %s frames for %s: %s", sighting->interpreter->language,
					     sighting->path, cause);
	if (!__atomic_compare_exchange_n(&watch->problem, &none, text, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		free(text);
}

const char *interpreter_watch_take_problem(struct interpreter_watch *watch)
{
	const char *problem = watch->has_told ? NULL : __atomic_load_n(&watch->problem, __ATOMIC_ACQUIRE);
	watch->has_told |= problem != NULL;
	return problem;
}

// An exec maps the program before it fills in the key, and may have to wait for a CPU or the disk in between.
// Returns false if the process has gone or takes too long.
static bool read_image_key(struct interpreter_watch *watch, const struct sighting *sighting,
			   struct image_key *key)
{
	for (int waited = 0; waited < EXEC_PATIENCE_MS; waited++) {
		struct proc_status status;
		if (!proc_read_status(sighting->tid, &status) || status.is_zombie)
			return false;
		*key = (struct image_key){ status.start_code, status.end_code, status.start_stack };
		if (key->start_code && key->end_code && key->start_stack)
			return true;
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	}
	note_problem(watch, sighting, "its exec took too long; attach with -p once it runs");
	return false;
}

static void look_into(struct interpreter_watch *watch, const struct sighting *sighting)
{
	const struct interpreter *interpreter = sighting->interpreter;
	SCOPED_FD int fd =
		proc_open_mapped_file(sighting->tid, sighting->mapping.start, sighting->end, sighting->path);
	if (fd < 0) {
		if (errno == EACCES || errno == EPERM)
			note_problem(watch, sighting,
				     "looking into its process needs CAP_SYS_PTRACE; run as root");
		return;
	}
	SCOPED_BUFFER struct buffer value = { 0 };
	struct error err;
	struct image_key key;
	enum inspection result = interpreter->inspect(fd, sighting->mapping, &value, &err);
	if (result == INSPECTED_UNSUPPORTED)
		note_problem(watch, sighting, err.message);
	else if (result == INSPECTED_INTERPRETER && read_image_key(watch, sighting, &key) &&
		 !program_describe_process(watch->program, interpreter->process_map, &key, value.bytes))
		note_problem(watch, sighting, strerror(errno));
}

static void *look_into_each(void *argument)
{
	struct interpreter_watch *watch = argument;
	for (struct sighting sighting;
	     read(watch->pipe[0], &sighting, sizeof(sighting)) == sizeof(sighting);) {
		look_into(watch, &sighting);
		free(sighting.path);
	}
	return NULL;
}

static bool hand_to_thread(struct interpreter_watch *watch, struct sighting sighting)
{
	if (watch->pipe[0] < 0)
		watch->has_thread = pipe2(watch->pipe, O_CLOEXEC) == 0 &&
				    fcntl(watch->pipe[1], F_SETFL, O_NONBLOCK) == 0 &&
				    signals_start_masked_thread(&watch->thread, look_into_each, watch) == 0;
	sighting.path = xstrdup(sighting.path);
	if (watch->has_thread && write(watch->pipe[1], &sighting, sizeof(sighting)) == sizeof(sighting))
		return true;
	free(sighting.path);
	return false;
}

void interpreter_watch_stop_waiting(struct interpreter_watch *watch)
{
	watch->may_wait = false;
}

void interpreter_watch_note_mapping(struct interpreter_watch *watch, const struct sideband *mapping)
{
	for (size_t i = 0; i < INTERPRETER_COUNT && mapping->mmap.is_executable; i++) {
		if (!interpreters[i]->may_be_in(mapping->mmap.path))
			continue;
		const struct sighting sighting = { interpreters[i],
						   mapping->tid,
						   { mapping->mmap.start, mapping->mmap.file_offset },
						   mapping->mmap.start + mapping->mmap.size,
						   (char *)mapping->mmap.path };
		if (watch->obstacle)
			note_problem(watch, &sighting, watch->obstacle);
		if (!watch->program)
			continue;
		if (watch->may_wait)
			look_into(watch, &sighting);
		else if (!hand_to_thread(watch, sighting))
			note_problem(watch, &sighting,
				     "processes started faster than they could be looked into");
	}
}

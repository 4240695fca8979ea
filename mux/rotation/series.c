#include "mux/rotation/series.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/log.h"
#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "mux/rotation/hooks.h"

static void remove_empty_folders(struct series *series)
{
	for (size_t i = series->folders.count; i-- > 0;) {
		char **folder = &series->folders.items[i];
		if (rmdir(*folder) < 0 && errno != ENOENT)
			continue;
		free(*folder);
		memmove(folder, folder + 1, (--series->folders.count - i) * sizeof(*folder));
	}
}

void series_deinit(struct series *series)
{
	remove_empty_folders(series);
	ARRAY_EACH (path, &series->folders)
		free(*path);
	ARRAY_DEINIT(&series->folders);
	ARRAY_EACH (path, &series->finished)
		free(*path);
	ARRAY_DEINIT(&series->finished);
	free(series->expansion);
}

static char *expand(const char *pattern, uint64_t realtime_ns)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_SECOND);
	struct tm local;
	char name[PATH_MAX];
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // The user's pattern is meant as a format.
	bool fits = localtime_r(&seconds, &local) && strftime(name, sizeof(name), pattern, &local);
#pragma GCC diagnostic pop
	return xstrdup(fits ? name : pattern);
}

// A failure shows when the file is opened.
static void make_folders(struct series *series)
{
	char *name = series->expansion;
	size_t fixed_length = strcspn(series->pattern, "%");
	for (char *slash = name + MIN(fixed_length, strlen(name)); (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		if (mkdir(name, 0777) == 0)
			ARRAY_PUSH(&series->folders, xstrdup(name));
		*slash = '/';
	}
}

// The underscore makes a numbered name sort after the plain one.
static char *numbered_name(const struct series *series, unsigned number)
{
	const char *name = series->expansion;
	if (!number)
		return xstrdup(name);
	const char *extension = ends_with(name, series->extension) ? series->extension : "";
	return xasprintf("%.*s_%04u%s", (int)(strlen(name) - strlen(extension)), name, number, extension);
}

static bool is_taken(const char *name)
{
	SCOPED_FREE char *partial = xasprintf("%s" PARTIAL_SUFFIX, name);
	struct stat status;
	return lstat(name, &status) == 0 || lstat(partial, &status) == 0;
}

bool series_name_suits(const struct series *series, uint64_t realtime_ns)
{
	SCOPED_FREE char *expansion = expand(series->pattern, realtime_ns);
	return series->expansion && !strcmp(expansion, series->expansion);
}

char *series_next_name(struct series *series, uint64_t realtime_ns)
{
	if (!series_name_suits(series, realtime_ns)) {
		free(series->expansion);
		series->expansion = expand(series->pattern, realtime_ns);
		series->next_number = 0;
	}
	make_folders(series);
	for (;;) {
		char *name = numbered_name(series, series->next_number++);
		if (!is_taken(name))
			return name;
		free(name);
	}
}

void series_add_finished(struct series *series, const char *path)
{
	// A hook may have moved an earlier file away, so that its name has come round again.
	size_t kept = 0;
	ARRAY_EACH (earlier, &series->finished) {
		if (strcmp(*earlier, path) != 0)
			series->finished.items[kept++] = *earlier;
		else
			free(*earlier);
	}
	series->finished.count = kept;
	ARRAY_PUSH(&series->finished, xstrdup(path));
}

void series_prune(struct series *series, uint64_t keep, const struct hooks *hooks)
{
	size_t kept = 0;
	for (size_t i = 0; i < series->finished.count; i++) {
		char *path = series->finished.items[i];
		if (series->finished.count - i <= keep || hooks_need_file(hooks, path)) {
			series->finished.items[kept++] = path;
			continue;
		}
		if (unlink(path) < 0 && errno != ENOENT)
			log_warning("cannot remove %s: %s", path, strerror(errno));
		free(path);
	}
	if (kept < series->finished.count)
		remove_empty_folders(series);
	series->finished.count = kept;
}

#include "capture/folder.h"

#include <dirent.h>
#include <fcntl.h>

enum { READ_BYTES = 4096 };

bool folder_read(int at, const char *path, size_t most, struct buffer *out)
{
	out->size = 0;
	SCOPED_FD int fd = openat(at, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	while (out->size < most) {
		buffer_reserve(out, READ_BYTES);
		ssize_t got = read(fd, out->bytes + out->size, MIN(out->capacity, most) - out->size);
		if (got <= 0)
			return got == 0;
		out->size += (size_t)got;
	}
	return true;
}

char *folder_read_line(int at, const char *path)
{
	SCOPED_BUFFER struct buffer contents = { 0 };
	if (!folder_read(at, path, READ_BYTES, &contents))
		return NULL;
	const char *text = buffer_text(&contents);
	return xstrndup(text, strcspn(text, "\n"));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool folder_list(int at, const char *path, owned_text_list *names)
{
	SCOPED_FD int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return false;
	fd_take(&fd);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			ARRAY_PUSH(names, xstrdup(entry->d_name));
	closedir(folder);
	ARRAY_SORT(names, compare_names);
	return true;
}

bool is_entry_name(const char *text)
{
	return *text && *text != '.' && !strchr(text, '/');
}

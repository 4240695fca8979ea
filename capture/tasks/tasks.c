#include "capture/tasks/tasks.h"

static void free_images(struct process_image *image)
{
	for (struct process_image *older; image; image = older) {
		older = image->older;
		buffer_deinit(&image->command_line);
		free(image);
	}
}

static void free_task(struct task *task)
{
	free_images(task->image);
	free(task);
}

void tasks_deinit(struct tasks *tasks)
{
	TABLE_EACH (entry, &tasks->by_tid)
		free_task(entry->pointer);
	table_deinit(&tasks->by_tid);
}

struct task *tasks_find(const struct tasks *tasks, uint32_t tid)
{
	return table_pointer(&tasks->by_tid, tid);
}

struct task *tasks_add(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct table_entry *entry = table_put(&tasks->by_tid, tid);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct task));
	struct task *task = entry->pointer;
	task->pid = pid;
	task->state = TASK_ALIVE;
	return task;
}

void tasks_remove(struct tasks *tasks, uint32_t tid)
{
	struct task *task = tasks_find(tasks, tid);
	if (task)
		free_task(task);
	table_remove(&tasks->by_tid, tid);
}

struct process_image *tasks_add_image(struct tasks *tasks, uint32_t pid, uint64_t since,
				      const struct process_image *model)
{
	struct task *task = tasks_add(tasks, pid, pid);
	struct process_image *image = xcalloc(1, sizeof(*image) + tasks->source_count);
	if (model) {
		image->parent_pid = model->parent_pid;
		image->is_ours = model->is_ours;
		memcpy(image->comm, model->comm, sizeof(image->comm));
		buffer_append(&image->command_line, model->command_line.bytes, model->command_line.size);
	}
	image->since = since;
	image->older = task->image;
	return task->image = image;
}

struct process_image *tasks_image_at(const struct tasks *tasks, uint32_t pid, uint64_t time)
{
	const struct task *task = tasks_find(tasks, pid);
	struct process_image *image = task ? task->image : NULL;
	while (image && image->older && image->since > time)
		image = image->older;
	return image;
}

static void sweep_images(struct process_image *image)
{
	for (; image && !image->was_swept; image = image->older)
		image->was_swept = true;
	if (image) {
		free_images(image->older);
		image->older = NULL;
	}
}

void tasks_sweep(struct tasks *tasks)
{
	SCOPED_NUMBERS number_list gone = { 0 };
	TABLE_EACH (entry, &tasks->by_tid) {
		struct task *task = entry->pointer;
		sweep_images(task->image);
		// A main thread that has exited stays in /proc for as long as its process lives.
		if (task->state == TASK_MAY_HAVE_EXITED)
			task->state = TASK_DUE_FOR_CHECK;
		else if (task->state == TASK_DUE_FOR_CHECK && !proc_has_task((uint32_t)entry->key))
			ARRAY_PUSH(&gone, (uint32_t)entry->key);
	}
	ARRAY_EACH (tid, &gone)
		tasks_remove(tasks, *tid);
}

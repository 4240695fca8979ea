#include "mux/formats/thread_set.h"

void thread_set_deinit(struct thread_set *set)
{
	ARRAY_DEINIT(&set->threads);
	intern_deinit(&set->names);
	intern_deinit(&set->keys);
}

uint32_t thread_set_add(struct thread_set *set, struct sampled_thread thread)
{
	uint32_t name = intern_text(&set->names, thread.name);
	uint32_t process_name = intern_text(&set->names, thread.process_name);
	const uint32_t key[] = { thread.pid, thread.tid, name, process_name };
	uint32_t number = intern_bytes(&set->keys, key, sizeof(key));
	if (number == set->threads.count)
		ARRAY_PUSH(&set->threads, { thread.pid, thread.tid, intern_at(&set->names, name),
					    intern_at(&set->names, process_name) });
	return number;
}

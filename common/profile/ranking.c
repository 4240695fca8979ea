#include "common/profile/ranking.h"

void ranking_deinit(struct ranking *ranking)
{
	intern_deinit(&ranking->keys);
	ARRAY_DEINIT(&ranking->items);
	buffer_deinit(&ranking->key);
}

void ranking_add(struct ranking *ranking, struct ranked item)
{
	struct buffer *key = &ranking->key;
	size_t subject_size = strlen(item.subject) + 1;
	key->size = 0;
	buffer_append_u32(key, item.kind);
	buffer_append(key, item.subject, subject_size);
	buffer_append_text(key, item.detail);
	uint32_t number = intern_bytes(&ranking->keys, key->bytes, key->size);
	if (number == ranking->items.count) {
		const char *subject = intern_at(&ranking->keys, number) + sizeof(item.kind);
		ARRAY_PUSH(&ranking->items, { item.kind, subject, subject + subject_size });
	}
	ranking->items.items[number].weight += item.weight;
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = COMPARE(b->weight, a->weight);
	order = order ? order : strcmp(a->subject, b->subject);
	order = order ? order : strcmp(a->detail, b->detail);
	return order ? order : COMPARE(a->kind, b->kind);
}

void ranking_sort(struct ranking *ranking)
{
	ARRAY_SORT(&ranking->items, compare_ranked);
}

// Adds up weights under a kind and two texts, and lists the heaviest first. It copies the texts, so it
// outlives a stream's tables. All zeros is an empty ranking.
#pragma once

#include "common/base/buffer.h"
#include "common/base/intern.h"

struct ranked {
	uint32_t kind;
	const char *subject, *detail;
	uint64_t weight;
};

struct ranking {
	struct intern keys;
	ARRAY(struct ranked) items;
	struct buffer key;
};

void ranking_deinit(struct ranking *ranking);
void ranking_add(struct ranking *ranking, struct ranked item);

// Equal weights are ordered by their texts. Nothing may be added afterwards.
void ranking_sort(struct ranking *ranking);

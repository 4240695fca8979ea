// Chooses stacks by their frames, and frames within them, as pprof does. A frame matches by the name of its
// function, its source file or the path of its module. Each text and each node is judged only once.
#pragma once

#include "common/base/error.h"
#include "common/model/frame.h"
#include "common/profile/patterns.h"
#include "common/profile/tables.h"

enum shown_frames { FRAMES_ALL, FRAMES_NATIVE, FRAMES_PYTHON };

// All zeros keeps everything.
struct stack_criteria {
	struct patterns focus, ignore, hide;
	enum shown_frames frames;
};

static inline bool stack_criteria_drop_frames(const struct stack_criteria *criteria)
{
	return criteria->hide.list.count || criteria->frames != FRAMES_ALL;
}

static inline bool stack_criteria_drop_stacks(const struct stack_criteria *criteria)
{
	return criteria->focus.list.count || criteria->ignore.list.count || criteria->hide.list.count;
}

struct stack_filter {
	const struct stack_criteria *criteria;
	const struct tables *source;
	struct tables shown; // The stacks that have been asked for, without the frames that are dropped.
	struct error fault;  // Has a kind once a pattern has failed.

	// Private. The arrays go by the source's numbers.
	uint8_t end_marks[STACK_END_COUNT];
	ARRAY(uint8_t) string_marks;
	ARRAY(uint8_t) node_marks;
	ARRAY(uint32_t) location_copies; // The number in `shown` plus one; 0 until it is needed.
	ARRAY(uint32_t) node_copies;     // Likewise.
	ARRAY(uint32_t) pending;
};

// Both arguments must outlive the filter. Start it afresh when the source's tables restart.
void stack_filter_init(struct stack_filter *filter, const struct stack_criteria *criteria,
		       const struct tables *source);
void stack_filter_deinit(struct stack_filter *filter);

// A stack is kept if a frame is in focus, none is ignored, and not all are hidden. The reason why a stack is
// incomplete counts as a frame here, but stays on every stack that is kept.
bool stack_filter_keeps(struct stack_filter *filter, const struct stack *stack);

// Returns the node in `shown` that stands for one of the source, or 0 if no frame is left.
uint32_t stack_filter_show(struct stack_filter *filter, uint32_t node);

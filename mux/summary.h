// The parts of the closing summary that come from counts alone.
#pragma once

#include "common/stream/tally.h"

struct outputs;

// The totals, then a line with the remedy for each kind of loss.
void summary_print_counts(const struct tally *tally);

void summary_print_files(struct outputs *outputs);

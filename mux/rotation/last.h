// --last: items wait in mux.recent, and those that expire are counted as filtered. At each Boundary note,
// which is how SIGUSR2 arrives, a copy of the process writes the rest to new files, so that the recording
// never waits.
#pragma once

#include "mux/relay.h"

// Takes the place of outputs_begin.
void last_begin(struct mux *mux);

// Reads up to so many items, and returns why it stopped.
enum read_result last_take_turn(struct mux *mux, int most_items);

// Starts the last files and hands them what is held. Something that goes wrong then becomes the ending.
bool last_write_held(struct mux *mux, struct ending *ending, struct error *err);

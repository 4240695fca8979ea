// The recording itself, from the start of the command to the End note.
#pragma once

#include "capture/control.h"
#include "capture/drain/nonblocking_writer.h"
#include "capture/perf/session.h"

// Nothing leaves the writer unless the command, if there is one, has started. On success `exit_status` is
// the command's if that ended the recording, and else 0.
bool record(struct session *session, const struct plan *plan, struct command *command,
	    struct control *control, struct nonblocking_writer *writer, int *exit_status, struct error *err);

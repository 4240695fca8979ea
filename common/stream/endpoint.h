// Where a stage reads or writes: a queue that the driver set up, or else a path, where "-" is standard.
#pragma once

struct endpoint {
	const char *path;
	int queue_socket; // -1 unless joined to the neighbouring stage by a queue.
};

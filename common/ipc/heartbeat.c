#include "common/ipc/heartbeat.h"

static _Atomic uint64_t unwatched;
_Atomic uint64_t *worker_heartbeat = &unwatched;

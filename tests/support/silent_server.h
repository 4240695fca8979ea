// A debuginfod server that never answers.
#pragma once

// Points DEBUGINFOD_URLS at a new socket on the loopback interface, and returns that. It does not block.
int open_silent_server(void);

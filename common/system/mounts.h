// Finds where the kernel's own file systems are mounted.
#pragma once

// Returns the first mount point of this type that has the mount option, which may be NULL. The caller frees
// it. Returns NULL if there is none.
char *find_mount_point(const char *type, const char *option);

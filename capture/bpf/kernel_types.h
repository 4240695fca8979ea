// The part of the kernel's BTF that libbpf needs to relocate the BPF program. Given the whole, it would copy
// 6 MB and search it once for each struct, which takes longer than all the rest of loading.
#pragma once

#include <stdbool.h>

struct btf;

// Writes, as BTF, those structs and fields of the kernel whose names occur in the program's own types.
// Failure leaves its cause in errno.
bool kernel_types_write(const struct btf *program_types, int fd);

// The user registers that are sampled, and the places of two of them in a sample.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff0fff) // All but DS, ES, FS and GS, which the kernel refuses.
enum { SP_REGISTER_INDEX = 7, IP_REGISTER_INDEX = 8 };
#elif defined(__i386__)
#define USER_REGISTERS UINT64_C(0xfff)
enum { SP_REGISTER_INDEX = 7, IP_REGISTER_INDEX = 8 };
#elif defined(__aarch64__)
#define USER_REGISTERS UINT64_C(0x1ffffffff) // x0 to x30, sp and pc.
enum { SP_REGISTER_INDEX = 31, IP_REGISTER_INDEX = 32 };
#else
#error "capture does not know this architecture's registers"
#endif

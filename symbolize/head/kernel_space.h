// What the records tell of the kernel's address space: where its image and modules lie, and which BPF
// programs and trampolines exist at each moment. The names of the rest are a worker's job (kernel_names.h).
#pragma once

#include "common/jit/code_index.h"
#include "common/process/spaces.h"
#include "symbolize/worker/kernel_names.h"

struct kernel_space;

// Code that the kernel generated. Borrowed until the next record is applied.
struct kernel_code {
	const struct code_entry *entry; // NULL if there is none at the address.
	const char *name;
	const struct module *module;
};

struct kernel_space *kernel_space_create(const struct recording *recording);
void kernel_space_destroy(struct kernel_space *kernel);

// Takes any record and ignores those that do not matter.
void kernel_space_apply(struct kernel_space *kernel, const struct sideband *record);

// Changes whenever an address may have come to mean something else.
uint64_t kernel_space_version(const struct kernel_space *kernel);

// The loadable modules. Any other address belongs to module 0, the kernel's image.
struct space kernel_space_view(const struct kernel_space *kernel);
const struct module *kernel_space_module(const struct kernel_space *kernel, uint32_t number);

struct kernel_code kernel_space_code(const struct kernel_space *kernel, uint64_t address);

// Fixes the identity. Call this before the first question, so that every worker gets the same one.
void kernel_space_settle(struct kernel_space *kernel);
const struct kernel_identity *kernel_space_identity(const struct kernel_space *kernel);

// Reads a GNU build id from untrusted bytes. This is all of ELF that a head parses.
#pragma once

#include "common/model/module.h"

// Finds the id in the contents of a note segment or section.
bool build_id_from_notes(const void *notes, uint64_t size, struct build_id *out);

// Reads the id of an ELF file of either class, without libelf and without moving the file offset.
bool build_id_read(int fd, struct build_id *out);

// Likewise for an ELF file that starts at an offset in a larger one.
bool build_id_read_at(int fd, uint64_t start, struct build_id *out);

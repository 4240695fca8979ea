// Writes a gzipped pprof Profile piece by piece. Protobuf joins messages that follow each other, so each
// sample, location and function goes out as a Profile of its own and the whole is never held.
#pragma once

#include "common/base/output_file.h"
#include "common/base/protobuf.h"
#include "common/profile/call_tree.h"
#include "protos/pprof.pb-c.h"

struct pprof_encoder;

// The tree has DETAIL_ADDRESS, and must not change while the encoder lives.
struct pprof_encoder *pprof_encoder_create(struct output_file *file, const struct call_tree *tree);

// About how much memory an encoder of the tree takes.
size_t pprof_encoder_bytes(const struct call_tree *tree);

// Writes the mappings and strings, ends the gzip stream, and frees the encoder.
void pprof_encoder_finish(struct pprof_encoder *encoder);

// Makes the text printable, and returns its index in the string table.
int64_t pprof_string(struct pprof_encoder *encoder, const char *text);

void pprof_write(struct pprof_encoder *encoder, const Pprof__Profile *piece);

// Writes a Profile with one item in one of its repeated fields.
#define PPROF_WRITE_ONE(encoder, field, item) \
	pprof_write(encoder, &MESSAGE(pprof__profile, .n_##field = 1, .field = &(__typeof__(item)){ item }))

// Gives the sample the stack of a node, and writes it with the locations and functions that are new.
void pprof_write_sample(struct pprof_encoder *encoder, Pprof__Sample *sample, uint32_t node);

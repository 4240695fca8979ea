#include "mux/formats/pprof/encoder.h"

#include <zlib.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"

enum { PIECE_BATCH_BYTES = 64 * KIB, GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8 };

// The file offsets that a module's mapping has to cover.
struct extent {
	uint64_t first, end;
};

struct pprof_encoder {
	struct output_file *file;
	const struct call_tree *tree;
	z_stream gzip;
	struct buffer pieces; // Not yet compressed.
	struct intern strings;
	struct intern functions; // An id is the number plus one.
	struct intern locations; // Likewise; the key is the frames of the inline chain.
	uint32_t *location_of_node;
	struct extent *extents; // By module.
	ARRAY(uint32_t) chain;
	ARRAY(uint64_t) stack;
	struct buffer text;
};

struct pprof_encoder *pprof_encoder_create(struct output_file *file, const struct call_tree *tree)
{
	struct pprof_encoder *encoder = NEW(struct pprof_encoder, file, tree);
	if (deflateInit2(&encoder->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK) {
		log_error("out of memory");
		exit(EXIT_FAILED);
	}
	intern_text(&encoder->strings, "");
	encoder->location_of_node = xcalloc(tree->nodes.count, sizeof(*encoder->location_of_node));
	encoder->extents = xcalloc(tree->modules.count, sizeof(*encoder->extents));
	for (size_t i = 0; i < tree->modules.count; i++) {
		const struct tree_module *module = &tree->modules.items[i];
		encoder->extents[i] = (struct extent){ module->file_offset,
						       module->file_offset + (module->end - module->start) };
	}
	return encoder;
}

// A frame may bring a location and a function, and each key of an intern set costs some 50 bytes.
size_t pprof_encoder_bytes(const struct call_tree *tree)
{
	enum { GZIP_BYTES = 512 * KIB, BYTES_PER_FRAME = 100 };
	return GZIP_BYTES + tree->nodes.count * sizeof(uint32_t) +
	       tree->frames.entries.count * BYTES_PER_FRAME + intern_memory(&tree->strings);
}

static void compress_pieces(struct pprof_encoder *encoder, int flush)
{
	z_stream *gzip = &encoder->gzip;
	gzip->next_in = encoder->pieces.bytes;
	gzip->avail_in = (uInt)encoder->pieces.size;
	do {
		uint8_t out[16 * KIB];
		gzip->next_out = out;
		gzip->avail_out = sizeof(out);
		deflate(gzip, flush);
		output_file_write(encoder->file, out, sizeof(out) - gzip->avail_out);
	} while (!gzip->avail_out);
	encoder->pieces.size = 0;
}

void pprof_write(struct pprof_encoder *encoder, const Pprof__Profile *piece)
{
	pprof__profile__pack(piece, buffer_extend(&encoder->pieces, pprof__profile__get_packed_size(piece)));
	if (encoder->pieces.size >= PIECE_BATCH_BYTES)
		compress_pieces(encoder, Z_NO_FLUSH);
}

int64_t pprof_string(struct pprof_encoder *encoder, const char *text)
{
	encoder->text.size = 0;
	append_printable(&encoder->text, text, "");
	return intern_text(&encoder->strings, buffer_text(&encoder->text));
}

static int64_t tree_string(struct pprof_encoder *encoder, uint32_t string)
{
	return pprof_string(encoder, call_tree_text(encoder->tree, string));
}

static uint64_t function_id(struct pprof_encoder *encoder, const struct tree_frame *frame)
{
	const uint32_t key[] = { frame->name, frame->linkage_name, frame->file };
	size_t known = encoder->functions.entries.count;
	uint64_t id = intern_bytes(&encoder->functions, key, sizeof(key)) + 1;
	if (id > known) {
		Pprof__Function function = MESSAGE(pprof__function, .id = id);
		function.name = tree_string(encoder, frame->name);
		function.system_name = tree_string(encoder, frame->linkage_name);
		function.filename = tree_string(encoder, frame->file);
		PPROF_WRITE_ONE(encoder, function, &function);
	}
	return id;
}

// Every process's copy of a module is shown at the address where the first one had it.
static uint64_t address_in(const struct tree_module *module, uint64_t file_offset)
{
	return module->start + (file_offset - module->file_offset);
}

static void write_location(struct pprof_encoder *encoder, uint32_t id)
{
	const struct call_tree *tree = encoder->tree;
	size_t depth = encoder->chain.count;
	SCOPED_FREE Pprof__Line *lines = xcalloc(depth, sizeof(*lines));
	SCOPED_FREE Pprof__Line **line_pointers = xcalloc(depth, sizeof(*line_pointers));
	for (size_t i = 0; i < depth; i++) {
		const struct tree_frame *frame = call_tree_frame(tree, encoder->chain.items[i]);
		lines[i] =
			MESSAGE(pprof__line, .function_id = function_id(encoder, frame), .line = frame->line);
		line_pointers[i] = &lines[i];
	}
	const struct tree_frame *place = call_tree_frame(tree, encoder->chain.items[0]);
	struct extent *extent = &encoder->extents[place->module];
	extent->first = MIN(extent->first, place->file_offset);
	extent->end = MAX(extent->end, place->file_offset + 1);

	Pprof__Location location = MESSAGE(pprof__location, .id = id, .mapping_id = place->module,
					   .n_line = depth, .line = line_pointers);
	location.address = address_in(&tree->modules.items[place->module], place->file_offset);
	PPROF_WRITE_ONE(encoder, location, &location);
}

// Returns the location whose innermost frame is at *node, and moves on to that of its caller.
static uint32_t take_location(struct pprof_encoder *encoder, uint32_t *node)
{
	const struct call_tree *tree = encoder->tree;
	uint32_t *id = &encoder->location_of_node[*node];
	encoder->chain.count = 0;
	for (bool is_inlined = true; is_inlined; *node = tree->nodes.items[*node].parent) {
		ARRAY_PUSH(&encoder->chain, tree->nodes.items[*node].frame);
		is_inlined = call_tree_frame_of(tree, *node)->role == FRAME_INLINED;
	}
	if (!*id) {
		size_t known = encoder->locations.entries.count;
		*id = 1 + intern_bytes(&encoder->locations, encoder->chain.items,
				       encoder->chain.count * sizeof(*encoder->chain.items));
		if (*id > known)
			write_location(encoder, *id);
	}
	return *id;
}

void pprof_write_sample(struct pprof_encoder *encoder, Pprof__Sample *sample, uint32_t node)
{
	encoder->stack.count = 0;
	while (node != TREE_ROOT)
		ARRAY_PUSH(&encoder->stack, take_location(encoder, &node));
	sample->n_location_id = encoder->stack.count;
	sample->location_id = encoder->stack.items;
	PPROF_WRITE_ONE(encoder, sample, sample);
}

static void write_mapping(struct pprof_encoder *encoder, uint32_t id)
{
	const struct tree_module *module = &encoder->tree->modules.items[id];
	const struct extent *extent = &encoder->extents[id];
	Pprof__Mapping mapping = MESSAGE(pprof__mapping, .id = id);
	mapping.memory_start = address_in(module, extent->first);
	mapping.memory_limit = address_in(module, extent->end);
	mapping.file_offset = extent->first;
	mapping.filename = tree_string(encoder, module->path);
	mapping.build_id = pprof_string(encoder, build_id_hex(&module->build_id).text);
	// Or pprof would name the addresses again, from whatever file now has that path.
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	PPROF_WRITE_ONE(encoder, mapping, &mapping);
}

// Returns the first module that is not a library, or 0.
static uint32_t find_program(const struct call_tree *tree)
{
	for (uint32_t i = 1; i < tree->modules.count; i++) {
		const struct tree_module *module = &tree->modules.items[i];
		if (module->kind == MODULE_FILE &&
		    !strstr(base_name(call_tree_text(tree, module->path)), ".so"))
			return i;
	}
	return 0;
}

void pprof_encoder_finish(struct pprof_encoder *encoder)
{
	uint32_t program = find_program(encoder->tree);
	if (program)
		write_mapping(encoder, program);
	for (uint32_t id = 1; id < encoder->tree->modules.count; id++)
		if (id != program)
			write_mapping(encoder, id);
	ARRAY_EACH (string, &encoder->strings.entries)
		PPROF_WRITE_ONE(encoder, string_table, (char *)string->bytes);
	compress_pieces(encoder, Z_FINISH);

	deflateEnd(&encoder->gzip);
	buffer_deinit(&encoder->pieces);
	buffer_deinit(&encoder->text);
	intern_deinit(&encoder->strings);
	intern_deinit(&encoder->functions);
	intern_deinit(&encoder->locations);
	ARRAY_DEINIT(&encoder->chain);
	ARRAY_DEINIT(&encoder->stack);
	free(encoder->location_of_node);
	free(encoder->extents);
	free(encoder);
}

/* Compressed record bodies: ROOT's blocks, holding zlib, LZMA, LZ4 or Zstandard data. */
#pragma once

#include "base/buffer.h"

/* The size that the blocks of a body declare once decompressed. 0 if they are malformed. */
size_t decompressed_size(const uint8_t *body, size_t size);

/* Appends the decompressed body, if it has at most `max_size` bytes. On failure `out` keeps its
 * size. */
bool decompress(const uint8_t *body, size_t size, size_t max_size, Buffer *out, Error *error);

typedef struct Codec Codec;

/* Every codec runs at its fastest level, as befits a trigger. */
enum { COMPRESSION_LEVEL = 1 };

/* By the name that --compress takes. */
const Codec *codec_find(const char *name, Error *error);

/* Writes one block past the end of `out`, which keeps its size, and returns the block's. Returns 0
 * if the body is too large for a block, or if it would grow. */
size_t compress_block(const Codec *codec, const uint8_t *body, size_t size, Buffer *out);
